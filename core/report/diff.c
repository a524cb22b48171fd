#include "report/diff.h"
#include "cache/entry.h"
#include "measure/statistics.h"
#include "report/words.h"

/* Five tables of this many rows stay below GitHub's limit on a pull request's text. */
enum { MAX_ROWS = 50 };

static json_t *compare(const json_t *old, const json_t *new)
{
    double old_us = entry_time_us(entry_winner(old)), new_us = entry_time_us(entry_winner(new));
    double noise = statistics_margin(entry_number(entry_winner(old), "noise"),
                                     entry_number(entry_winner(new), "noise"));
    double ratio = old_us > 0 && new_us > 0 ? new_us / old_us : 1;
    const char *change = ratio > 1 + noise ? "slower" : "same";
    return json_pack("{s:s, s:O, s:O, s:f, s:f}", "change",
                     1 / ratio > 1 + noise ? "faster" : change, "old", old, "new", new, "ratio",
                     ratio, "noise", noise);
}

static char *key_without_meaning(const json_t *entry)
{
    json_auto_t *key = json_copy(entry_get(entry, "key"));
    json_object_del(key, "meaning");
    return entry_key_text(key);
}

json_t *diff_caches(const struct cache *old, const struct cache *new)
{
    json_auto_t *gone = json_object();
    json_t *changes = json_array(), *entry, *list;
    size_t i;
    json_array_foreach(cache_entries(old), i, entry)
    {
        g_autofree char *key = key_without_meaning(entry);
        if (!cache_find(new, entry_get(entry, "key")))
            json_array_append(entry_list(gone, key), entry);
    }
    json_array_foreach(cache_entries(new), i, entry)
    {
        g_autofree char *key = key_without_meaning(entry);
        const json_t *same = cache_find(old, entry_get(entry, "key"));
        const json_t *former = same ? same : json_array_get(json_object_get(gone, key), 0);
        json_array_append_new(changes,
                              former ? compare(former, entry)
                                     : json_pack("{s:s, s:O}", "change", "added", "new", entry));
        if (!same)
            json_array_remove(json_object_get(gone, key), 0);
    }
    const char *key;
    json_object_foreach(gone, key, list)
    {
        json_array_foreach(list, i, entry)
        {
            json_array_append_new(changes,
                                  json_pack("{s:s, s:O}", "change", "removed", "old", entry));
        }
    }
    return changes;
}

size_t diff_count(const json_t *changes, const char *change)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(changes); i++)
        count += g_str_equal(entry_text(json_array_get(changes, i), "change"), change);
    return count;
}

static void add_row(table *rows, const json_t *change)
{
    const json_t *old = entry_get(change, "old"), *new = entry_get(change, "new");
    g_autofree char *before = words_candidate(entry_get(old ? old : new, "winner"));
    g_autofree char *after = words_candidate(entry_get(new ? new : old, "winner"));
    table_take(rows, words_group(new ? new : old));
    table_take(rows, words_shape(new ? new : old));
    table_take(rows, g_strjoin(" → ", before, g_str_equal(before, after) ? NULL : after, NULL));
    table_take(rows, words_time(entry_time_us(entry_winner(old))));
    table_take(rows, words_time(entry_time_us(entry_winner(new))));
    table_take(rows, old && new ? g_strdup_printf("%+.1f%% (noise %.1f%%)",
                                                  100 * (entry_number(change, "ratio") - 1),
                                                  100 * entry_number(change, "noise"))
                                : g_strdup("-"));
}

static int largest_first(const void *left, const void *right)
{
    double a = entry_number(left, "ratio"), b = entry_number(right, "ratio");
    return a == b ? 0 : (MAX(a, 1 / a) < MAX(b, 1 / b)) * 2 - 1;
}

static void append_section(GString *out, const json_t *changes, const char *kind, const char *title)
{
    g_autoptr(GList) listed = NULL;
    for (size_t i = json_array_size(changes); i-- > 0;) {
        json_t *change = json_array_get(changes, i);
        if (g_str_equal(entry_text(change, "change"), kind) &&
            !json_equal(entry_get(change, "old"), entry_get(change, "new")))
            listed = g_list_prepend(listed, change);
    }
    if (!listed)
        return;
    listed = g_list_sort(listed, largest_first);
    g_autoptr(table) rows = table_new("op|shape|winner|>old|>new|>change");
    GList *link = listed;
    for (int i = 0; link && i < MAX_ROWS; i++, link = link->next)
        add_row(rows, link->data);
    g_string_append_printf(out, "\n### %s\n\n", title);
    table_append_markdown(rows, out);
    if (link)
        g_string_append_printf(out, "\nAnd %u more, which `--json` lists.\n", g_list_length(link));
}

char *diff_markdown(const json_t *changes)
{
    static const char *const sections[][2] = {{"slower", "Slower"},
                                              {"faster", "Faster"},
                                              {"same", "Retuned, the same within the noise"},
                                              {"added", "Added"},
                                              {"removed", "Removed"}};
    GString *out = g_string_new("## Kernel cache:");
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        g_string_append_printf(out, " %zu %s%c", diff_count(changes, sections[i][0]),
                               sections[i][0], i + 1 < G_N_ELEMENTS(sections) ? ',' : '\n');
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        append_section(out, changes, sections[i][0], sections[i][1]);
    return g_string_free(out, false);
}
