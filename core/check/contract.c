#include "check/contract.h"
#include "check/layouts.h"
#include "check/lean.h"
#include "check/supplied.h"
#include "check/verdict.h"

enum {
    SHRINKS = 4,
    REPEATS = 8,
    LATE_RUNS = 3,
    SKEWED_RUNS = 24,
    /* A lean is suspected after a few draws, and must then hold in nearly all of many. */
    FIRST_LEAN_DRAWS = 8,
    ALL_LEAN_DRAWS = 40,
    ENOUGH_BALANCED_ELEMENTS = 1 << 15,
    /* From this size, one input is screen enough: a second would cost more than the timing. */
    LARGE_ELEMENTS = 1 << 24,
};

struct inquiry {
    struct rig *rig;
    const struct plan *plan;
    json_t *record;
    struct findings findings; /* of the last run */
    struct tally total;       /* likewise */
    struct call least, most;  /* of each axis, over the trials passed */
    int64_t max_span;
    ako_error *err;
};

static struct inquiry inquiry_start(struct rig *rig, const struct plan *plan, json_t *record,
                                    ako_error *err)
{
    return (struct inquiry){rig, plan, record, .least = rig->call, .most = rig->call, .err = err};
}

static int64_t case_elements(const struct rig *rig)
{
    int64_t most = 0;
    for (int i = 0; i < rig->signature->tensor_count; i++)
        most = MAX(most, call_elements(rig->signature, &rig->call, i));
    return most;
}

/* Buffers only grow, so what others have left may be in the way. */
static bool run_with_room(struct rig *rig, const struct plan *plan, const struct trial *trial,
                          struct findings *findings, ako_error *err)
{
    if (rig_run(rig, plan, trial, findings, err))
        return true;
    if (err->status != AKO_NO_MEMORY)
        return false;
    rig_release_memory(rig);
    return rig_run(rig, plan, trial, findings, err);
}

/* Wrong values count only on inputs where the reference, in fp32, is right. */
static bool is_fair(struct inquiry *inquiry, const struct trial *trial, bool *fair)
{
    struct rig *rig = inquiry->rig;
    struct trial plain = *trial;
    struct findings findings;
    plain.late = false;
    /* A function's budgets already cover whatever it gets wrong itself. */
    *fair = !rig->reference;
    if (!rig->reference || inquiry->plan == rig->reference)
        return true;
    if (!rig_run(rig, rig->reference, &plain, &findings, inquiry->err)) {
        *fair = true;
        return inquiry->err->status == AKO_NO_MEMORY;
    }
    *fair = !findings_total(rig, &findings).wrong;
    return true;
}

static void note_passed(struct inquiry *inquiry, const struct call *call)
{
    const struct signature *signature = inquiry->rig->signature;
    for (int i = 0; i < signature->axis_count; i++) {
        inquiry->least.axes[i] = MIN(inquiry->least.axes[i], call->axes[i]);
        inquiry->most.axes[i] = MAX(inquiry->most.axes[i], call->axes[i]);
    }
    for (int i = 0; i < signature->tensor_count; i++)
        inquiry->max_span = MAX(inquiry->max_span, call_span(signature, call, i));
}

/* An op whose reference fails on ordinary values cannot be judged at all. */
static bool give_up(struct inquiry *inquiry, const struct trial *trial)
{
    if (!trial->recipe.typical && trial->recipe.pattern != PATTERN_UNEVEN)
        return true;
    json_auto_t *record = json_object();
    verdict_judge(record, inquiry->rig, inquiry->plan, trial, NULL, &inquiry->findings);
    if (!verdict_is_ok(record))
        return fail(
            inquiry->err, AKO_BAD_INPUT,
            "the reference, run in fp32, misses its own budget: %s. Give its inputs a "
            "'values' range, or write it so that no step overflows or reads outside a tensor",
            json_string_value(json_object_get(record, "reason")));
    return inquiry->total.bounded ||
           fail(inquiry->err, AKO_BAD_INPUT,
                "the reference gives NaN or an unbounded error for every element, so any kernel "
                "would pass. Give its inputs a 'values' range");
}

/* Runs a trial, with milder inputs for as long as they would prove nothing, and judges it. */
static bool attempt(struct inquiry *inquiry, struct trial trial)
{
    for (int shrinks = 0; verdict_is_ok(inquiry->record); shrinks++) {
        if (!run_with_room(inquiry->rig, inquiry->plan, &trial, &inquiry->findings, inquiry->err))
            return false;
        inquiry->total = findings_total(inquiry->rig, &inquiry->findings);
        bool counts = true;
        if (inquiry->total.wrong && !is_fair(inquiry, &trial, &counts))
            return false;
        if (counts || findings_trespass(&inquiry->findings))
            verdict_judge(inquiry->record, inquiry->rig, inquiry->plan, &trial, NULL,
                          &inquiry->findings);
        /* Zeros and sparse draws are meant to give zeros. */
        bool tells = inquiry->total.telling || trial.recipe.scale == 0 || trial.recipe.zeroed ||
                     trial.recipe.pattern >= PATTERN_SPARSE;
        if (counts)
            note_passed(inquiry, &trial.call);
        if (counts && tells)
            break;
        if (shrinks == SHRINKS)
            return !verdict_is_ok(inquiry->record) || give_up(inquiry, &trial);
        recipe_shrink(&trial.recipe);
    }
    return true;
}

