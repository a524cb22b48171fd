#include "cache/entry.h"

json_t *entry_get(const json_t *json, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        json = json_object_getn(json, path, (size_t)(dot - path));
    return json_object_get(json, path);
}

const char *entry_text(const json_t *json, const char *path)
{
    const char *text = json_string_value(entry_get(json, path));
    return text ? text : "";
}

double entry_number(const json_t *json, const char *path)
{
    return json_number_value(entry_get(json, path));
}

json_t *entry_list(json_t *lists, const char *name)
{
    if (!json_object_get(lists, name))
        json_object_set_new(lists, name, json_array());
    return json_object_get(lists, name);
}

json_t *entry_own(const json_t *entry)
{
    json_t *own = json_copy((json_t *)entry);
    json_object_update(own, entry_get(entry, "own"));
    return own;
}

const json_t *entry_winner(const json_t *entry)
{
    return json_array_get(entry_get(entry, "candidates"), 0);
}

const json_t *entry_runner_up(const json_t *entry)
{
    const json_t *second = json_array_get(entry_get(entry, "candidates"), 1);
    return entry_time_us(second) > 0 ? second : NULL;
}

const json_t *entry_reference(const json_t *entry)
{
    const json_t *candidates = entry_get(entry, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (g_str_equal(entry_text(json_array_get(candidates, i), "variant"), "reference"))
            return json_array_get(candidates, i);
    return NULL;
}

double entry_time_us(const json_t *candidate)
{
    bool passed = g_str_equal(entry_text(candidate, "verdict"), "ok");
    return passed ? MAX(entry_number(candidate, "time_us"), 0) : 0;
}

bool entry_is_rejected(const json_t *candidate)
{
    const char *verdict = entry_text(candidate, "verdict");
    return !g_str_equal(verdict, "ok") && !g_str_equal(verdict, "skipped");
}

bool entry_is_emulated(const json_t *entry)
{
    return json_is_true(entry_get(entry, "origin.emulated"));
}

double entry_gbps(const json_t *entry)
{
    double time_us = entry_time_us(entry_winner(entry));
    return time_us > 0 ? entry_number(entry, "bytes") / time_us / 1e3 : 0;
}

double entry_speedup(const json_t *entry, const json_t *candidate)
{
    double time_us = entry_time_us(entry_winner(entry));
    return time_us > 0 ? entry_time_us(candidate) / time_us : 0;
}

static int append_bytes(const char *bytes, size_t size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

static void append_line(GString *text, const json_t *json, size_t flags)
{
    json_dump_callback(json, append_bytes, text, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
}

char *entry_key_text(const json_t *key)
{
    GString *text = g_string_new(NULL);
    append_line(text, key, JSON_COMPACT | JSON_SORT_KEYS);
    return g_string_free(text, false);
}

char *entry_sort_text(const json_t *key)
{
    static const char *const order[] = {"device", "op", "dtype", "timing", "layout", "shape"};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        append_line(text, json_object_get(key, order[i]), JSON_COMPACT);
    append_line(text, key, JSON_COMPACT | JSON_SORT_KEYS);
    return g_string_free(text, false);
}

static int compare_texts(const void *left, const void *right)
{
    return strverscmp(entry_text(left, "text"), entry_text(right, "text"));
}

void entry_sort(json_t *entries)
{
    GList *pairs = NULL;
    for (size_t i = json_array_size(entries); i-- > 0;) {
        json_t *entry = json_array_get(entries, i);
        g_autofree char *text = entry_sort_text(entry_get(entry, "key"));
        pairs = g_list_prepend(pairs, json_pack("{s:s, s:O}", "text", text, "entry", entry));
    }
    json_array_clear(entries);
    for (pairs = g_list_sort(pairs, compare_texts); pairs;
         pairs = g_list_delete_link(pairs, pairs)) {
        json_array_append(entries, entry_get(pairs->data, "entry"));
        json_decref(pairs->data);
    }
}

/* A list of objects takes a line for each, and whatever holds one a line for each member. */
static bool takes_lines(json_t *json)
{
    const char *name;
    json_t *member;
    json_object_foreach(json, name, member)
    {
        if (takes_lines(member))
            return true;
    }
    return json_is_object(json_array_get(json, 0));
}

static void start_line(GString *text, bool is_first, int depth)
{
    g_string_append(text, is_first ? "\n" : ",\n");
    for (int i = 0; i < depth; i++)
        g_string_append(text, "  ");
}

static void append_lines(GString *text, json_t *json, int depth)
{
    g_string_append_c(text, json_is_array(json) ? '[' : '{');
    size_t count = 0;
    const char *name;
    json_t *member;
    json_object_foreach(json, name, member)
    {
        json_auto_t *quoted = json_string(name);
        start_line(text, count++ == 0, depth + 1);
        append_line(text, quoted, 0);
        g_string_append(text, ": ");
        if (takes_lines(member))
            append_lines(text, member, depth + 1);
        else
            append_line(text, member, 0);
    }
    json_array_foreach(json, count, member)
    {
        start_line(text, count == 0, depth + 1);
        append_line(text, member, 0);
    }
    start_line(text, true, depth);
    g_string_append_c(text, json_is_array(json) ? ']' : '}');
}

char *entry_format(const json_t *entry)
{
    GString *text = g_string_new("    ");
    append_lines(text, (json_t *)entry, 2);
    return g_string_free(text, false);
}
