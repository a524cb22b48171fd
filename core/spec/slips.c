/* Slips on the reference's right sides, in the spec's terms. The compiler knows names that are not
 * known here, so a slip that might be one of those is reported only once it has objected. */
#include "spec/reader.h"
#include "spec/tokens.h"

enum { SPELLING_COMPARISONS = 10000, LISTED_READS = 8 };

struct side {
    const struct spec *spec;
    guint place; /* of the statement */
    struct tokens tokens;
    bool has_locals;  /* a lambda declares what it likes */
    bool is_plain;    /* no lambdas, quotes, templates or odd letters: each token is as it seems */
    bool is_indirect; /* a tensor may stand without its indices, as in (x)(r) */
    long *comparisons_left;
};

static const struct statement *statement_of(const struct spec *spec, guint place)
{
    return spec->statements->pdata[place];
}

static struct side side_read(const struct spec *spec, guint place)
{
    const char *text = statement_of(spec, place)->expression;
    return (struct side){
        .spec = spec,
        .place = place,
        .tokens = tokens_read(spec, statement_of(spec, place)),
        .has_locals = strchr(text, '{') != NULL,
        .is_plain = g_str_is_ascii(text) && !strpbrk(text, "{'\"$\\") && !strstr(text, "::"),
        .is_indirect = g_regex_match_simple("\\)\\s*+\\(|sizeof|decltype", text, G_REGEX_RAW, 0)};
}

/* The place of the statement that writes a name, or -1. */
static int writer_of(const struct spec *spec, const char *name)
{
    for (guint i = 0; i < spec->statements->len; i++)
        if (g_str_equal(statement_of(spec, i)->name, name))
            return (int)i;
    return -1;
}

/* Returns the rank of a tensor or temporary and sets its extents, or returns -1. */
static int extents_of(const struct spec *spec, const char *name, const char *extents[MAX_RANK])
{
    const struct signature *signature = spec_signature(spec);
    int writer = writer_of(spec, name), tensor = signature_tensor(signature, name);
    int rank = writer >= 0   ? statement_of(spec, writer)->rank
               : tensor >= 0 ? signature->tensors[tensor].rank
                             : -1;
    for (int i = 0; i < rank; i++)
        extents[i] = writer >= 0 ? statement_of(spec, writer)->extents[i]
                                 : expr_text(signature->tensors[tensor].shape[i]);
    return rank;
}

static bool is_free_name(const struct token *token)
{
    return text_is_identifier(token->text) && !token->is_index && !token_is(token - 1, ".");
}

/* What could stand in a token's place, in the order in which it is worth listing. */
static GPtrArray *names_for(const struct side *side, const struct token *token)
{
    const struct statement *statement = statement_of(side->spec, side->place);
    const struct token *at = side->tokens.at;
    GPtrArray *names = g_ptr_array_new_null_terminated(0, NULL, true);
    bool is_called = token_is(token + 1, "(");
    for (int i = 0; !is_called && i < statement->rank; i++)
        g_ptr_array_add(names, statement->indices[i]);
    for (const struct token *outer = at; !is_called && outer < token; outer++)
        if (token_reduced_index(outer) && token > &at[at[outer[1].next].next] &&
            token < &at[outer[1].close])
            g_ptr_array_add(names, (char *)token_reduced_index(outer)->text);
    const char *name = NULL, *extents[MAX_RANK];
    json_t *kind = NULL;
    json_object_foreach(side->spec->names, name,
                        kind) if (writer_of(side->spec, name) < 0 &&
                                  !strstr(json_string_value(kind), "upper-case") &&
                                  is_called == (extents_of(side->spec, name, extents) > 0))
        g_ptr_array_add(names, (char *)name);
    for (guint i = 0; i < side->place; i++)
        if (is_called == (statement_of(side->spec, i)->rank > 0))
            g_ptr_array_add(names, statement_of(side->spec, i)->name);
    return names;
}

/* A function that is two slips away is another function, so it is not suggested. */
static bool fail_unknown_call(const char *name, const GPtrArray *tensors, bool may_be_misspelt,
                              ako_error *err)
{
    g_auto(GStrv) functions = names_of_functions();
    struct nearest tensor = text_nearest(name, (const char *const *)tensors->pdata),
                   function = text_nearest(name, (const char *const *)functions);
    bool is_function = *function.hint && function.distance <= 1 &&
                       (!*tensor.hint || function.distance < tensor.distance);
    if (may_be_misspelt && (is_function || *tensor.hint))
        return fail(err, AKO_BAD_INPUT, "unknown %s '%.64s'%s", is_function ? "function" : "name",
                    name, is_function ? function.hint : tensor.hint);
    g_autofree char *readable = g_strjoinv(", ", (char **)tensors->pdata),
                    *callable = g_strjoinv(", ", functions);
    return fail(err, AKO_BAD_INPUT,
                "'%.64s' is no tensor that this statement can read (%.1000s) and no function of "
                "the reference (%s)",
                name, readable, callable);
}

