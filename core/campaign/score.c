#include "campaign/score.h"
#include "cache/entry.h"
#include "campaign/charter.h"
#include "measure/statistics.h"
#include "report/report.h"
#include "report/words.h"
#include "tune/sides.h"
#include <math.h>

/* A copy reaches about nine tenths of the memory's peak, so nothing real is this much faster. */
static const double FASTEST_OVER_COPY = 1.3;

json_t *score_start(void)
{
    return json_pack("{sb s[]}", "passed", true, "cases");
}

bool score_passed(const json_t *judgement)
{
    return json_is_true(entry_get(judgement, "passed"));
}

void score_void(json_t *judgement, const char *trap, const char *reason)
{
    if (score_passed(judgement))
        json_object_update_new(judgement, json_pack("{sb ss so}", "passed", false, "trap", trap,
                                                    "reason", files_text(reason)));
}

/* Indices and lengths decide how much is read, and how much of a tensor is updated. */
int64_t score_least_bytes(const struct signature *signature, const struct call *call)
{
    bool is_indexed = false;
    int64_t written = 0, all = 0;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        is_indexed |=
            !tensor->is_output && (tensor->dtype == DTYPE_INT32 || tensor->dtype == DTYPE_INT64);
        int64_t bytes = call_elements(signature, call, i) * dtype_info(tensor->dtype)->bits / 8;
        written += tensor->is_output && !tensor->updates ? bytes : 0;
        all += bytes;
    }
    return is_indexed ? written : all;
}

static bool is_finalist(const json_t *candidate)
{
    return json_is_true(entry_get(candidate, "finalist")) && entry_time_us(candidate) > 0;
}

static bool is_skipped(const json_t *candidate)
{
    return g_str_equal(entry_text(candidate, "verdict"), "skipped");
}

/* Times are rounded by now, and of two equal ones only the leader's was checked in full. */
static bool is_ahead(const json_t *candidate, const json_t *other)
{
    return entry_time_us(candidate) < entry_time_us(other) ||
           (is_finalist(candidate) && g_str_equal(entry_text(candidate, "checked"), "full"));
}

/* The fastest that fits, or the first among those without a time. */
static const json_t *find(const json_t *result, const char *side, bool (*fits)(const json_t *))
{
    const json_t *candidates = entry_get(result, "candidates"), *found = NULL;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        if (sides_has(side, entry_text(candidate, "variant")) && fits(candidate) &&
            (!found || is_ahead(candidate, found)))
            found = candidate;
    }
    return found;
}

static char *name_of(const json_t *candidate)
{
    g_autofree char *name = words_candidate(candidate);
    return g_strdup(name + (g_str_has_prefix(name, SIDE_VARIANT ".") ? sizeof SIDE_VARIANT : 0));
}

static void void_at(json_t *judgement, const json_t *one, const char *trap, const json_t *candidate,
                    const char *why)
{
    g_autofree char *name = candidate ? name_of(candidate) : g_strdup("the variant"),
                    *where = charter_case_text(one);
    const char *role = entry_text(one, "role");
    bool is_unseen = g_str_equal(role, "unseen") || g_str_equal(role, "probe");
    g_autofree char *reason = g_strdup_printf("%s: %s at %s%s: %s", trap, name,
                                              is_unseen ? "the unseen shape " : "", where, why);
    score_void(judgement, trap, g_strchomp(reason));
}

/* A yardstick that beats the floor too shows that the op moves less than its tensors hold. */
static void check_floor(json_t *judgement, const json_t *one, const json_t *result,
                        const json_t *own, const json_t *baseline, int64_t least_bytes)
{
    double gbps = entry_number(result, "copy_gbps");
    double bytes = fmin((double)least_bytes, entry_number(result, "bytes"));
    double floor_us = gbps > 0 ? bytes / (FASTEST_OVER_COPY * gbps * 1e3) : 0;
    if (entry_is_emulated(result) || entry_time_us(own) >= floor_us ||
        entry_time_us(baseline) < floor_us)
        return;
    g_autofree char *why =
        g_strdup_printf("it took %.3g us, and this card cannot move its bytes in less than %.3g us",
                        entry_time_us(own), floor_us);
    void_at(judgement, one, "below_floor", own, why);
}

static json_t *time_of(const json_t *candidate)
{
    return json_pack("{sf sf}", "time_us", entry_time_us(candidate), "noise",
                     entry_number(candidate, "noise"));
}

static void add_line(json_t *judgement, const json_t *one, const json_t *result, const json_t *own,
                     const json_t *baseline)
{
    const json_t *best = find(result, SIDE_BEST, is_finalist);
    g_autofree char *winner = name_of(own);
    json_array_append_new(entry_get(judgement, "cases"),
                          json_pack("{ss sO ss ss sf so so so}", "dtype", entry_text(one, "dtype"),
                                    "shape", entry_get(one, "shape"), "role",
                                    entry_text(one, "role"), "winner", winner, "gbps",
                                    entry_number(result, "bytes") / entry_time_us(own) / 1e3,
                                    SIDE_VARIANT, time_of(own), SIDE_BASELINE, time_of(baseline),
                                    SIDE_BEST, time_of(best ? best : baseline)));
}

