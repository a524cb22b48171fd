/* Parses expressions by precedence climbing, folding constants on the way. */
#include "base/expr_tree.h"
#include "base/nearest.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS

struct parser {
    const char *at;
    int depth;
    struct expr *expr;
    expr_resolver *resolve;
    const void *scope;
    ako_error *err;
};

/* A token comes before any that it starts with. */
static const struct binary {
    const char *token;
    enum expr_op op;
    int precedence;
} binaries[] = {
    {"||", OP_OR, 1},         {"&&", OP_AND, 2},
    {"==", OP_EQUAL, 6},      {"!=", OP_NOT_EQUAL, 6},
    {"<<", OP_SHIFT_LEFT, 8}, {">>", OP_SHIFT_RIGHT, 8},
    {"<=", OP_LESS_EQUAL, 7}, {">=", OP_GREATER_EQUAL, 7},
    {"<", OP_LESS, 7},        {">", OP_GREATER, 7},
    {"|", OP_BIT_OR, 3},      {"^", OP_BIT_XOR, 4},
    {"&", OP_BIT_AND, 5},     {"+", OP_ADD, 9},
    {"-", OP_SUBTRACT, 9},    {"*", OP_MULTIPLY, 10},
    {"/", OP_DIVIDE, 10},     {"%", OP_REMAINDER, 10},
};

static const struct {
    const char *token;
    enum expr_op op;
    int64_t left;
} unaries[] = {{"-", OP_SUBTRACT, 0}, {"+", OP_ADD, 0}, {"!", OP_EQUAL, 0}, {"~", OP_BIT_XOR, -1}};

static const struct {
    const char *name;
    enum expr_op op;
} functions[] = {{"ceil_div", OP_CEIL_DIV}, {"min", OP_MIN}, {"max", OP_MAX}};

static bool parse_choice(struct parser *parser);

static bool looking_at(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, SPACES);
    return strncmp(parser->at, token, strlen(token)) == 0;
}

