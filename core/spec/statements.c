/* The reference's statements. Left sides are parsed; right sides go to the C++ compiler. */
#include "spec/reader.h"

struct parser {
    struct spec *spec;
    const struct node *node;
    const char *text; /* with comments blanked */
    json_t *names;    /* the spec's, and the temporaries so far */
    json_t *scope;    /* of extents */
    json_t *writers;  /* a name's statement, by its place in the order */
};

void statement_free(void *pointer)
{
    struct statement *statement = pointer;
    for (int i = 0; i < MAX_RANK; i++) {
        g_free(statement->indices[i]);
        g_free(statement->extents[i]);
    }
    g_free(statement->name);
    g_free(statement->expression);
    g_free(statement);
}

/* Only a `|` block keeps the file's lines. */
static int line_at(const struct parser *parser, const char *place)
{
    const struct node *node = parser->node;
    return node->line + (node->style == STYLE_LITERAL ? text_line(parser->text, place) : 0);
}

static bool fail_on_line(const struct parser *parser, int line, ako_error *err)
{
    return fail_within(err, "%s:%d: ", parser->node->path, line);
}

#define fail_here(parser, place, err, ...)                                                         \
    (error_set(err, AKO_BAD_INPUT, __VA_ARGS__),                                                   \
     (void)fail_on_line(parser, line_at(parser, place), err), false)

static bool blank_comments(const struct parser *parser, char *text, ako_error *err)
{
    bool folds = parser->node->style == STYLE_PLAIN || parser->node->style == STYLE_FOLDED;
    while (*text) {
        const char *end = text;
        if (*text == '#')
            return fail_here(parser, text, err, "a comment in the reference starts with //, not #");
        if (g_str_has_prefix(text, "//") && folds)
            return fail_here(parser, text, err,
                             "YAML joins these lines, so // has no end; write 'reference: |'");
        if (g_str_has_prefix(text, "//"))
            end = strchrnul(text, '\n');
        if (g_str_has_prefix(text, "/*")) {
            end = strstr(text + 2, "*/");
            if (!end)
                return fail_here(parser, text, err, "this comment has no '*/'");
            end += 2;
        }
        if (end == text)
            text++;
        for (; text < end; text++)
            *text = *text == '\n' ? '\n' : ' ';
    }
    return true;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\n\f\v\r");
}

static char *take_name(const char **cursor)
{
    const char *start = skip_space(*cursor);
    size_t length = strcspn(start, " \t\n()[]<=,;");
    *cursor = skip_space(start + length);
    return g_strndup(start, length);
}

/* Moves to the first of `stops` outside brackets, or to the end of the text. */
static bool seek(const struct parser *parser, const char **cursor, const char *stops,
                 ako_error *err)
{
    const char *opener = NULL, *c = *cursor;
    for (int depth = 0; *c && (depth || !strchr(stops, *c)); c++) {
        if (strchr("([{", *c) && depth++ == 0)
            opener = c;
        if (strchr(")]}", *c) && --depth < 0)
            return fail_here(parser, c, err, "this '%c' closes nothing", *c);
        if (depth == 0)
            opener = NULL;
    }
    *cursor = c;
    return !opener || fail_here(parser, opener, err, "a '%c' here is never closed", *opener);
}

static bool read_index(const struct parser *parser, const char **cursor,
                       struct statement *statement, ako_error *err)
{
    const char *start = skip_space(*cursor);
    int place = statement->rank++;
    if (place == MAX_RANK)
        return fail_here(parser, start, err, "too many indices; the limit is %d", MAX_RANK);
    const char *index = statement->indices[place] = take_name(cursor);
    if (!names_check(parser->names, index, err))
        return fail_on_line(parser, line_at(parser, start), err);
    for (int i = 0; i < place; i++)
        if (g_str_equal(index, statement->indices[i]))
            return fail_here(parser, start, err, "the index '%s' appears twice", index);
    if (**cursor != '<')
        return true;
    const char *extent = ++*cursor;
    if (!seek(parser, cursor, ",);", err))
        return false;
    statement->extents[place] =
        g_strstrip(g_strdelimit(g_strndup(extent, *cursor - extent), "\n", ' '));
    return scope_check(parser->scope, statement->extents[place], err) ||
           fail_on_line(parser, line_at(parser, start), err);
}

static bool read_left_side(const struct parser *parser, const char **cursor,
                           struct statement *statement, ako_error *err)
{
    statement->name = take_name(cursor);
    if (**cursor == '(') {
        *cursor = skip_space(*cursor + 1);
        while (**cursor != ')') {
            if (statement->rank > 0 && *(*cursor)++ != ',')
                return fail_here(
                    parser, *cursor - 1, err,
                    "expected ',' or ')'; an index is a name, as in y(r, c), or has an "
                    "extent, as in mean(r < rows)");
            if (!read_index(parser, cursor, statement, err))
                return false;
        }
        *cursor = skip_space(*cursor + 1);
    }
    if (**cursor != '=' || (*cursor)[1] == '=')
        return fail_here(parser, *cursor, err,
                         "expected '='; a statement is 'name(index, ...) = expression;'");
    ++*cursor;
    return true;
}

