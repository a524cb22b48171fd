#include "check/formula.h"

bool formula_mentions(const char *text, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s\\b", name);
    return g_regex_match_simple(pattern, text, 0, 0);
}

bool formula_compares(const char *text)
{
    return strpbrk(text, "<>=") || strstr(text, "copysign");
}

bool formula_is_costly(const char *text)
{
    return formula_mentions(text, "(exp|exp2|log|log2|pow|tanh|fast_tanh|erf|sin|cos|sigmoid)f?");
}

bool formula_reads_along(const char *text, const char *tensor, const char *index)
{
    g_autofree char *pattern = g_strdup_printf(
        "\\b%s\\s*\\((?:[^()]|(\\((?:[^()]|(?1))*+\\)))*,\\s*%s\\s*\\)", tensor, index);
    return g_regex_match_simple(pattern, text, 0, 0);
}

#define BRACKETS "(?&brackets)"

char **formula_contraction(const char *text)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\s*sum\\s*\\(\\s*(\\w+)\\s*,((?:[^,()]|" BRACKETS ")++),"
                    "\\s*((\\w*)\\s*" BRACKETS ")\\s*\\*\\s*((\\w*)\\s*" BRACKETS ")\\s*\\)\\s*$"
                    "(?(DEFINE)(?<brackets>\\((?:[^()]|" BRACKETS ")*+\\)))",
                    0, 0, NULL);
    g_autoptr(GArray) reductions = formula_reductions(text);
    g_autoptr(GMatchInfo) match = NULL;
    return reductions->len == 1 && g_regex_match(pattern, text, 0, &match)
               ? g_match_info_fetch_all(match)
               : NULL;
}

char *formula_alike(const char *text, const char *index, const char *other)
{
    g_autofree char *pattern = g_strdup_printf("\\b(\\w+)\\s*\\(\\s*%s\\s*\\)", index);
    g_autoptr(GRegex) call = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(call, text, -1, 0, "0", 0, NULL);
    if (formula_mentions(rest, index))
        return NULL;
    GString *test = g_string_new("true");
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(call, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_string_append_printf(test, " && ako_same(ako_widen(%s(%s)), ako_widen(%s(%s)))", name,
                               index, name, other);
    }
    return g_string_free(test, false);
}

/* Takes the second and third arguments of a call, which start at `text`, if it has three. */
static bool read_reduction(const char *text, struct formula_reduction *reduction)
{
    const char *commas[2] = {0}, *at = text;
    int count = 0;
    for (int depth = 0; *at && depth >= 0; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == ',' && depth == 0 && count < 2)
            commas[count++] = at;
    }
    if (count < 2)
        return false;
    reduction->extent = g_strstrip(g_strndup(commas[0] + 1, commas[1] - commas[0] - 1));
    reduction->term = g_strndup(commas[1], at - commas[1]);
    return true;
}

static void reduction_clear(void *reduction)
{
    g_free(((struct formula_reduction *)reduction)->extent);
    g_free(((struct formula_reduction *)reduction)->term);
}

GArray *formula_reductions(const char *text)
{
    GArray *found = g_array_new(false, false, sizeof(struct formula_reduction));
    g_array_set_clear_func(found, reduction_clear);
    g_autoptr(GRegex) call = g_regex_new("\\b(sum|max|min)\\s*\\(", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(call, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        struct formula_reduction reduction = {.is_sum = text[start] == 's'};
        if (read_reduction(text + end, &reduction))
            g_array_append_val(found, reduction);
    }
    return found;
}
