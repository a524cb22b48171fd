#include "report/plot.h"
#include "cache/entry.h"
#include "report/markup.h"
#include "report/words.h"
#include <math.h>

enum { GREY = 8 }; /* page.html has this many hues before it */
static const double width = 520, height = 220, left = 50, right = 498, top = 20, bottom = 196;

json_t *plot_colours(const json_t *entries)
{
    json_t *colours = json_object();
    int next = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *variant = entry_text(json_array_get(entries, i), "winner.variant");
        bool is_grey = next == GREY || g_str_equal(variant, "reference");
        if (!json_object_get(colours, variant))
            json_object_set_new(colours, variant, json_integer(is_grey ? GREY : next++));
    }
    return colours;
}

int plot_colour(const json_t *colours, const json_t *candidate)
{
    const json_t *colour = json_object_get(colours, entry_text(candidate, "variant"));
    return colour ? (int)json_integer_value(colour) : GREY;
}

char *plot_tooltip(const json_t *entry)
{
    g_autofree char *shape = words_shape(entry), *winner = words_candidate(entry_winner(entry));
    g_autofree char *time = words_time(entry_time_us(entry_winner(entry)));
    return g_strdup_printf("%s\n%s\n%s", shape, winner, time);
}

/* A figure that an entry lacks is NaN. */
static double positive(double value)
{
    return value > 0 ? value : NAN;
}

static double bandwidth(const json_t *entry)
{
    return positive(entry_gbps(entry));
}

static double over_reference(const json_t *entry)
{
    return positive(entry_speedup(entry, entry_reference(entry)));
}

static double over_runner_up(const json_t *entry)
{
    return positive(entry_speedup(entry, entry_runner_up(entry)));
}

static double error_percent(const json_t *entry)
{
    const json_t *share = entry_get(entry_winner(entry), "error_share");
    return share ? 100 * json_number_value(share) : NAN;
}

static double size(const json_t *entry)
{
    return positive(entry_number(entry, "bytes"));
}

struct figure {
    const char *title, *caption, *unit;
    double (*value)(const json_t *entry);
    double floor, ceiling; /* the axis spans these at least */
    double limit;          /* where the dashed line is */
    const char *limit_name;
};

/* From `low` to `high` in `steps`, which are powers of two if it is logarithmic. */
struct scale {
    double low, high;
    int steps;
    bool is_logarithmic;
};

static double scale_share(const struct scale *scale, double value)
{
    return ((scale->is_logarithmic ? log2(value) : value) - scale->low) /
           (scale->high - scale->low);
}

static double scale_tick(const struct scale *scale, int step)
{
    double place = scale->low + (scale->high - scale->low) * step / scale->steps;
    return scale->is_logarithmic ? exp2(place) : place;
}

static struct scale scale_around(double low, double high, bool is_logarithmic)
{
    double step;
    if (is_logarithmic) {
        low = floor(log2(low));
        high = fmax(log2(high), low + 1);
        step = ceil((high - low) / 6);
    } else {
        high = high > low ? high : low + 0.1;
        step = pow(10, floor(log10((high - low) / 6)));
        double stretch = (high - low) / 6 / step;
        step *= stretch <= 1 ? 1 : stretch <= 2 ? 2 : stretch <= 5 ? 5 : 10;
        low = step * floor(low / step + 1e-9);
    }
    double steps = fmin(fmax(ceil((high - low) / step - 1e-9), 1), 10);
    return (struct scale){low, low + steps * step, (int)steps, is_logarithmic};
}

static void widen(const json_t *entries, double (*value)(const json_t *), double *low, double *high)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        *low = fmin(*low, value(json_array_get(entries, i)));
        *high = fmax(*high, value(json_array_get(entries, i)));
    }
}

static double place_x(const struct scale *scale, double value)
{
    return left + (right - left) * scale_share(scale, value);
}

static double place_y(const struct scale *scale, double value)
{
    return bottom - (bottom - top) * scale_share(scale, value);
}

static void draw_levels(GString *out, const struct scale *up, const char *unit)
{
    for (int i = 0; i <= up->steps; i++) {
        double y = place_y(up, scale_tick(up, i));
        g_autofree char *label = g_strdup_printf("%g%s", scale_tick(up, i), unit);
        markup_add(out, "line", "sffff", "grid", left, y, right, y);
        markup_add(out, "label", "ssffs", "", "end", left - 7, y + 4, label);
    }
}

static void draw_axes(GString *out, const struct figure *figure, const struct scale *across,
                      const struct scale *up)
{
    for (int i = 0; i <= across->steps; i++) {
        double bytes = scale_tick(across, i), x = place_x(across, bytes);
        g_autofree char *text =
            g_format_size_full((guint64)fmin(bytes, 0x1p63), G_FORMAT_SIZE_IEC_UNITS);
        g_autoptr(GString) label = g_string_new(text);
        g_string_replace(label, ".0", "", 1);
        markup_add(out, "line", "sffff", "grid", x, top, x, bottom);
        markup_add(out, "label", "ssffs", "", "middle", x, bottom + 17, label->str);
    }
    draw_levels(out, up, figure->unit);
    if (figure->limit > 0) {
        double y = place_y(up, figure->limit);
        markup_add(out, "line", "sffff", "limit", left, y, right, y);
        markup_add(out, "label", "ssffs", "strong", "start", left + 4, y - 7, figure->limit_name);
    }
}

