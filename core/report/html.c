/* The HTML report: an overview, then a section for each op, dtype, timing and device. */
#include "cache/entry.h"
#include "report/forcing.h"
#include "report/markup.h"
#include "report/plot.h"
#include "report/report.h"
#include "report/words.h"
#include <math.h>

enum { OPEN_GROUPS = 3, FIRST_COSTS = 8, EXAMPLES = 20 };

static void append_overview_row(GString *out, int number, const char *name, const json_t *entries)
{
    double logarithms = 0, error = 0;
    int timed = 0, rejected = 0;
    size_t i, j;
    json_t *entry, *candidate;
    json_array_foreach(entries, i, entry)
    {
        double speedup = entry_speedup(entry, entry_reference(entry));
        timed += speedup > 0;
        logarithms += speedup > 0 ? log(speedup) : 0;
        error = fmax(error, entry_number(entry_winner(entry), "error_share"));
        json_array_foreach(entry_get(entry, "candidates"), j, candidate)
        {
            rejected += entry_is_rejected(candidate);
        }
    }
    g_autofree char *mean = words_ratio(timed ? exp(logarithms / timed) : 0);
    g_autofree char *share = words_percent(error);
    markup_add(out, "overview-row", "isissi", number, name, (int)json_array_size(entries), mean,
               share, rejected);
}

static void append_costs(GString *out, const struct forcing *costs, unsigned count, size_t shapes,
                         const json_t *colours)
{
    double most = 1.1;
    for (unsigned i = 0; i < count; i++)
        most = fmax(most, costs[i].worst);
    g_autofree char *end = words_ratio(most);
    markup_add(out, "forcing", "s", end);
    for (const struct forcing *cost = costs; cost < costs + count; cost++) {
        g_autofree char *name = words_candidate(cost->candidate);
        g_autofree char *timed = g_strdup_printf("%d of %zu", cost->shapes, shapes);
        g_autofree char *median = words_ratio(cost->median), *worst = words_ratio(cost->worst);
        g_autofree char *mean = words_ratio(cost->geometric_mean);
        markup_add(out, "forcing-row", "ssisssiff", name, timed, cost->wins, median, mean, worst,
                   plot_colour(colours, cost->candidate),
                   5 + 160 * fmax(log(cost->geometric_mean), 0) / log(most),
                   5 + 160 * fmax(log(cost->worst), 0) / log(most));
    }
    markup_add(out, "table-end", "");
}

static void append_forcing(GString *out, const json_t *entries, const json_t *colours)
{
    g_autoptr(GArray) costs = forcing_costs(entries);
    const struct forcing *all = (struct forcing *)(void *)costs->data;
    if (!costs->len)
        return;
    markup_add(out, "section", "ss", "The cost of one candidate for all shapes",
               "Its measured time over the winner's, at the shapes where it passed and was timed. "
               "The dot is the geometric mean, and the line ends at the worst.");
    append_costs(out, all, MIN(costs->len, FIRST_COSTS), json_array_size(entries), colours);
    if (costs->len <= FIRST_COSTS)
        return;
    g_autofree char *title = g_strdup_printf("The other %u", costs->len - FIRST_COSTS);
    markup_add(out, "details", "ss", title, "");
    append_costs(out, all + FIRST_COSTS, costs->len - FIRST_COSTS, json_array_size(entries),
                 colours);
    markup_add(out, "details-end", "");
}

static void append_rejection_kind(GString *out, const char *name, const json_t *rejections)
{
    const char *first = entry_text(json_array_get(rejections, 0), "candidate.reason");
    g_autofree char *title = g_strdup_printf("%s (%zu). %.*s", name, json_array_size(rejections),
                                             (int)strcspn(first, "\n"), first);
    markup_add(out, "details", "ss", title, "rejected");
    for (size_t i = 0; i < MIN(json_array_size(rejections), EXAMPLES); i++) {
        const json_t *entry = entry_get(json_array_get(rejections, i), "entry");
        const json_t *candidate = entry_get(json_array_get(rejections, i), "candidate");
        g_autofree char *who = words_candidate(candidate), *shape = words_shape(entry);
        g_autofree char *why = report_rejection(candidate);
        markup_add(out, "rejection", "ssss", who, shape, entry_text(entry, "id"), why);
    }
    if (json_array_size(rejections) > EXAMPLES)
        markup_add(out, "note", "s", "'ako explain' shows the rest.");
    markup_add(out, "details-end", "");
}

static void append_rejections(GString *out, const json_t *entries)
{
    json_auto_t *kinds = report_rejections(entries);
    markup_add(out, "section", "ss", "Rejections",
               json_object_size(kinds) ? "By variant and verdict." : "No candidate was rejected.");
    const char *name;
    json_t *rejections;
    json_object_foreach(kinds, name, rejections)
    {
        append_rejection_kind(out, name, rejections);
    }
}

static void append_group(GString *out, const json_t *entries)
{
    json_auto_t *colours = plot_colours(entries);
    markup_add(out, "section", "ss", "The winner at each shape", "");
    const char *variant;
    json_t *colour;
    json_object_foreach(colours, variant, colour)
    {
        markup_add(out, "key", "is", (int)json_integer_value(colour), variant);
    }
    plot_winners(out, entries, colours);
    g_autoptr(table) winners = report_winners(entries);
    markup_add(out, "details", "ss", "As a table", "");
    table_append_html(winners, out);
    markup_add(out, "details-end", "");
    plot_figures(out, entries, colours);
    append_forcing(out, entries, colours);
    append_rejections(out, entries);
}

char *report_html(const json_t *entries)
{
    json_auto_t *groups = report_groups(entries);
    GString *out = g_string_new(NULL);
    g_autoptr(GString) sections = g_string_new(NULL);
    markup_add(out, "page", "");
    markup_add(out, "decisions", "i", (int)json_array_size(entries));
    markup_add(out, "overview", "");
    int number = 0;
    const char *name;
    json_t *group;
    json_object_foreach(groups, name, group)
    {
        append_overview_row(out, ++number, name, group);
        markup_add(sections, "group", "iss", number, name, number <= OPEN_GROUPS ? "open" : "");
        append_group(sections, group);
        markup_add(sections, "details-end", "");
    }
    markup_add(out, "table-end", "");
    return g_string_free(g_string_append(out, sections->str), false);
}