static bool accept(struct parser *parser, const char *token)
{
    if (!looking_at(parser, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static bool fail_expected(struct parser *parser, const char *what)
{
    if (!*parser->at)
        return fail(parser->err, AKO_BAD_INPUT, "expected %s at the end", what);
    return fail(parser->err, AKO_BAD_INPUT, "expected %s before '%s'", what, parser->at);
}

static bool expect(struct parser *parser, const char *token)
{
    char quoted[] = {'\'', token[0], '\'', 0};
    return accept(parser, token) || fail_expected(parser, quoted);
}

static const struct expr_node *last(const struct parser *parser)
{
    return &parser->expr->nodes[parser->expr->count - 1];
}

static bool push_leaf(struct parser *parser, enum expr_op op, int64_t value)
{
    parser->expr->nodes[parser->expr->count++] = (struct expr_node){.op = op, .value = value};
    return true;
}

/* The last operand is the last node; `second` is NULL unless there are three. A constant that
 * faults is left unfolded, since a short circuit may skip it. */
static bool push_operator(struct parser *parser, enum expr_op op, const struct expr_node *first,
                          const struct expr_node *second)
{
    struct expr_node node = {op, 0, {first, second ? second : last(parser), last(parser)}};
    if (first->op == OP_CONSTANT && node.operands[1]->op == OP_CONSTANT &&
        last(parser)->op == OP_CONSTANT) {
        const char *fault = NULL;
        int64_t value = expr_node_eval(&node, NULL, NULL, &fault);
        if (!fault) {
            parser->expr->count -= second ? 3 : 2;
            return push_leaf(parser, OP_CONSTANT, value);
        }
    }
    parser->expr->nodes[parser->expr->count++] = node;
    return true;
}

static bool parse_number(struct parser *parser)
{
    const char *start = parser->at;
    int length = (int)strspn(start, NAME_LETTERS);
    bool is_hex = start[0] == '0' && (start[1] == 'x' || start[1] == 'X');
    char *end;
    errno = 0;
    int64_t value = strtoll(start, &end, is_hex ? 16 : 10);
    if (end != start + length)
        return fail(parser->err, AKO_BAD_INPUT,
                    "'%.*s' is not an integer; write it in decimal or hex, with no suffix", length,
                    start);
    if (errno)
        return fail(parser->err, AKO_BAD_INPUT, "'%.*s' overflows 64 bits", length, start);
    if (start[0] == '0' && length > 1 && !is_hex)
        return fail(parser->err, AKO_BAD_INPUT, "'%.*s' would be octal in C; drop the leading zero",
                    length, start);
    parser->at = end;
    return push_leaf(parser, OP_CONSTANT, value);
}

static bool parse_arguments(struct parser *parser, enum expr_op op)
{
    if (!parse_choice(parser))
        return false;
    do {
        const struct expr_node *left = last(parser);
        if (!expect(parser, ",") || !parse_choice(parser))
            return false;
        push_operator(parser, op, left, NULL);
    } while (op != OP_CEIL_DIV && looking_at(parser, ","));
    return expect(parser, ")");
}

static bool parse_function(struct parser *parser, const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT(functions); i++) {
        if (strcmp(name, functions[i].name) == 0)
            return parse_arguments(parser, functions[i].op);
        nearest_consider(&nearest, functions[i].name);
    }
    return fail(parser->err, AKO_BAD_INPUT, "unknown function '%s'%s", name,
                nearest.hint[0] ? nearest.hint : "; there are ceil_div, min and max");
}

static bool read_name(struct parser *parser, char name[EXPR_MAX_NAME + 1])
{
    parser->at += strspn(parser->at, SPACES);
    size_t length = strspn(parser->at, NAME_LETTERS);
    if (length == 0)
        return fail_expected(parser, "a name or a number");
    if (length > EXPR_MAX_NAME)
        return fail(parser->err, AKO_BAD_INPUT, "a name is over %d characters", EXPR_MAX_NAME);
    snprintf(name, EXPR_MAX_NAME + 1, "%.*s", (int)length, parser->at);
    parser->at += length;
    return true;
}

static bool parse_name(struct parser *parser)
{
    char name[EXPR_MAX_NAME + sizeof "sizeof()"], type[EXPR_MAX_NAME + 1];
    if (!read_name(parser, name))
        return false;
    if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
        return push_leaf(parser, OP_CONSTANT, name[0] == 't');
    if (accept(parser, "(")) {
        if (strcmp(name, "sizeof") != 0)
            return parse_function(parser, name);
        if (!read_name(parser, type) || !expect(parser, ")"))
            return false;
        snprintf(name, sizeof name, "sizeof(%s)", type);
    }
    static const enum expr_op leaves[] = {
        [EXPR_CONSTANT] = OP_CONSTANT, [EXPR_SLOT] = OP_SLOT, [EXPR_PARAM] = OP_PARAM};
    struct expr_name found;
    return parser->resolve(parser->scope, name, &found, parser->err) &&
           push_leaf(parser, leaves[found.kind], found.value);
}

static bool parse_nested(struct parser *parser, bool (*parse)(struct parser *))
{
    if (parser->depth == EXPR_MAX_DEPTH)
        return fail(parser->err, AKO_BAD_INPUT, "nested over %d deep; simplify it", EXPR_MAX_DEPTH);
    parser->depth++;
    bool ok = parse(parser);
    parser->depth--;
    return ok;
}

static bool parse_operand(struct parser *parser)
{
    for (size_t i = 0; i < COUNT(unaries); i++)
        if (accept(parser, unaries[i].token)) {
            push_leaf(parser, OP_CONSTANT, unaries[i].left);
            const struct expr_node *left = last(parser);
            return parse_nested(parser, parse_operand) &&
                   push_operator(parser, unaries[i].op, left, NULL);
        }
    if (accept(parser, "("))
        return parse_choice(parser) && expect(parser, ")");
    return strspn(parser->at, DIGITS) ? parse_number(parser) : parse_name(parser);
}

static const struct binary *next_binary(struct parser *parser)
{
    for (size_t i = 0; i < COUNT(binaries); i++)
        if (looking_at(parser, binaries[i].token))
            return &binaries[i];
    return NULL;
}

static bool parse_binary(struct parser *parser, int above)
{
    if (!parse_operand(parser))
        return false;
    for (const struct binary *binary;
         (binary = next_binary(parser)) && binary->precedence > above;) {
        const struct expr_node *left = last(parser);
        accept(parser, binary->token);
        if (!parse_binary(parser, binary->precedence))
            return false;
        push_operator(parser, binary->op, left, NULL);
    }
    return true;
}

static bool parse_conditional(struct parser *parser)
{
    if (!parse_binary(parser, 0))
        return false;
    if (!accept(parser, "?"))
        return true;
    const struct expr_node *condition = last(parser);
    if (!parse_choice(parser))
        return false;
    const struct expr_node *if_true = last(parser);
    return expect(parser, ":") && parse_choice(parser) &&
           push_operator(parser, OP_CHOOSE, condition, if_true);
}

static bool parse_choice(struct parser *parser)
{
    return parse_nested(parser, parse_conditional);
}

struct expr *expr_parse(const char *text, expr_resolver *resolve, const void *scope, ako_error *err)
{
    size_t length = strnlen(text, EXPR_MAX_LENGTH + 1);
    if (length > EXPR_MAX_LENGTH) {
        error_set(err, AKO_BAD_INPUT, "an expression is over %d characters; shorten it",
                  EXPR_MAX_LENGTH);
        return NULL;
    }
    /* A character gives at most one node, and a unary operator two. */
    size_t capacity = length;
    for (const char *at = text; (at = strpbrk(at, "-+!~")); at++)
        capacity++;
    struct expr *expr = malloc(sizeof *expr + capacity * sizeof *expr->nodes);
    if (!expr) {
        error_no_memory(err);
        return NULL;
    }
    *expr = (struct expr){.text = strdup(text)};
    struct parser parser = {text, 0, expr, resolve, scope, err};
    if (!expr->text)
        error_no_memory(err);
    else if (parse_choice(&parser) && (!*parser.at || fail_expected(&parser, "an operator")))
        return expr;
    else if (length > 200)
        error_prefix(err, "in a long expression: ");
    else
        error_prefix(err, "in '%s': ", text);
    expr_free(expr);
    return NULL;
}
