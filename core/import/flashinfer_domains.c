/* What a definition's constraints, and FlashInfer's conventions, say of legal sizes and values. */
#include "cache/entry.h"
#include "import/flashinfer.h"
#include "spec/text.h"

enum { UNKNOWN_CAPACITY = 4096 };

/* An input whose name matches holds indices below this axis, if there is one. */
static const struct {
    const char *input, *axis;
} conventions[] = {
    {"^(kv_(page_)?indices|(block|page)_tables?)$", "num_pages"},
    {"^positions$", "max_seq_len"},
};

/* The pattern's groups, with the whole match first, or NULL. */
static char **match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    return g_regex_match(regex, text, 0, &found) ? g_match_info_fetch_all(found) : NULL;
}

static json_t *part(const draft *out, const char *section, const char *name)
{
    return json_object_get(entry_get(out->spec, section), name);
}

static bool is_dynamic(const draft *out, const char *axis)
{
    return g_strcmp0(json_string_value(part(out, "axes", axis)), "dynamic") == 0;
}

struct translation {
    const draft *out;
    json_t *derived; /* an expression for each axis that others determine */
};

static gboolean translate_word(const GMatchInfo *found, GString *text, void *data)
{
    const struct translation *self = data;
    g_autofree char *word = g_match_info_fetch(found, 1), *index = g_match_info_fetch(found, 2);
    g_autofree char *name = import_name(word);
    const char *meaning = name;
    if (index && *index) {
        const json_t *shape = entry_get(part(self->out, "inputs", name), "shape");
        int64_t place = g_ascii_strtoll(index, NULL, 10);
        meaning = json_string_value(
                      json_array_get(shape, place + (place < 0 ? json_array_size(shape) : 0)))
                      ?: "?";
    }
    const char *derived = json_string_value(json_object_get(self->derived, meaning));
    g_string_append_printf(text, derived ? "(%s)" : "%s", derived ? derived : meaning);
    return false;
}

/* One comparison of Python's as ako's, or NULL where the two languages could differ. */
static char *translate(struct translation *self, const char *constraint)
{
    g_autoptr(GRegex) word =
        g_regex_new("\\b([A-Za-z_]\\w*)(?:\\.shape\\[(-?\\d)\\])?", 0, 0, NULL);
    g_autofree char *named =
        g_regex_replace_eval(word, constraint, -1, 0, 0, translate_word, self, NULL);
    g_autoptr(GString) text = g_string_new(named);
    bool is_simple =
        g_regex_match_simple("^((?:[\\w +*%()-]|//)+)(==|!=|<=?|>=?)(?1)$", text->str, 0, 0);
    g_string_replace(text, "//", "/", 0);
    return is_simple && draft_takes_expression(self->out, text->str) ? g_strdup(text->str) : NULL;
}

static void replace_extent(json_t *tensors, const char *axis, const char *expression)
{
    const char *name;
    json_t *tensor;
    json_object_foreach(tensors, name, tensor)
    {
        json_t *shape = entry_get(tensor, "shape");
        for (size_t i = 0; i < json_array_size(shape); i++)
            if (g_strcmp0(json_string_value(json_array_get(shape, i)), axis) == 0)
                json_array_set_new(shape, i, json_string(expression));
    }
}

/* `len_indptr == batch_size + 1`: the first axis goes, so that the second can vary alone. */
static bool derive_axis(struct translation *self, draft *out, const char *constraint)
{
    g_autofree char *text = translate(self, constraint);
    g_auto(GStrv) sides = text ? match("^ *(\\w+) *== *((\\w+) *[-+] *\\d+) *$", text) : NULL;
    if (!sides || !is_dynamic(out, sides[1]) || g_str_equal(sides[1], sides[3]))
        return false;
    const char *axis;
    json_t *earlier;
    json_object_foreach(self->derived, axis, earlier)
    {
        if (strstr(json_string_value(earlier), sides[1]))
            return false;
    }
    json_object_set_new(self->derived, sides[1], json_string(sides[2]));
    json_object_del(entry_get(out->spec, "axes"), sides[1]);
    return true;
}

