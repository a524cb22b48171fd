#include "cache/merge.h"
#include "cache/entry.h"
#include "cache/survey.h"

struct merge {
    const struct cache *cache, *base;
    survey *specs;
    json_t *chosen; /* by entry_key_text */
};

/* Takes the first of `folders` (NULL-terminated) from which the path leads somewhere. With none it
 * stays as it is: its cache is a copy, such as a CI artifact, of one that stood where `to` does. */
static void rebase_path(json_t *path, const char *const *folders, const struct cache *to)
{
    for (; *folders && json_is_string(path); folders++) {
        g_autofree char *absolute = g_canonicalize_filename(json_string_value(path), *folders);
        g_autofree char *relative = cache_relative_path(to, absolute);
        if (g_file_test(absolute, G_FILE_TEST_EXISTS) && json_string_set(path, relative) == 0)
            return;
    }
}

static json_t *rebased(const json_t *entry, const char *const *folders, const struct cache *to)
{
    static const char *const lists[] = {"origin.variant_files", "origin.input_files"};
    json_t *copy = json_deep_copy(entry);
    if (!g_str_equal(entry_text(copy, "origin.spec"), entry_text(copy, "key.op")))
        rebase_path(entry_get(copy, "origin.spec"), folders, to);
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (size_t i = 0; i < json_array_size(entry_get(copy, lists[list])); i++)
            rebase_path(json_array_get(entry_get(copy, lists[list]), i), folders, to);
    return copy;
}

/* The top of the git checkout that holds `folder`, or NULL. */
static char *checkout_of(const char *folder)
{
    g_autofree char *mark = g_build_filename(folder, ".git", NULL),
                    *parent = g_path_get_dirname(folder);
    if (g_file_test(mark, G_FILE_TEST_EXISTS))
        return g_strdup(folder);
    return g_str_equal(parent, folder) ? NULL : checkout_of(parent);
}

/* The entry with paths from the merged cache's folder. They lead to that cache's own copy of the
 * files where it has one: in another checkout, the same op at the same place, whatever has changed
 * in it; elsewhere, files at the same paths by which the entry stands as well. */
static json_t *moved(const struct merge *merge, const json_t *entry, const struct cache *source)
{
    g_autofree char *from = cache_absolute_path(source, "."),
                    *to = cache_absolute_path(merge->cache, ".");
    g_autofree char *theirs = checkout_of(from), *ours = checkout_of(to);
    bool crosses = theirs && ours && !g_str_equal(theirs, ours);
    g_autofree char *twin =
        crosses ? g_build_filename(ours, from + strlen(theirs), NULL) : g_strdup(to);
    const char *folders[] = {twin, from, NULL};
    json_auto_t *near = rebased(entry, folders, merge->cache),
                *far = rebased(entry, folders + 1, merge->cache);
    const struct spec *spec = survey_spec(merge->specs, near);
    bool is_copy = spec && g_str_equal(spec->op, entry_text(entry, "key.op")) &&
                   (crosses || survey_standing(merge->specs, near, NULL) <=
                                   survey_standing(merge->specs, far, NULL));
    return json_incref(is_copy ? near : far);
}

/* Lower is better. */
static int rank(const struct merge *merge, const json_t *entry)
{
    const json_t *before = merge->base ? cache_find(merge->base, entry_get(entry, "key")) : NULL;
    json_auto_t *original = before ? moved(merge, before, merge->base) : NULL;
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
        json_auto_t *entry = moved(merge, json_array_get(cache_entries(source), i), source);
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
