/* The choice: screen and time all, time the fastest again side by side, and validate the winner. */
#include "measure/statistics.h"
#include "tune/sides.h"

enum {
    HEAT_ROUNDS = 3,
    FINAL_ROUNDS = 9,
    MAX_FINALISTS = 6,
    RETAKES = 3,
    QUIET_WAIT_US = 15 * 1000 * 1000,
    QUIET_POLL_US = 20 * 1000,
};
static const double FINALIST_RATIO = 1.04, LIKELY_RATIO = 1.02;
/* What is left of a budget is for the final and the winner's validation. */
static const double SEARCH_SHARE = 0.9;

static void report_progress(const struct contest *contest, guint done, double share)
{
    const struct tune_options *options = contest->tuner->options;
    if (options->progress)
        options->progress(options->listener, (int)done, share);
}

/* Sets *disturbance, which the caller g_frees, to why times would be wrong now, or to NULL. */
static bool watch(struct contest *contest, char **disturbance)
{
    *disturbance = NULL;
    if (tuner_device(contest->tuner)->emulated)
        return true;
    struct mishap mishap;
    json_auto_t *answer =
        link_ask(contest->tuner->link, json_pack("{ss}", "do", "watch"), &mishap, contest->err);
    *disturbance = g_strdup(json_string_value(json_object_get(answer, "disturbance")));
    return answer != NULL;
}

static bool fail_disturbed(struct contest *contest, const char *disturbance)
{
    return fail(contest->err, AKO_UNAVAILABLE,
                "%s, so times would be wrong and no decision was stored. "
                "Tune again when it is free, or pick another card with --device cuda:N",
                disturbance);
}

/* After a disturbance, one quiet moment is not enough. */
static bool wait_for_quiet(struct contest *contest)
{
    int64_t deadline_us = g_get_monotonic_time() + QUIET_WAIT_US;
    for (int needed = 1; needed > 0; needed--) {
        g_autofree char *disturbance = NULL;
        if (!watch(contest, &disturbance))
            return false;
        if (!disturbance)
            continue;
        if (g_get_monotonic_time() > deadline_us)
            return fail_disturbed(contest, disturbance);
        needed = 4;
        g_usleep(QUIET_POLL_US);
    }
    return true;
}

static bool measure_copy_rate(struct contest *contest)
{
    if (contest->tuner->copy_gbps > 0)
        return true;
    struct mishap mishap;
    json_auto_t *answer =
        link_ask(contest->tuner->link, json_pack("{ss}", "do", "copy"), &mishap, contest->err);
    contest->tuner->copy_gbps = json_number_value(json_object_get(answer, "gbps"));
    return answer != NULL;
}

/* A candidate's time, or 0 if it is not in the running. */
static double standing_us(const struct contest *contest, const struct candidate *candidate)
{
    return contest->bars_libraries && plan_library(candidate->plan) ? 0
                                                                    : candidate_time_us(candidate);
}

static struct candidate *fastest(const struct contest *contest)
{
    struct candidate *best = NULL;
    for (guint i = 0; i < contest->candidates->len; i++) {
        struct candidate *candidate = contest->candidates->pdata[i];
        if (standing_us(contest, candidate) > 0 &&
            (!best || candidate_time_us(candidate) < candidate_time_us(best)))
            best = candidate;
    }
    return best;
}

/* Compilers that would be idle get ahead with a likely winner. */
static void anticipate(struct contest *contest, struct candidate *candidate, double best_us)
{
    double time_us = candidate ? candidate_time_us(candidate) : 0;
    if (time_us > 0 && time_us <= LIKELY_RATIO * best_us &&
        compiler_has_room(contest->tuner->compiler))
        contest_prepare_full(contest, candidate);
}