/* `total == indptr[-1].item()`. Offsets start at 0, so they need two entries to end elsewhere. */
static bool read_offsets(draft *out, const char *constraint)
{
    g_auto(GStrv) sides = match("^ *(\\w+) *== *(\\w+)\\[-1\\](\\.item\\(\\))? *$", constraint);
    g_autofree char *axis = sides ? import_name(sides[1]) : NULL,
                    *name = sides ? import_name(sides[2]) : NULL;
    json_t *tensor = sides ? part(out, "inputs", name) : NULL;
    if (!tensor || !part(out, "axes", axis))
        return false;
    json_object_set_new(tensor, "values", json_pack("{ss}", "offsets", axis));
    const char *length = json_string_value(json_array_get(entry_get(tensor, "shape"), 0));
    if (!length || !is_dynamic(out, length))
        return true;
    json_t *conditions = entry_get(out->spec, "requires");
    json_auto_t *condition = json_sprintf("%s >= 2", length);
    if (!json_equal(condition, json_array_get(conditions, json_array_size(conditions) - 1)))
        json_array_append(conditions, condition);
    return true;
}

static void read_condition(struct translation *self, draft *out, const char *constraint)
{
    g_autofree char *text = translate(self, constraint);
    if (!text)
        draft_note(out->assumed,
                   "drawn inputs need not meet the constraint '%s', which ako cannot express",
                   constraint);
    else if (!g_regex_match_simple("^(.*) == \\1$", text, 0, 0))
        json_array_append_new(entry_get(out->spec, "requires"), json_string(text));
}

static void read_constraints(const json_t *constraints, draft *out)
{
    json_auto_t *derived = json_object(), *rest = json_array();
    struct translation self = {out, derived};
    for (size_t i = 0; i < json_array_size(constraints); i++)
        if (!derive_axis(&self, out, json_string_value(json_array_get(constraints, i)) ?: ""))
            json_array_append(rest, json_array_get(constraints, i));
    for (size_t i = 0; i < json_array_size(rest); i++) {
        const char *constraint = json_string_value(json_array_get(rest, i)) ?: "";
        if (!read_offsets(out, constraint))
            read_condition(&self, out, constraint);
    }
    const char *axis;
    json_t *expression;
    json_object_foreach(derived, axis, expression)
    {
        replace_extent(entry_get(out->spec, "inputs"), axis, json_string_value(expression));
        replace_extent(entry_get(out->spec, "outputs"), axis, json_string_value(expression));
    }
}

/* The reference may count on its constants, so no other value is allowed. */
static void require_constants(draft *out)
{
    g_autoptr(GString) text = g_string_new("");
    const char *axis;
    json_t *size;
    json_object_foreach(out->sizes, axis, size)
    {
        g_string_append_printf(text, "%s%s == %lld", text->len ? " && " : "", axis,
                               json_integer_value(size));
    }
    if (text->len)
        json_array_append_new(entry_get(out->spec, "requires"), json_string(text->str));
}

/* A pool's size is no part of a decision's key. */
static void make_capacity(draft *out, const char *axis, const json_t *cases)
{
    json_int_t most = UNKNOWN_CAPACITY;
    for (size_t i = 0; i < json_array_size(cases); i++)
        most = MAX(most, json_integer_value(
                             json_object_get(entry_get(json_array_get(cases, i), "shape"), axis)));
    if (is_dynamic(out, axis))
        json_object_set_new(entry_get(out->spec, "axes"), axis,
                            json_pack("{ss sI}", "kind", "capacity", "max", most));
}

static void infer_values(draft *out, const char *name, json_t *tensor, const json_t *cases)
{
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++) {
        const char *axis = conventions[i].axis;
        if (!g_regex_match_simple(conventions[i].input, name, 0, 0) || !part(out, "axes", axis))
            continue;
        json_object_set_new(tensor, "values", json_pack("{ss}", "below", axis));
        make_capacity(out, axis, cases);
        draft_note(out->assumed, "'%s' holds indices below %s, going by its name", name, axis);
        return;
    }
    draft_note(
        out->lacking,
        "the definition does not say which integers '%s' may hold; add to that input "
        "'values: {below: EXPR}' for indices, '{lengths: EXPR}' for lengths, '{offsets: EXPR}' for "
        "running totals, or '[LOW, HIGH]'",
        name);
}

void flashinfer_infer_domains(const json_t *definition, const json_t *cases, draft *out)
{
    const char *name;
    json_t *tensor;
    require_constants(out);
    read_constraints(entry_get(definition, "constraints"), out);
    json_object_foreach(entry_get(out->spec, "inputs"), name, tensor)
    {
        const char *dtype = entry_text(tensor, "dtype");
        if (g_strv_contains(WORDS("int32", "int64"), dtype) && !entry_get(tensor, "values"))
            infer_values(out, name, tensor, cases);
        else if (g_str_equal(dtype, "int8"))
            draft_note(out->assumed,
                       "'%s' may hold any bytes; if they encode other types, supply real inputs",
                       name);
    }
}
