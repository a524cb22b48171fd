/* The table of winners, for a terminal and as Markdown. */
#include "report/report.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "report/words.h"
#include <sys/ioctl.h>
#include <unistd.h>

#define TITLE "Tuned kernels" /* as in page.html */

static const char legend[] =
    "of copy: share of the device's measured copy rate. speed-up: over the reference.\n"
    "error: the largest seen, and its share of the budget, which rounding can fill.\n";

int report_columns(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : INT_MAX;
}

json_t *report_groups(const json_t *entries)
{
    json_t *groups = json_object(), *entry;
    size_t i;
    json_array_foreach(entries, i, entry)
    {
        g_autofree char *name = words_group(entry);
        json_array_append(entry_list(groups, name), entry);
    }
    return groups;
}

table *report_winners(const json_t *entries)
{
    table *winners = table_new("shape|winner|>time|>GB/s|>of copy|>speed-up|>error");
    size_t i;
    json_t *entry;
    json_array_foreach(entries, i, entry)
    {
        const json_t *winner = entry_winner(entry);
        double gbps = entry_gbps(entry), copy_gbps = entry_number(entry, "copy_gbps");
        table_take(winners, words_shape(entry));
        table_take(winners, words_candidate(entry_get(entry, "winner")));
        table_take(winners, words_time(entry_time_us(winner)));
        table_take(winners, words_gbps(gbps));
        table_take(winners, copy_gbps > 0 ? words_percent(gbps / copy_gbps) : g_strdup("-"));
        table_take(winners, words_ratio(entry_speedup(entry, entry_reference(entry))));
        table_take(winners, words_error(winner));
    }
    return winners;
}

char *report_table(const json_t *entries)
{
    json_auto_t *groups = report_groups(entries);
    GString *out = g_string_new(NULL);
    const char *name;
    json_t *group;
    json_object_foreach(groups, name, group)
    {
        g_autoptr(table) winners = report_winners(group);
        text_append_plain(out, name);
        g_string_append_c(out, '\n');
        table_append_text(winners, out, report_columns());
        g_string_append_c(out, '\n');
    }
    return g_string_free(g_string_append(out, out->len ? legend : ""), false);
}

json_t *report_rejections(const json_t *entries)
{
    json_t *kinds = json_object(), *entry, *candidate;
    size_t i, j;
    json_array_foreach(entries, i, entry)
    {
        json_array_foreach(entry_get(entry, "candidates"), j, candidate)
        {
            if (!entry_is_rejected(candidate))
                continue;
            g_autofree char *name = g_strdup_printf("%s: %s", entry_text(candidate, "variant"),
                                                    entry_text(candidate, "verdict"));
            json_array_append_new(entry_list(kinds, name),
                                  json_pack("{s:O, s:O}", "entry", entry, "candidate", candidate));
        }
    }
    return kinds;
}

static void append_rejections(GString *out, const json_t *entries)
{
    json_auto_t *kinds = report_rejections(entries);
    const char *name;
    json_t *kind;
    json_object_foreach(kinds, name, kind)
    {
        const json_t *entry = entry_get(json_array_get(kind, 0), "entry");
        const json_t *first = entry_get(json_array_get(kind, 0), "candidate");
        g_autofree char *shape = words_shape(entry), *candidate = words_candidate(first);
        g_autofree char *reason = report_rejection(first);
        g_autofree char *line = g_strdup_printf(
            "Rejected %s, %zu in all. The first is %s at %s (ako explain %s):", name,
            json_array_size(kind), candidate, shape, entry_text(entry, "id"));
        g_string_append_c(out, '\n');
        text_append_markdown(out, line);
        g_string_append(out, "\n\n");
        text_append_code_block(out, reason);
    }
}

char *report_markdown(const json_t *entries)
{
    json_auto_t *groups = report_groups(entries);
    GString *out = g_string_new("# " TITLE "\n\n");
    g_string_append(out, json_object_size(groups) ? legend : "The cache is empty.\n");
    const char *name;
    json_t *group;
    json_object_foreach(groups, name, group)
    {
        g_autoptr(table) winners = report_winners(group);
        g_string_append(out, "\n## ");
        text_append_markdown(out, name);
        g_string_append(out, "\n\n");
        table_append_markdown(winners, out);
        append_rejections(out, group);
    }
    return g_string_free(out, false);
}

char *report_path(const struct cache *cache, const char *extension)
{
    const char *path = cache_path(cache);
    size_t length = strlen(path) - (g_str_has_suffix(path, ".json") ? strlen(".json") : 0);
    return g_strdup_printf("%.*s%s", (int)length, path, extension);
}

bool report_may_replace(const char *path, ako_error *err)
{
    g_autofree char *old = NULL;
    return !g_file_get_contents(path, &old, NULL, NULL) || !*old ||
           g_regex_match_simple("(# |<h1>)" TITLE, old, G_REGEX_RAW, 0) ||
           fail(err, AKO_BAD_INPUT,
                "%s is not a report and was left as it is; rename it or the cache", path);
}

char *report_write_markdown(const struct cache *cache, ako_error *err)
{
    g_autofree char *path = report_path(cache, ".md"),
                    *text = report_markdown(cache_entries(cache));
    return report_may_replace(path, err) && file_write(path, text, err) ? g_steal_pointer(&path)
                                                                        : NULL;
}