/* Builds, screens and times one candidate, and lowers *best_us to its time. */
static bool run_heat(struct contest *contest, struct candidate *candidate, double *best_us)
{
    bool is_new = !candidate->plan;
    if (is_new && !contest_build(contest, candidate))
        return false;
    struct stages stages = {.screen = is_new,
                            .rounds = HEAT_ROUNDS,
                            .is_heat = true,
                            .rival_us = contest->tuned->challenger ? 0 : *best_us};
    json_object_del(candidate->record, "finalist");
    if (candidate_is_ok(candidate) && !contest_run(contest, &candidate, 1, stages))
        return false;
    double time_us = candidate_time_us(candidate);
    if (time_us > 0 && (*best_us == 0 || time_us < *best_us))
        *best_us = time_us;
    if (time_us > 0 && is_new && candidate->pick.family >= 0)
        search_report(contest->search, candidate->pick, time_us);
    return true;
}

/* A guided search keeps only enough candidates queued to busy the compilers, so that each new one
 * is chosen with the most that is known. */
static bool run_heats(struct contest *contest, int64_t start_us)
{
    double budget_us = contest->tuned->budget_s * 1e6 * SEARCH_SHARE, best_us = 0;
    int64_t deadline_us = budget_us > 0 ? start_us + (int64_t)budget_us : INT64_MAX;
    guint ahead = budget_us > 0
                      ? (guint)compiler_process_count(contest->tuner->compiler) * 3 / 2 + 1
                      : G_MAXUINT;
    GPtrArray *candidates = contest->candidates;
    /* However short the budget, the reference, the holder and one more get their turn. */
    guint least = contest->holder ? 3 : 2;
    for (guint done = 0;; done++) {
        while (candidates->len - done < ahead && contest_enter_next(contest, deadline_us))
            continue;
        if (done == candidates->len)
            return true;
        if (done >= least && g_get_monotonic_time() > deadline_us &&
            !((struct candidate *)candidates->pdata[done])->plan) {
            g_ptr_array_set_size(candidates, (int)done);
            contest->was_cut_short = true;
            return true;
        }
        if (!run_heat(contest, candidates->pdata[done], &best_us))
            return false;
        anticipate(contest, fastest(contest), best_us);
        anticipate(contest, candidates->pdata[done], best_us);
        report_progress(contest, done + 1,
                        budget_us > 0 ? (double)(g_get_monotonic_time() - start_us) / budget_us
                                      : (done + 1.0) / candidates->len);
    }
}

static GPtrArray *list_finalists(const struct contest *contest)
{
    GPtrArray *finalists = g_ptr_array_new();
    const struct candidate *best = fastest(contest);
    for (guint i = 0; best && i < contest->candidates->len; i++) {
        double time_us = standing_us(contest, contest->candidates->pdata[i]);
        if (time_us > 0 && time_us <= FINALIST_RATIO * candidate_time_us(best))
            g_ptr_array_add(finalists, contest->candidates->pdata[i]);
    }
    g_ptr_array_sort(finalists, candidate_compare_times);
    g_ptr_array_set_size(finalists, (int)MIN(finalists->len, MAX_FINALISTS));
    if (contest->holder && standing_us(contest, contest->holder) > 0 &&
        !g_ptr_array_find(finalists, contest->holder, NULL))
        g_ptr_array_add(finalists, contest->holder);
    return finalists;
}

/* Repeats until the fastest candidate has its time from a final. */
static bool run_final(struct contest *contest)
{
    if (contest->tuned->challenger)
        return sides_race(contest);
    while (fastest(contest) && !candidate_is_finalist(fastest(contest))) {
        g_autoptr(GPtrArray) finalists = list_finalists(contest);
        for (guint i = 0; i < finalists->len; i++)
            anticipate(contest, finalists->pdata[i], candidate_time_us(fastest(contest)));
        bool all_finished;
        if (!contest_run_final(contest, finalists, FINAL_ROUNDS, &all_finished))
            return false;
    }
    return true;
}