static bool bind_output(const struct tensor *tensor, struct statement *statement, ako_error *err)
{
    if (!tensor->is_output)
        return fail(err, AKO_BAD_INPUT,
                    "'%s' is an input; to change it, declare an output with 'updates: %s'",
                    tensor->name, tensor->name);
    if (statement->rank != tensor->rank)
        return fail(err, AKO_BAD_INPUT, "'%s' has %d dimensions, so it takes %d indices, not %d",
                    tensor->name, tensor->rank, tensor->rank, statement->rank);
    for (int i = 0; i < tensor->rank; i++) {
        const char *extent = expr_text(tensor->shape[i]);
        g_autofree char *given = g_steal_pointer(&statement->extents[i]);
        g_autofree char *ours = text_canonical(given ? given : extent);
        g_autofree char *theirs = text_canonical(extent);
        if (!g_str_equal(ours, theirs))
            return fail(err, AKO_BAD_INPUT,
                        "'%s' runs to '%s' in the shape of '%s'; leave out '< %s'",
                        statement->indices[i], extent, tensor->name, given);
        statement->extents[i] = g_strdup(extent);
    }
    return true;
}

static bool bind_temporary(const struct parser *parser, const struct statement *statement,
                           ako_error *err)
{
    const struct signature *signature = spec_signature(parser->spec);
    const char *outputs[MAX_TENSORS + 1] = {0}, **next = outputs;
    for (int i = 0; i < signature->tensor_count; i++)
        if (signature->tensors[i].is_output)
            *next++ = signature->tensors[i].name;
    if (!names_check(parser->names, statement->name, err))
        return false;
    for (int i = 0; i < statement->rank; i++)
        if (!statement->extents[i])
            return fail(err, AKO_BAD_INPUT,
                        "'%s' is no output, and a temporary needs extents, as in %s(%s < N)%s",
                        statement->name, statement->name, statement->indices[i],
                        text_nearest(statement->name, outputs).hint);
    json_object_set_new(parser->names, statement->name, json_string("a temporary"));
    return true;
}

static bool bind_name(const struct parser *parser, struct statement *statement, ako_error *err)
{
    const struct signature *signature = spec_signature(parser->spec);
    if (json_object_get(parser->writers, statement->name))
        return fail(err, AKO_BAD_INPUT, "'%s' is written twice; give each step its own name",
                    statement->name);
    json_object_set_new(parser->writers, statement->name,
                        json_integer(parser->spec->statements->len - 1));
    statement->tensor = signature_tensor(signature, statement->name);
    return statement->tensor < 0
               ? bind_temporary(parser, statement, err)
               : bind_output(&signature->tensors[statement->tensor], statement, err);
}

static bool read_statement(const struct parser *parser, const char **cursor, ako_error *err)
{
    const char *start = *cursor;
    if (parser->spec->statements->len == MAX_STATEMENTS)
        return fail_here(parser, start, err, "too many statements; the limit is %d",
                         MAX_STATEMENTS);
    struct statement *statement = g_new0(struct statement, 1);
    g_ptr_array_add(parser->spec->statements, statement);
    if (!read_left_side(parser, cursor, statement, err))
        return false;
    if (!bind_name(parser, statement, err))
        return fail_on_line(parser, line_at(parser, start), err);
    const char *expression = *cursor = skip_space(*cursor);
    if (!seek(parser, cursor, ";", err))
        return false;
    statement->expression = g_strchomp(g_strndup(expression, *cursor - expression));
    statement->line = line_at(parser, expression);
    return *statement->expression || fail_here(parser, start, err, "nothing follows '='");
}

static bool check_statements(const struct parser *parser, ako_error *err)
{
    const struct signature *signature = spec_signature(parser->spec);
    if (!check_right_sides(parser->spec, parser->node->path, err))
        return false;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (tensor->is_output && !json_object_get(parser->writers, tensor->name))
            return fail_at(err, parser->node,
                           "no statement writes the output '%s'; add '%s(...) = ...;'",
                           tensor->name, tensor->name);
    }
    return true;
}

bool read_statements(struct spec *spec, const struct node *node, ako_error *err)
{
    if (node->kind != NODE_TEXT)
        return fail_at(err, node,
                       "the reference is text: write 'reference: |' and indent it below");
    g_autofree char *text = g_strdup(node->text);
    json_auto_t *names = json_copy(spec->names);
    json_auto_t *scope = scope_of_axes(json_object_get(spec_signature(spec)->json, "axes"));
    json_auto_t *writers = json_object();
    const struct parser parser = {spec, node, text, names, scope, writers};
    spec->keeps_lines = node->style == STYLE_LITERAL;
    if (!blank_comments(&parser, text, err))
        return false;
    for (const char *cursor = skip_space(text); *cursor; cursor = skip_space(cursor))
        if (*cursor == ';')
            cursor++;
        else if (!read_statement(&parser, &cursor, err))
            return false;
    return check_statements(&parser, err);
}
