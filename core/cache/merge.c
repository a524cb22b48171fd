#include "cache/merge.h"
#include "cache/entry.h"
#include "cache/survey.h"

/* A path that leads nowhere from its own cache stays as it is: that cache is a copy, such as a CI
 * artifact, of one that stood where the merged one does. */
static void rebase_path(json_t *path, const struct cache *from, const struct cache *to)
{
    if (!json_is_string(path))
        return;
    g_autofree char *absolute = cache_absolute_path(from, json_string_value(path));
    g_autofree char *relative = cache_relative_path(to, absolute);
    if (g_file_test(absolute, G_FILE_TEST_EXISTS))
        json_string_set(path, relative);
}

static json_t *rebased(const json_t *entry, const struct cache *from, const struct cache *to)
{
    json_t *copy = json_deep_copy(entry), *files = entry_get(copy, "origin.variant_files");
    if (!g_str_equal(entry_text(copy, "origin.spec"), entry_text(copy, "key.op")))
        rebase_path(entry_get(copy, "origin.spec"), from, to);
    for (size_t i = 0; i < json_array_size(files); i++)
        rebase_path(json_array_get(files, i), from, to);
    return copy;
}

struct merge {
    const struct cache *cache, *base;
    survey *specs;
    json_t *chosen; /* by entry_key_text */
};

/* Lower is better. */
static int rank(const struct merge *merge, const json_t *entry)
{
    const json_t *before = merge->base ? cache_find(merge->base, entry_get(entry, "key")) : NULL;
    json_auto_t *original = before ? rebased(before, merge->base, merge->cache) : NULL;
    return 2 * (int)survey_standing(merge->specs, entry, NULL) + json_equal(entry, original);
}

static bool is_better(const struct merge *merge, const json_t *entry, const json_t *rival)
{
    static const char *const versions[] = {"origin.driver", "origin.compiler", "origin.ako"};
    int order = rank(merge, rival) - rank(merge, entry);
    for (size_t i = 0; !order && i < G_N_ELEMENTS(versions); i++)
        order = strverscmp(entry_text(entry, versions[i]), entry_text(rival, versions[i]));
    if (order)
        return order > 0;
    double gain_us = entry_time_us(entry_winner(rival)) - entry_time_us(entry_winner(entry));
    if (gain_us != 0)
        return gain_us > 0;
    g_autofree char *text = entry_format(entry), *rival_text = entry_format(rival);
    return strcmp(text, rival_text) < 0;
}

static void offer_entries(const struct merge *merge, const struct cache *source)
{
    for (size_t i = 0; i < json_array_size(cache_entries(source)); i++) {
        json_auto_t *entry =
            rebased(json_array_get(cache_entries(source), i), source, merge->cache);
        g_autofree char *key = entry_key_text(entry_get(entry, "key"));
        const json_t *rival = json_object_get(merge->chosen, key);
        if (!rival)
            rival = cache_find(merge->cache, entry_get(entry, "key"));
        if (!rival || is_better(merge, entry, rival))
            json_object_set(merge->chosen, key, entry);
    }
}

bool cache_merge(struct cache *cache, const char *const *paths, const struct cache *base,
                 size_t *changed, ako_error *err)
{
    g_autoptr(survey) specs = survey_new(cache);
    json_auto_t *chosen = json_object(), *entries = json_array();
    for (; *paths; paths++) {
        g_autoptr(cache_handle) source = cache_open_existing(*paths, err);
        if (!source)
            return false;
        offer_entries(&(struct merge){cache, base, specs, chosen}, source);
    }
    const char *key;
    json_t *entry;
    json_object_foreach(chosen, key, entry)
    {
        json_array_append(entries, entry);
    }
    *changed = json_array_size(entries);
    return cache_update(cache, entries, NULL, err);
}