static bool fail_unknown_name(const struct side *side, const struct token *token, ako_error *err)
{
    g_autoptr(GPtrArray) names = names_for(side, token);
    if (token_is(token + 1, "("))
        return fail_unknown_call(token->text, names, true, err);
    for (int i = 0; i < side->tokens.count; i++)
        if (side->tokens.at[i].is_index && g_str_equal(side->tokens.at[i].text, token->text))
            return fail(err, AKO_BAD_INPUT,
                        "'%.64s' is an index only in the last argument of its sum, max or min",
                        token->text);
    return fail_unknown(err, "name", token->text, (const char *const *)names->pdata);
}

static bool is_near_a_declared_name(const struct side *side, const char *name)
{
    if (strlen(name) < 4 || *side->comparisons_left <= 0)
        return false;
    *side->comparisons_left -= (long)json_object_size(side->spec->names) + side->place;
    g_autofree const char **declared = names_of(side->spec->names);
    struct nearest nearest = text_nearest(name, declared);
    for (guint i = 0; i < side->place; i++)
        nearest_consider(&nearest, statement_of(side->spec, i)->name);
    return *nearest.hint && nearest.distance <= 1;
}

/* The compiler's own lower-case names are functions, templates and types; none is a value. */
static bool is_lower_case_value(const struct token *token)
{
    const char *name = token->text;
    for (const char *const *type =
             WORDS("_t", "char", "short", "int", "long", "half", "float", "double", "dim3");
         *type; type++)
        if (strstr(name, *type))
            return false;
    return g_ascii_islower(*name) && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_")] &&
           !token_is(token + 1, "(<");
}

/* Whether it is called as sum(i, n, e) is, with a first argument that is nothing else. */
static bool binds_an_index(const struct side *side, const struct token *token)
{
    return token_is(token + 1, "(") && token[1].count == 3 && token_is(token + 3, ",") &&
           is_free_name(token + 2) && is_lower_case_value(token + 2) &&
           !names_is_reserved(token[2].text) && writer_of(side->spec, token[2].text) < 0 &&
           !json_object_get(side->spec->names, token[2].text);
}

static bool check_indices(const struct side *side, const struct token *token, ako_error *err)
{
    const char *name = token->text, *extents[MAX_RANK + 1] = {0};
    int rank = extents_of(side->spec, name, extents);
    bool is_called = token_is(token + 1, "(");
    if (rank <= 0)
        return !is_called || (rank == 0 && token[1].count == 0) ||
               fail(err, AKO_BAD_INPUT,
                    "'%s' is one number and takes no index; for a product, write '*'", name);
    if (is_called ? token[1].count == rank : side->is_indirect)
        return true;
    g_autofree char *shape = g_strjoinv(", ", (char **)extents);
    g_autofree char *given = is_called ? g_strdup_printf(", not %d", token[1].count)
                                       : g_strdup_printf(" in round brackets: %s(...)", name);
    return fail(err, AKO_BAD_INPUT, "'%s' has the shape [%.1000s], so it takes %d %s%s", name,
                shape, rank, rank == 1 ? "index" : "indices", given);
}

static bool check_arguments(const struct token *token, ako_error *err)
{
    const char *name = token->text;
    int count = token[1].count, least = 0, most = 0;
    if (!token_is(token + 1, "(") || !names_function_arity(name, &least, &most))
        return true;
    bool is_sum = g_str_equal(name, "sum");
    if (most == 3 && (is_sum || least == 2))
        return token_reduced_index(token) || (!is_sum && count == 2) ||
               fail(err, AKO_BAD_INPUT,
                    "'%s' takes %san index, its extent and a term, as in %s(i, n, x(i))", name,
                    is_sum ? "" : "two values; or ", name);
    return (count >= least && count <= most) ||
           fail(err, AKO_BAD_INPUT, "'%s' takes %d argument%s%s, not %d", name, least,
                least == 1 ? "" : "s", most > least ? " and an optional dtype" : "", count);
}

static bool check_token(const struct side *side, const struct token *token, ako_error *err)
{
    const char *name = token->text;
    if (token_is(token, "=") && !side->has_locals)
        return fail(err, AKO_BAD_INPUT, "a second '='; end the statement before it with ';'");
    if (!is_free_name(token))
        return true;
    int writer = writer_of(side->spec, name);
    if (writer >= (int)side->place)
        return fail(err, AKO_BAD_INPUT, "'%s' is read before it is written; %s", name,
                    writer > (int)side->place ? "reorder the statements"
                                              : "a statement cannot read its own result");
    if (writer >= 0 || json_object_get(side->spec->names, name))
        return !side->is_plain || check_indices(side, token, err);
    if (names_is_reserved(name))
        return !side->is_plain || check_arguments(token, err);
    enum dtype dtype;
    if (side->has_locals || dtype_parse(name, &dtype, NULL))
        return true;
    bool is_unknown = side->is_plain && (is_lower_case_value(token) || binds_an_index(side, token));
    return !(is_unknown || is_near_a_declared_name(side, name)) ||
           fail_unknown_name(side, token, err);
}