/* Times taken while the card was disturbed are taken again. */
static bool time_all(struct contest *contest, int64_t start_us)
{
    for (int takes = 0;; takes++) {
        g_autofree char *disturbance = NULL;
        if (!wait_for_quiet(contest) || !measure_copy_rate(contest) ||
            !run_heats(contest, start_us) || !run_final(contest) || !watch(contest, &disturbance))
            return false;
        if (!disturbance)
            return true;
        contest->tuner->copy_gbps = 0;
        if (takes == RETAKES)
            return fail_disturbed(contest, disturbance);
    }
}

static struct summary summary_of(const struct candidate *candidate)
{
    return (struct summary){candidate_time_us(candidate),
                            json_number_value(json_object_get(candidate->record, "noise"))};
}

static struct candidate *leader(const struct contest *contest)
{
    struct candidate *best = fastest(contest), *holder = contest->holder;
    bool holds = best && holder && standing_us(contest, holder) > 0 &&
                 !statistics_is_faster(summary_of(best), summary_of(holder));
    return holds ? holder : best;
}

/* Finds the fastest candidate that passes the whole contract. */
static bool choose(struct contest *contest, struct candidate **winner)
{
    while ((*winner = leader(contest))) {
        if (!contest_run(contest, winner, 1, (struct stages){.full = true}))
            return false;
        if (candidate_is_ok(*winner))
            return true;
        if (!run_final(contest))
            return false;
    }
    if (!contest->reference)
        return true;
    const json_t *record = contest->reference->record;
    bool was_skipped =
        g_str_equal(json_string_value(json_object_get(record, "verdict")), "skipped");
    error_set(contest->err, was_skipped ? AKO_NO_MEMORY : AKO_CHECK_FAILED,
              "no candidate passed, not even the reference: %s",
              json_string_value(json_object_get(record, "reason")));
    return false;
}

json_t *tune_case(struct tuner *tuner, const struct tune_case *tuned, ako_error *err)
{
    int64_t start_us = g_get_monotonic_time();
    g_auto(contest_t) contest = {0};
    if (!contest_start(&contest, tuner, tuned, err))
        return NULL;
    /* The compilers have work while the oracle is built. */
    for (int i = 0; i < 2 * compiler_process_count(tuner->compiler); i++)
        contest_enter_next(&contest, start_us);
    if (tuned->challenger)
        return sides_check_size(&contest) && contest_take_device(&contest) &&
                       time_all(&contest, start_us)
                   ? sides_finish(&contest)
                   : NULL;
    struct candidate *winner = NULL;
    if (!contest_take_device(&contest) || !time_all(&contest, start_us) ||
        !choose(&contest, &winner))
        return NULL;
    contest.bars_libraries = winner && plan_library(winner->plan);
    if (contest.bars_libraries && (!run_final(&contest) || !choose(&contest, &contest.own)))
        return NULL;
    if (winner)
        json_object_set_new(tuner->last_winners, tuned->spec->meaning,
                            json_pack("{ss sO}", "source", winner->variant->hash, "params",
                                      json_object_get(winner->record, "params")));
    return contest_result(&contest, winner);
}

json_t *check_case(struct tuner *tuner, const struct tune_case *tuned, ako_error *err)
{
    g_auto(contest_t) contest = {0};
    if (!contest_start(&contest, tuner, tuned, err))
        return NULL;
    while (contest_enter_next(&contest, INT64_MAX))
        contest_prepare_full(&contest, contest.candidates->pdata[contest.candidates->len - 1]);
    if (!contest_take_device(&contest))
        return NULL;
    for (guint i = 0; i < contest.candidates->len; i++) {
        struct candidate *candidate = contest.candidates->pdata[i];
        /* Beside variants, a screen shows that the reference can judge them. */
        bool in_full = candidate != contest.reference || contest.space->count == 0;
        struct stages stages = {
            .screen = true, .rounds = in_full ? HEAT_ROUNDS : 0, .full = in_full};
        if (!contest_build(&contest, candidate) ||
            (candidate_is_ok(candidate) && !contest_run(&contest, &candidate, 1, stages)))
            return NULL;
        report_progress(&contest, i + 1, (i + 1.0) / contest.candidates->len);
    }
    return contest_result(&contest, NULL);
}
