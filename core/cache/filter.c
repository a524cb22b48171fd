#include "cache/filter.h"
#include "cache/entry.h"
#include "spec/spec.h"

static bool check_shape(const char *shape, ako_error *err)
{
    return g_regex_match_simple("^[^,=]+=[^,=]+(,[^,=]+=[^,=]+)*$", shape, 0, 0) ||
           fail(err, AKO_BAD_INPUT, "bad --shape '%s'; write it as in rows=16,hidden=4096", shape);
}

static bool serves_size(const json_t *entry, const char *axis, const char *text)
{
    const json_t *timed = json_object_get(entry_get(entry, "shape"), axis);
    const json_t *range = json_object_get(entry_get(entry, "serves.axes"), axis);
    if (!json_is_integer(timed))
        return g_strcmp0(json_string_value(timed), text) == 0;
    char *end;
    int64_t low = g_ascii_strtoll(text, &end, 10);
    int64_t high = g_str_has_prefix(end, "..") ? g_ascii_strtoll(end + 2, &end, 10) : low;
    return !*end && high >= json_integer_value(range ? json_array_get(range, 0) : timed) &&
           low <= json_integer_value(range ? json_array_get(range, 1) : timed);
}

static bool serves_shape(const json_t *entry, const char *shape)
{
    g_auto(GStrv) words = g_strsplit_set(shape, ",=", -1);
    for (char **word = words; *word; word += 2)
        if (!serves_size(entry, g_strstrip(word[0]), g_strstrip(word[1])))
            return false;
    return true;
}

static bool serves_any(const json_t *entry, char **shapes)
{
    for (; *shapes; shapes++)
        if (serves_shape(entry, *shapes))
            return true;
    return false;
}

static bool is_on(const json_t *entry, const char *device)
{
    if (g_str_equal(device, "cuda") || g_str_has_prefix(device, "cuda:"))
        return !entry_is_emulated(entry);
    return strcasestr(entry_text(entry, "key.device"), device) != NULL;
}

/* Adds each dtype's own name to the object `names`. */
static bool parse_dtypes(const char *text, json_t *names, ako_error *err)
{
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        enum dtype dtype;
        if (!dtype_parse(g_strstrip(*word), &dtype, err))
            return false;
        json_object_set_new(names, dtype_info(dtype)->name, json_true());
    }
    return true;
}

static bool has_op(const json_t *entries, const char *op)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (g_str_equal(entry_text(json_array_get(entries, i), "key.op"), op))
            return true;
    return false;
}

/* An op comes first, since one called "add" is also the start of some IDs. */
static bool find_op(const char *name, const json_t *entries, char **op, ako_error *err)
{
    if (has_op(entries, name)) {
        *op = g_strdup(name);
    } else if (g_file_test(name, G_FILE_TEST_IS_REGULAR)) {
        struct spec *spec = spec_load(name, NULL, err);
        if (!spec)
            return false;
        *op = g_strdup(spec->op);
        spec_free(spec);
    }
    return true;
}

static bool check_filter(const struct filter *filter, ako_error *err)
{
    for (char **shape = filter->shapes; shape && *shape; shape++)
        if (!check_shape(*shape, err))
            return false;
    if (filter->timing &&
        !g_strv_contains((const char *[]){"lone", "chained", NULL}, filter->timing))
        return fail(err, AKO_BAD_INPUT, "--timing is lone or chained, not '%s'", filter->timing);
    if ((filter->name && !*filter->name) || (filter->device && !*filter->device))
        return fail(err, AKO_BAD_INPUT, "an op, an ID or a device cannot be empty");
    return true;
}

json_t *filter_entries(const struct filter *filter, const json_t *entries, ako_error *err)
{
    json_auto_t *dtypes = json_object();
    g_autofree char *op = NULL;
    if (!check_filter(filter, err) || !parse_dtypes(filter->dtypes, dtypes, err) ||
        (filter->name && !find_op(filter->name, entries, &op, err)))
        return NULL;
    json_t *passed = json_array(), *entry;
    size_t i;
    json_array_foreach(entries, i, entry)
    {
        bool is_named =
            op ? g_str_equal(entry_text(entry, "key.op"), op)
               : !filter->name || g_str_has_prefix(entry_text(entry, "id"), filter->name);
        if (is_named &&
            (!filter->dtypes || json_object_get(dtypes, entry_text(entry, "key.dtype"))) &&
            (!filter->timing || g_str_equal(entry_text(entry, "key.timing"), filter->timing)) &&
            (!filter->device || is_on(entry, filter->device)) &&
            (!filter->shapes || serves_any(entry, filter->shapes)))
            json_array_append(passed, entry);
    }
    return passed;
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->name && !filter->dtypes && !filter->shapes && !filter->timing &&
           !filter->device;
}

void filter_clear(struct filter *filter)
{
    g_free(filter->name);
    g_free(filter->dtypes);
    g_strfreev(filter->shapes);
    g_free(filter->timing);
    g_free(filter->device);
}