/* Takes the array. */
static bool attempt_recipes(struct inquiry *inquiry, GArray *taken)
{
    g_autoptr(GArray) recipes = taken;
    for (guint i = 0; i < recipes->len; i++)
        if (!attempt(inquiry, trial_of_case(inquiry->rig, &g_array_index(recipes, struct recipe, i),
                                            (int)i)))
            return false;
    return true;
}

/* Takes the array. A trial that the card has no room for is left out of what the decision serves. */
static bool attempt_layouts(struct inquiry *inquiry, GArray *taken)
{
    g_autoptr(GArray) trials = taken;
    for (guint i = 0; i < trials->len; i++) {
        if (attempt(inquiry, g_array_index(trials, struct trial, i)))
            continue;
        if (inquiry->err->status == AKO_RULED_OUT)
            inquiry->err->status = AKO_FAULT;
        if (inquiry->err->status != AKO_NO_MEMORY)
            return false;
        rig_release_memory(inquiry->rig);
    }
    return true;
}

/* Rounding a constant where the reference permits it leans too, and is right. So a lean must also
 * show against an oracle that takes each such rounding. */
static bool confirm_lean(struct inquiry *inquiry, struct recipe kind, const struct leans *found,
                         struct trial *trial)
{
    struct rig *rig = inquiry->rig;
    struct leans again = {0};
    kind.oracle_rounds = true;
    while (again.draws < ALL_LEAN_DRAWS) {
        struct recipe recipe = recipe_for_lean(kind, rig->seed, again.draws + 1);
        struct trial other = trial_of_case(rig, &recipe, recipe.draw);
        if (!run_with_room(rig, inquiry->plan, &other, &inquiry->findings, inquiry->err))
            return false;
        leans_add(&again, &inquiry->findings);
    }
    g_autofree char *words = leans_describe(found, &again, rig->signature);
    g_strlcpy(trial->cure, "look for truncation, or a factor that is slightly off",
              sizeof trial->cure);
    json_auto_t *situation = verdict_situation(rig, trial, NULL);
    if (words)
        verdict_set(inquiry->record, "wrong", words, situation);
    return true;
}

/* Where no lean is in sight, the draws end early once `enough` elements have been seen. */
static bool attempt_lean(struct inquiry *inquiry, struct recipe kind, uint64_t enough)
{
    struct rig *rig = inquiry->rig;
    struct leans leans = {0};
    for (uint64_t seen = 0; verdict_is_ok(inquiry->record);) {
        struct recipe recipe = recipe_for_lean(kind, rig->seed, leans.draws + 1);
        struct trial trial = trial_of_case(rig, &recipe, recipe.draw);
        if (!attempt(inquiry, trial))
            return false;
        leans_add(&leans, &inquiry->findings);
        seen += inquiry->total.telling;
        bool is_first = leans.draws <= FIRST_LEAN_DRAWS;
        if ((seen >= enough || leans.draws >= FIRST_LEAN_DRAWS) &&
            !leans_may_hold(&leans, is_first ? FIRST_LEAN_DRAWS : ALL_LEAN_DRAWS))
            break;
        if (leans.draws == ALL_LEAN_DRAWS && verdict_is_ok(inquiry->record))
            return confirm_lean(inquiry, kind, &leans, &trial);
    }
    return true;
}

/* Weights that a maximum steers would be nearly alike on balanced inputs, and round one way. */
static bool attempt_sums(struct inquiry *inquiry)
{
    struct rig *rig = inquiry->rig;
    g_autoptr(GArray) recipes = recipes_of_sums(rig->signature, &rig->call, rig->reductions);
    for (guint i = 0; i < recipes->len; i++) {
        struct recipe *recipe = &g_array_index(recipes, struct recipe, i);
        bool once = recipe->pattern != PATTERN_BALANCED || rig->reductions.has_max;
        if (once ? !attempt(inquiry, trial_of_case(rig, recipe, (int)i))
                 : !attempt_lean(inquiry, *recipe, ENOUGH_BALANCED_ELEMENTS))
            return false;
    }
    return true;
}

/* The same inputs again and again, for races and to see whether the bits repeat. */
static bool attempt_repeats(struct inquiry *inquiry, bool *deterministic)
{
    uint64_t first = 0;
    *deterministic = true;
    for (int turn = 0; turn < REPEATS; turn++) {
        struct trial trial = trial_of_case(inquiry->rig, &recipe_normal, turn);
        trial.hides_stores = inquiry->rig->harness.device->info.emulated && turn >= REPEATS / 2;
        g_strlcpy(
            trial.cure,
            trial.hides_stores
                ? "it passed these inputs before, so look for a race: another block sees a store "
                  "only after a __threadfence() and then an atomic, with a barrier between if they "
                  "are in different warps"
                : "it passed these inputs before, so look for a race or a read of unwritten memory",
            sizeof trial.cure);
        if (!attempt(inquiry, trial))
            return false;
        first = turn ? first : inquiry->total.checksum;
        *deterministic &= inquiry->total.checksum == first;
    }
    return true;
}