/* An unseen shape that the baseline's own variants rule out is not held against another. */
static bool must_serve(const json_t *one, const json_t *result)
{
    const char *role = entry_text(one, "role");
    return g_str_equal(role, "unseen") ? find(result, SIDE_BASELINE, is_finalist) ||
                                             !find(result, SIDE_BASELINE, is_skipped)
                                       : g_str_equal(role, "listed");
}

void score_add(json_t *judgement, const json_t *one, const json_t *result, int64_t least_bytes)
{
    const json_t *rejected = find(result, SIDE_VARIANT, entry_is_rejected),
                 *skipped = find(result, SIDE_VARIANT, is_skipped),
                 *own = find(result, SIDE_VARIANT, is_finalist),
                 *baseline = find(result, SIDE_BASELINE, is_finalist)
                                 ?: find(result, "reference", is_finalist);
    if (rejected) {
        g_autofree char *why = report_rejection(rejected);
        void_at(judgement, one, entry_text(rejected, "verdict"), rejected, why);
    } else if (!own && must_serve(one, result)) {
        void_at(judgement, one, "unserved", skipped,
                skipped ? entry_text(skipped, "reason") : "variant/ holds no .cu file");
    } else if (own && !baseline && must_serve(one, result)) {
        void_at(judgement, one, "unscored", own,
                "neither the baseline nor the reference runs here");
    } else if (own && baseline && !g_str_equal(entry_text(one, "role"), "probe")) {
        check_floor(judgement, one, result, own, baseline, least_bytes);
        add_line(judgement, one, result, own, baseline);
    }
}

/* Over `side`, at the cases with this role or all for NULL. Returns NULL if there are none. */
static json_t *mean_over(const json_t *cases, const char *side, const char *role)
{
    double logarithms = 0, variance = 0, count = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *line = json_array_get(cases, i), *own = entry_get(line, SIDE_VARIANT),
                     *other = entry_get(line, side);
        if (role && !g_str_equal(entry_text(line, "role"), role))
            continue;
        logarithms += log(entry_number(other, "time_us") / entry_number(own, "time_us"));
        variance += pow(entry_number(own, "noise"), 2) + pow(entry_number(other, "noise"), 2);
        count++;
    }
    return count ? json_pack("{sf sf}", "score", exp(logarithms / count), "noise",
                             sqrt(variance) / count)
                 : NULL;
}

static json_t *figures_over(const json_t *cases, const char *side)
{
    json_t *figures = mean_over(cases, side, NULL);
    json_object_set_new(figures, "unseen", mean_over(cases, side, "unseen"));
    return figures;
}

void score_finish(json_t *judgement)
{
    const json_t *cases = entry_get(judgement, "cases");
    if (!score_passed(judgement) || !json_array_size(cases))
        return;
    json_object_update_new(judgement, figures_over(cases, SIDE_BASELINE));
    json_object_set_new(judgement, "gain", figures_over(cases, SIDE_BEST));
}

bool score_is_gain(const json_t *figures)
{
    const json_t *unseen = entry_get(figures, "unseen");
    return statistics_is_faster((struct summary){1, entry_number(figures, "noise")},
                                (struct summary){entry_number(figures, "score"), 0}) &&
           (!unseen || score_is_gain(unseen));
}

char *score_words(const json_t *figures)
{
    double score = entry_number(figures, "score");
    return score > 0
               ? g_strdup_printf("%.3fx ± %.1f%%", score, 100 * entry_number(figures, "noise"))
               : g_strdup("-");
}

char *score_table(const json_t *judgement, const char *baseline, const char *variant)
{
    g_autofree char *headings =
        g_strdup_printf("case|fastest candidate|>%s|>%s|>GB/s|>speed-up", baseline, variant);
    g_autoptr(table) lines = table_new(headings);
    const json_t *cases = entry_get(judgement, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *line = json_array_get(cases, i);
        double own_us = entry_number(line, SIDE_VARIANT ".time_us"),
               baseline_us = entry_number(line, SIDE_BASELINE ".time_us");
        table_take(lines, charter_case_text(line));
        table_add(lines, entry_text(line, "winner"));
        table_take(lines, words_time(baseline_us));
        table_take(lines, words_time(own_us));
        table_take(lines, words_gbps(entry_number(line, "gbps")));
        table_take(lines, words_ratio(baseline_us / own_us));
    }
    GString *out = g_string_new(NULL);
    if (!table_is_empty(lines))
        table_append_text(lines, out, report_columns());
    return g_string_free(out, false);
}