static void draw_figure(GString *out, const struct figure *figure, const json_t *entries,
                        const json_t *colours)
{
    double smallest = NAN, largest = NAN, low = figure->floor, high = figure->ceiling;
    widen(entries, size, &smallest, &largest);
    widen(entries, figure->value, &low, &high);
    struct scale across = scale_around(fmax(smallest, 1), fmax(largest, 1), true);
    struct scale up = scale_around(low, high, low > 0 && high / low > 6);
    markup_add(out, "plot", "ssff", figure->title, figure->caption, width, height);
    draw_axes(out, figure, &across, &up);
    size_t i;
    json_t *entry;
    json_array_foreach(entries, i, entry)
    {
        double value = figure->value(entry);
        if (isnan(value + size(entry)))
            continue;
        g_autofree char *about = plot_tooltip(entry);
        g_autofree char *tooltip =
            g_strdup_printf("%s\n%s: %.4g%s", about, figure->title, value, figure->unit);
        markup_add(out, "dot", "ifffs", plot_colour(colours, entry_get(entry, "winner")),
                   place_x(&across, size(entry)), place_y(&up, value),
                   json_array_size(entries) > 150 ? 2.2 : 4.0, tooltip);
    }
    markup_add(out, "plot-end", "");
}

void plot_figures(GString *out, const json_t *entries, const json_t *colours)
{
    double copy_gbps = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        copy_gbps = fmax(copy_gbps, entry_number(json_array_get(entries, i), "copy_gbps"));
    g_autofree char *rate = words_gbps(copy_gbps);
    g_autofree char *copy = g_strdup_printf("measured copy rate, %s GB/s", rate);
    const struct figure figures[] = {
        {"Bandwidth", "GB/s, against the bytes that one call reads and writes.", "", bandwidth, 0,
         copy_gbps, copy_gbps, copy},
        {"Speed-up over the reference", "The reference is the spec's maths, unfused.", "x",
         over_reference, 1, 2, 1, ""},
        {"Speed-up over the runner-up", "Near 1x, another candidate is as good.", "x",
         over_runner_up, 1, 1.05, 1, ""},
        {"Error against budget",
         "The winner's worst element. Correct rounding alone can fill a budget.", "%",
         error_percent, 0, 101, 100, "budget"},
    };
    markup_add(out, "plots", "");
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        draw_figure(out, &figures[i], entries, colours);
    markup_add(out, "plots-end", "");
}

static double round_score(const json_t *round)
{
    return positive(entry_number(round, "score"));
}

static void draw_round(GString *out, const json_t *round, double x, const struct scale *up)
{
    enum { KEPT = 0, BEST = 2, VOID = 6 }; /* hues */
    const char *outcome = entry_text(round, "outcome");
    double score = round_score(round), spread = 1 + entry_number(round, "noise");
    g_autofree char *ratio = words_ratio(score);
    g_autofree char *tooltip =
        g_strdup_printf("round %.0f: %s, %s\n%s", entry_number(round, "round"), outcome, ratio,
                        entry_text(round, "reason"));
    if (isnan(score)) {
        markup_add(out, "dot", "ifffs", VOID, x, bottom, 4.0, tooltip);
        return;
    }
    markup_add(out, "line", "sffff", "span", x, place_y(up, score / spread), x,
               place_y(up, score * spread));
    markup_add(out, "dot", "ifffs", g_str_equal(outcome, "kept") ? KEPT : BEST, x,
               place_y(up, score), 4.0, tooltip);
}

void plot_campaign(GString *out, const json_t *campaign)
{
    const json_t *rounds = entry_get(campaign, "rounds");
    size_t count = json_array_size(rounds);
    double low = 0.9, high = 1.1, step = (right - left) / (double)MAX(count, 1), level = 1;
    widen(rounds, round_score, &low, &high);
    struct scale up = scale_around(low, high, high / low > 6);
    markup_add(out, "plots", "");
    markup_add(
        out, "plot", "ssff", "Score by round",
        "Over the baseline. The line follows the best; rounds with no score lie on the axis.",
        width, height);
    draw_levels(out, &up, "x");
    for (size_t i = 0; i < count; i++) {
        const json_t *round = json_array_get(rounds, i);
        double x = left + step * ((double)i + 0.5), before = place_y(&up, level);
        if (g_str_equal(entry_text(round, "outcome"), "best") && round_score(round) > 0)
            level = round_score(round);
        double after = place_y(&up, level);
        markup_add(out, "line", "sffff", "limit", x, before, x, after);
        markup_add(out, "line", "sffff", "limit", x, after, fmin(x + step, right), after);
        draw_round(out, round, x, &up);
        g_autofree char *label = g_strdup_printf("%.0f", entry_number(round, "round"));
        if (i % (count / 16 + 1) == 0)
            markup_add(out, "label", "ssffs", "", "middle", x, bottom + 17, label);
    }
    markup_add(out, "plot-end", "");
    markup_add(out, "plots-end", "");
}