static bool attempt_late(struct inquiry *inquiry)
{
    bool can_overlap =
        inquiry->plan->steps[0].chains && inquiry->rig->harness.device->info.sm >= 90;
    for (int turn = 0; can_overlap && turn < LATE_RUNS; turn++) {
        struct trial trial = trial_of_case(inquiry->rig, &recipe_normal, turn);
        trial.late = true;
        g_strlcpy(
            trial.cure,
            "before the dependent-launch wait, read only `constant` tensors and write nothing",
            sizeof trial.cure);
        if (!attempt(inquiry, trial))
            return false;
    }
    return true;
}

/* A decision serves as far as it was checked. */
static json_t *describe_served(const struct inquiry *inquiry)
{
    const struct rig *rig = inquiry->rig;
    json_t *axes = json_object();
    for (int i = 0; i < rig->signature->axis_count; i++) {
        enum axis_kind kind = rig->signature->axes[i].kind;
        if (kind == AXIS_DYNAMIC || kind == AXIS_CAPACITY)
            json_object_set_new(axes, rig->signature->axes[i].name,
                                json_pack("[II]", (json_int_t)inquiry->least.axes[i],
                                          (json_int_t)inquiry->most.axes[i]));
    }
    return json_pack("{so sI sb}", "axes", axes, "max_span", (json_int_t)inquiry->max_span, "whole",
                     layouts_admit_whole_range(inquiry->plan, &rig->call));
}

bool contract_screen(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err)
{
    struct inquiry inquiry = inquiry_start(rig, plan, record, err);
    if (!attempt(&inquiry, trial_of_case(rig, &recipe_normal, 0)))
        return false;
    json_object_set_new(record, "allclose", json_boolean(!inquiry.total.far));
    struct recipe timed = supplied_timed_recipe(rig);
    if (timed.supplied && !attempt(&inquiry, trial_of_case(rig, &timed, 0)))
        return false;
    const struct recipe *second = case_elements(rig) < LARGE_ELEMENTS ? &recipe_spikes : NULL;
    return !second || attempt(&inquiry, trial_of_case(rig, second, 3));
}

bool contract_full(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err)
{
    struct inquiry inquiry = inquiry_start(rig, plan, record, err);
    int64_t covering_elements = rig->harness.device->info.emulated ? 1 << 21 : 1 << 28;
    bool deterministic = false;
    if (!attempt(&inquiry, trial_of_case(rig, &recipe_spikes, 1)) ||
        !attempt_layouts(&inquiry, supplied_trials(rig, plan)) ||
        !attempt_recipes(&inquiry, recipes_of_every_kind(rig->signature, rig->reductions)) ||
        !attempt_recipes(&inquiry, recipes_of_sequences(rig->signature, rig->reductions)) ||
        !attempt_recipes(&inquiry, recipes_covering(rig->signature, &rig->call, rig->reductions,
                                                    covering_elements)) ||
        !attempt_lean(&inquiry, (struct recipe){.name = "zero-mean"}, UINT64_MAX) ||
        !attempt_sums(&inquiry) || !attempt_repeats(&inquiry, &deterministic) ||
        !attempt_late(&inquiry) || !attempt_layouts(&inquiry, layouts_of_case(rig, plan)) ||
        !attempt_layouts(&inquiry, layouts_of_other_sizes(rig, plan)))
        return false;
    if (verdict_is_ok(record)) {
        json_object_set_new(record, "deterministic", json_boolean(deterministic));
        json_object_set_new(record, "serves", describe_served(&inquiry));
    }
    return true;
}

bool contract_skewed(struct rig *rig, const struct plan *plan, json_t *record, ako_error *err)
{
    struct inquiry inquiry = inquiry_start(rig, plan, record, err);
    int runs = case_elements(rig) < LARGE_ELEMENTS ? SKEWED_RUNS : SKEWED_RUNS / 4;
    g_autoptr(GArray) aliased = layouts_aliased(rig, plan);
    for (int turn = 0; turn < runs; turn++) {
        struct trial trial = trial_of_case(rig, &recipe_normal, turn);
        if (aliased->len && turn % 3 == 2)
            trial.call = g_array_index(aliased, struct trial, 0).call;
        g_strlcpy(trial.cure,
                  "this run had warps held back at random, so look for a missing barrier or a race "
                  "between blocks",
                  sizeof trial.cure);
        if (!attempt(&inquiry, trial))
            return false;
    }
    json_object_set_new(record, "skewed", json_true());
    return true;
}
