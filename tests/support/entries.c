#include "tests/support/entries.h"
#include "cache/entry.h"

json_t *entries_set(json_t *json, const char *path, json_t *value)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *parent = dot ? g_strndup(path, (size_t)(dot - path)) : NULL;
    json_object_set_new(dot ? entry_get(json, parent) : json, dot ? dot + 1 : path, value);
    return json;
}

json_t *entries_make(const char *op, int rows, int hidden, double time_us)
{
    json_auto_t *fixture = json_load_file("tests/fixtures/cache_format_1.json", 0, NULL);
    json_t *entry = json_incref(json_array_get(entry_get(fixture, "entries"), 0));
    g_assert_nonnull(entry);
    json_object_del(entry, "id");
    entries_set(entry, "key.op", json_string(op));
    entries_set(entry, "origin.spec", json_string(op));
    entries_set(entry, "key.shape", json_pack("{s:i, s:i}", "rows", rows, "hidden", hidden));
    entries_set(entry, "shape", json_deep_copy(entry_get(entry, "key.shape")));
    entries_set(entry, "serves.axes.rows", json_pack("[ii]", rows / 2 + 1, rows));
    entries_set(entry, "bytes", json_integer(4LL * rows * hidden));
    for (size_t i = 0; i < 3; i++)
        entries_set(json_array_get(entry_get(entry, "candidates"), i), "time_us",
                    json_real(time_us * (double[]){1, 1.25, 4}[i]));
    return entry;
}

void entries_store(const char *path, json_t *entries)
{
    ako_error err;
    struct cache *cache = cache_open(path, &err);
    if (!cache || !cache_update(cache, entries, NULL, &err))
        g_error("%s", err.message);
    cache_free(cache);
    json_decref(entries);
}