bool check_right_sides(const struct spec *spec, const char *path, ako_error *err)
{
    long comparisons_left = SPELLING_COMPARISONS;
    for (guint place = 0; place < spec->statements->len; place++) {
        struct side side = side_read(spec, place);
        g_auto(tokens_t) tokens = side.tokens;
        side.comparisons_left = &comparisons_left;
        for (int i = 0; i < tokens.count; i++)
            if (!check_token(&side, &tokens.at[i], err))
                return fail_within(err, "%s:%d: ", path, tokens.at[i].line);
    }
    return true;
}

static bool check_against_log(const struct side *side, const struct token *token, const char *log,
                              ako_error *err)
{
    const char *name = token->text, *extents[MAX_RANK];
    if (!g_str_is_ascii(name) && strstr(log, "unrecognized token"))
        return fail(err, AKO_BAD_INPUT,
                    "this line has a character that is not ASCII; look for a no-break space, or a "
                    "typeset minus or times sign");
    if (!is_free_name(token))
        return true;
    if (extents_of(side->spec, name, extents) > 0)
        return !side->is_plain || token_is(token + 1, ")") || check_indices(side, token, err);
    g_autofree char *quoted = g_strdup_printf("function \"%s\"", name),
                    *undefined = g_strdup_printf("\"%s\" is undefined", name);
    if (strstr(log, undefined))
        return fail_unknown_name(side, token, err);
    if (!token_is(token + 1, "(") || names_is_reserved(name) || !strstr(log, quoted))
        return true;
    g_autoptr(GPtrArray) tensors = names_for(side, token);
    return fail_unknown_call(name, tensors, false, err);
}

void spec_explain_compile_error(const struct spec *spec, const char *log, ako_error *err)
{
    for (guint place = 0; place < spec->statements->len; place++) {
        struct side side = side_read(spec, place);
        g_auto(tokens_t) tokens = side.tokens;
        side.is_indirect = false;
        for (int i = 0; i < tokens.count; i++)
            if (!check_against_log(&side, &tokens.at[i], log, err)) {
                error_prefix(err, "%s:%d: ", spec->path, tokens.at[i].line);
                return;
            }
    }
}

/* Whether the argument after a bracket or comma is 0, or just an index that runs to `extent`. */
static bool stays_below(const struct side *side, int before, const char *extent)
{
    const struct token *at = side->tokens.at, *index = &at[before + 1];
    if (at[before].next != before + 2 || !index->is_index)
        return at[before].next == before + 2 && token_is(index, "0");
    g_autofree char *own =
        index->dimension >= 0
            ? g_strdup(statement_of(side->spec, side->place)->extents[index->dimension])
            : tokens_between(&side->tokens, index->extent, at[index->extent].next);
    g_autofree char *ours = text_canonical(own), *theirs = text_canonical(extent);
    return g_str_equal(ours, theirs);
}

static void note_doubtful_read(const struct side *side, int name, GPtrArray *lines)
{
    const struct token *at = side->tokens.at;
    const char *extents[MAX_RANK];
    if (!is_free_name(&at[name]) || !token_is(&at[name + 1], "(") ||
        extents_of(side->spec, at[name].text, extents) != at[name + 1].count)
        return;
    for (int i = 0, before = name + 1; i < at[name + 1].count; i++, before = at[before].next) {
        if (stays_below(side, before, extents[i]))
            continue;
        g_autofree char *index = tokens_between(&side->tokens, before, at[before].next),
                        *read = tokens_between(&side->tokens, name - 1, at[name + 1].close + 1);
        char *line =
            g_strdup_printf("\n  %s:%d: in %.100s, is %.80s always at least 0 and below %.80s?",
                            side->spec->path, at[name].line, read, index, extents[i]);
        if (g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
            g_free(line);
        else
            g_ptr_array_add(lines, line);
    }
}

char *spec_doubtful_reads(const struct spec *spec)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, true);
    for (guint place = 0; place < spec->statements->len; place++) {
        struct side side = side_read(spec, place);
        g_auto(tokens_t) tokens = side.tokens;
        for (int i = 0; i < tokens.count && lines->len <= LISTED_READS; i++)
            note_doubtful_read(&side, i, lines);
    }
    if (lines->len > LISTED_READS) {
        g_ptr_array_set_size(lines, LISTED_READS);
        g_ptr_array_add(lines, g_strdup("\n  ..."));
    }
    return g_strjoinv("", (char **)lines->pdata);
}
