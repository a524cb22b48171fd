#include "mutation.h"
#include <stdlib.h>

/* clang-format puts spaces around binary operators, which tells them from the rest. */
#define OPERATOR(symbol) "(?<= )" symbol "(?= |$)"
#define WORD(word) "\\b" word "\\b"
#define INTEGER "(?<![\\w.])(?<!e-)[0-9]+(?![\\w.])"

static const char *const CHANGES[][2] = {
    {OPERATOR("\\+"), "-"},
    {OPERATOR("-"), "+"},
    {OPERATOR("\\*"), "+"},
    {OPERATOR("\\*"), "/"},
    {OPERATOR("/"), "*"},
    {OPERATOR("/"), "%"},
    {OPERATOR("%"), "/"},
    {OPERATOR("<"), "<="},
    {OPERATOR("<"), ">"},
    {OPERATOR("<="), "<"},
    {OPERATOR(">"), ">="},
    {OPERATOR(">="), ">"},
    {OPERATOR("=="), "!="},
    {OPERATOR("!="), "=="},
    {OPERATOR("&&"), "||"},
    {OPERATOR("\\|\\|"), "&&"},
    {OPERATOR("\\+="), "="},
    {OPERATOR("\\+="), "-="},
    {INTEGER, "(\\0 + 1)"},
    {INTEGER, "(\\0 - 1)"},
    {"\\b[0-9]+\\.[0-9]+f", "(\\0 * 1.01f)"},
    {WORD("INFINITY"), "0.0f"},
    {WORD("float"), "T"},
    {WORD("eps"), "0"},
    {WORD("fmaxf"), "fminf"},
    {WORD("max"), "min"},
    {WORD("min"), "max"},
    {WORD("rsqrtf"), "sqrtf"},
    {WORD("expf"), "exp2f"},
    {WORD("exp2f"), "expf"},
    {WORD("threadIdx"), "blockIdx"},
    {WORD("blockIdx"), "threadIdx"},
    {WORD("x_stride"), "y_stride"},
    {WORD("y_stride"), "x_stride"},
    {WORD("atomicAdd"), "atomicExch"},
    {WORD("__sync(threads|warp)"), "void"},
};

static char *read_text(const char *path)
{
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        g_error("cannot read %s", path);
    return g_steal_pointer(&text);
}

/* Appends a file's lines without comments, and with its own headers in place. */
static void flatten(const char *path, GPtrArray *lines,
                    GHashTable *seen) /* NOLINT(misc-no-recursion) */
{
    if (!g_hash_table_add(seen, g_canonicalize_filename(path, NULL)))
        return;
    g_autoptr(GRegex) comments =
        g_regex_new("/\\*.*?\\*/|//[^\\n]*|#pragma once", G_REGEX_DOTALL, 0, NULL);
    g_autofree char *text = read_text(path), *folder = g_path_get_dirname(path);
    g_autofree char *code = g_regex_replace_literal(comments, text, -1, 0, "", 0, NULL);
    g_auto(GStrv) own_lines = g_strsplit(code, "\n", -1);
    for (char **line = own_lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "\"", 3);
        if (!g_str_has_prefix(*line, "#include \"")) {
            g_ptr_array_add(lines, g_strdup(*line));
            continue;
        }
        g_autofree char *header = g_build_filename(
            g_str_has_prefix(parts[1], "common/") ? "variants" : folder, parts[1], NULL);
        flatten(header, lines, seen);
    }
}

static void mutant_free(void *mutant)
{
    g_free(((struct mutant *)mutant)->line);
    g_free(((struct mutant *)mutant)->source);
    g_free(mutant);
}

struct original {
    const char *description;
    char **lines;
};

/* Takes `shown`. Line `at` becomes `changed`. */
static void add_mutant(GPtrArray *mutants, const struct original *original, int at,
                       const char *changed, char *shown)
{
    GString *source = g_string_new(original->description);
    g_string_append(source, "\n#line 1 \"mutant\"\n");
    for (int i = 0; original->lines[i]; i++) {
        g_string_append_printf(source, "%s\n", i == at ? changed : original->lines[i]);
        /* A changed line's own #line does nothing in a branch that is not compiled. */
        if (g_str_has_prefix(original->lines[i], "#e"))
            g_string_append_printf(source, "#line %d\n", i + 2);
    }
    struct mutant mutant = {g_strstrip(shown), g_string_free(source, FALSE)};
    g_ptr_array_add(mutants, g_memdup2(&mutant, sizeof mutant));
}

static void mutate_line(GPtrArray *mutants, const struct original *original, int at,
                        const GRegex *pattern, const char *replacement)
{
    const char *line = original->lines[at];
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_autofree char *token = g_match_info_expand_references(match, replacement, NULL);
        /* The rest keeps its line and column, so a change to unused code gives the same binary. */
        g_autofree char *changed = g_strdup_printf("%.*s%s\n#line %d\n%*s%s", start, line, token,
                                                   at + 1, end, "", line + end);
        add_mutant(mutants, original, at, changed,
                   g_strdup_printf("%.*s[%.*s -> %s]%s", start, line, end - start, line + start,
                                   token, line + end));
    }
}

static int compare_drawn(const void *a, const void *b, void *seed)
{
    g_autofree char *first = g_compute_hmac_for_string(G_CHECKSUM_MD5, seed, sizeof(int),
                                                       (*(struct mutant *const *)a)->line, -1);
    g_autofree char *second = g_compute_hmac_for_string(G_CHECKSUM_MD5, seed, sizeof(int),
                                                        (*(struct mutant *const *)b)->line, -1);
    return strcmp(first, second);
}

GPtrArray *mutation_list(const char *variant_path, int seed)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    flatten(variant_path, lines, seen);
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = read_text(variant_path);
    g_autofree char *description = g_strndup(text, strstr(text, "*/") + 2 - text);
    struct original original = {description, (char **)lines->pdata};
    GPtrArray *mutants = g_ptr_array_new_with_free_func(mutant_free);
    for (size_t i = 0; i < G_N_ELEMENTS(CHANGES); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(CHANGES[i][0], 0, 0, NULL);
        for (int at = 0; original.lines[at]; at++)
            if (!g_regex_match_simple("^#|\\\\$|static_assert|__launch_bounds__|HAS\\(|same_word",
                                      original.lines[at], 0, 0))
                mutate_line(mutants, &original, at, pattern, CHANGES[i][1]);
    }
    g_ptr_array_sort_with_data(mutants, compare_drawn, &seed);
    add_mutant(mutants, &original, -1, NULL, g_strdup("unchanged"));
    g_ptr_array_insert(mutants, 0, g_ptr_array_steal_index(mutants, mutants->len - 1));
    return mutants;
}
