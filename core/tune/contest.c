#include "tune/contest.h"
#include "check/harness.h"
#include "check/layouts.h"
#include "check/verdict.h"
#include "spec/real_inputs.h"
#include <math.h>

enum {
    /* The inputs twice for the oracle, all tensors once to be checked and twice to be timed. */
    COPIES_OF_TENSORS = 4,
    TIMEOUTS_A_VARIANT = 3,
};
static const double PATIENCE_S = 10, EMULATED_S_PER_BYTE = 1e-6;

static void candidate_free(void *data)
{
    struct candidate *candidate = data;
    json_decref(candidate->record);
    json_decref(candidate->plan);
    g_free(candidate);
}

bool candidate_is_ok(const struct candidate *candidate)
{
    return verdict_is_ok(candidate->record);
}

double candidate_time_us(const struct candidate *candidate)
{
    return candidate_is_ok(candidate)
               ? json_number_value(json_object_get(candidate->record, "time_us"))
               : 0;
}

bool candidate_is_finalist(const struct candidate *candidate)
{
    return json_is_true(json_object_get(candidate->record, "finalist"));
}

int candidate_compare_times(const void *a, const void *b)
{
    double left_us = candidate_time_us(*(struct candidate *const *)a) ?: INFINITY;
    double right_us = candidate_time_us(*(struct candidate *const *)b) ?: INFINITY;
    return (left_us > right_us) - (left_us < right_us);
}

/* What a crash or a hang is remembered by: the candidate at any shape, or its whole variant. */
static char *identity(const struct contest *contest, const struct candidate *candidate,
                      bool of_variant)
{
    g_autofree char *params = spec_shape_text(json_object_get(candidate->record, "params"));
    return g_strdup_printf("%s %d %s %s", contest->tuned->spec->meaning, contest->tuned->dtype,
                           candidate->variant->hash, of_variant ? "*" : params);
}

static void remember_casualty(struct contest *contest, const struct candidate *candidate,
                              bool timed_out)
{
    json_t *casualties = contest->tuner->casualties, *record = json_deep_copy(candidate->record);
    g_autofree char *own = identity(contest, candidate, false),
                    *family = identity(contest, candidate, true);
    json_object_set_new(record, "reason",
                        json_sprintf("not tried again after this: %s",
                                     json_string_value(json_object_get(record, "reason"))));
    if (json_object_get(record, "failure"))
        json_object_set(json_object_get(record, "failure"), "case", contest->tuned->shape);
    json_object_del(record, "time_us");
    json_object_del(record, "variant"); /* the same source may compete under two names */
    json_object_set_new(casualties, own, record);
    json_object_set_new(
        casualties, family,
        json_integer(json_integer_value(json_object_get(casualties, family)) + timed_out));
}

/* Gives a known casualty its verdict, and gives up on a variant that keeps hanging. */
static bool is_spared(const struct contest *contest, struct candidate *candidate)
{
    g_autofree char *own = identity(contest, candidate, false),
                    *family = identity(contest, candidate, true);
    json_auto_t *earlier = json_deep_copy(json_object_get(contest->tuner->casualties, own));
    if (earlier)
        json_object_update(candidate->record, earlier);
    else if (json_integer_value(json_object_get(contest->tuner->casualties, family)) >=
             TIMEOUTS_A_VARIANT)
        verdict_set(candidate->record, "skipped", "three candidates of its variant timed out",
                    NULL);
    return !candidate_is_ok(candidate);
}

/* Takes `params`. */
static struct candidate *enter(struct contest *contest, const struct variant *variant,
                               json_t *params, struct pick pick)
{
    struct candidate *candidate = g_new0(struct candidate, 1);
    bool is_reference = contest->candidates->len == 0 && !contest->tuned->spec->function;
    candidate->variant = variant;
    candidate->pick = pick;
    candidate->record =
        json_pack("{ss so ss}", "variant", variant->name, "params", params, "verdict", "ok");
    if (!is_spared(contest, candidate))
        candidate->build =
            compiler_submit(contest->tuner->compiler, variant, params, contest->signature,
                            is_reference ? NULL : &contest->call);
    g_ptr_array_add(contest->candidates, candidate);
    return candidate;
}

static struct candidate *enter_pick(struct contest *contest, struct pick pick)
{
    return enter(contest, contest->space->families[pick.family].variant,
                 space_params(contest->space, pick), pick);
}

bool contest_enter_next(struct contest *contest, int64_t deadline_us)
{
    struct pick pick;
    return search_next(contest->search, deadline_us, &pick) && enter_pick(contest, pick);
}

void contest_prepare_full(struct contest *contest, struct candidate *candidate)
{
    if (!candidate->skewed && candidate->build && candidate != contest->reference &&
        !tuner_device(contest->tuner)->emulated)
        candidate->skewed = compiler_submit_skewed(contest->tuner->compiler, candidate->variant,
                                                   json_object_get(candidate->record, "params"),
                                                   contest->signature, &contest->call);
}

/* The stored winner and the last case's go first, which lets the rest be dropped sooner. */
static void enter_favourites(struct contest *contest)
{
    const struct tune_case *tuned = contest->tuned;
    struct pick pick = {.family = -1};
    if (tuned->reference_holds)
        contest->holder = contest->reference;
    else if (tuned->holder &&
             !space_find(contest->space, tuned->holder->hash, tuned->holder_params, &pick))
        contest->holder = enter(contest, tuned->holder, json_incref(tuned->holder_params), pick);
    else if (tuned->holder && search_take(contest->search, pick))
        contest->holder = enter_pick(contest, pick);
    const json_t *last = json_object_get(contest->tuner->last_winners, tuned->spec->meaning);
    if (last &&
        space_find(contest->space, json_string_value(json_object_get(last, "source")),
                   json_object_get(last, "params"), &pick) &&
        search_take(contest->search, pick))
        enter_pick(contest, pick);
}

static const struct variant *own_reference(const struct contest *contest, enum reference_kind kind)
{
    const struct tune_case *tuned = contest->tuned;
    char *key =
        g_strdup_printf("%d %d %s %s", kind, tuned->dtype, tuned->spec->meaning, tuned->spec->path);
    struct variant *variant = g_hash_table_lookup(contest->tuner->own_variants, key);
    if (variant) {
        g_free(key);
        return variant;
    }
    variant =
        reference_variant(tuned->spec, tuned->dtype, kind, tuner_device(contest->tuner)->emulated);
    g_hash_table_insert(contest->tuner->own_variants, key, variant);
    return variant;
}

static void submit_own_builds(struct contest *contest)
{
    struct tuner *tuner = contest->tuner;
    json_auto_t *none = json_object(), *slices = reference_params(REFERENCE_ORACLE);
    for (int part = 0; part < harness_part_count(tuner_device(tuner)) && !tuner->harness[part];
         part++) {
        struct variant *variant = harness_variant(tuner_device(tuner), part);
        g_hash_table_insert(tuner->own_variants, g_strdup_printf("harness %d", part), variant);
        tuner->harness[part] = compiler_submit(tuner->compiler, variant, none, NULL, NULL);
    }
    if (contest->tuned->spec->function) {
        link_warm_up_python(tuner->link);
        return;
    }
    contest->oracle = compiler_submit(tuner->compiler, own_reference(contest, REFERENCE_ORACLE),
                                      slices, contest->signature, NULL);
    contest->reference = enter(contest, own_reference(contest, REFERENCE_PLAIN),
                               reference_params(REFERENCE_PLAIN), (struct pick){.family = -1});
}

bool contest_start(struct contest *contest, struct tuner *tuner, const struct tune_case *tuned,
                   ako_error *err)
{
    *contest = (struct contest){.tuner = tuner,
                                .tuned = tuned,
                                .signature = tuned->spec->signatures[tuned->dtype],
                                .candidates = g_ptr_array_new_with_free_func(candidate_free),
                                .err = err};
    if (!tune_call(tuner_device(tuner), tuned, &contest->call, err))
        return false;
    contest->space =
        space_new(tuned->spec, contest->signature, &contest->call, tuner->options->only, err);
    contest->search =
        contest->space ? search_new(contest->space, tuned->budget_s > 0, tuner->options->seed, err)
                       : NULL;
    if (!contest->search)
        return false;
    link_warm_up(tuner->link);
    submit_own_builds(contest);
    enter_favourites(contest);
    return true;
}

void contest_clear(struct contest *contest)
{
    if (!contest->tuner)
        return;
    link_end_case(contest->tuner->link);
    g_ptr_array_unref(contest->candidates);
    search_free(contest->search);
    space_free(contest->space);
}

/* Returns the plan of one of ako's own builds. */
static json_t *own_plan(struct build *build, const char *what, ako_status status, ako_error *err)
{
    enum build_outcome outcome = BUILD_ERROR;
    if (!build_wait(build, &outcome, err))
        return NULL;
    if (outcome == BUILD_OK)
        return build_plan(build);
    error_set(err, status, "%s does not compile:\n%s", what, build_log(build));
    return NULL;
}

static double tensor_bytes(const struct contest *contest)
{
    double bytes = 0;
    for (int i = 0; i < contest->signature->tensor_count; i++)
        if (!contest->call.tensors[i].in_place)
            bytes += (double)call_span(contest->signature, &contest->call, i) *
                     dtype_info(contest->signature->tensors[i].dtype)->bits / 8;
    return bytes;
}

static double patience_s(const struct contest *contest)
{
    const char *setting = g_getenv("AKO_RUN_TIMEOUT");
    double set_s = setting ? g_ascii_strtod(setting, NULL) : 0;
    bool emulated = tuner_device(contest->tuner)->emulated;
    return set_s > 0 ? set_s
                     : PATIENCE_S + (emulated ? tensor_bytes(contest) * EMULATED_S_PER_BYTE : 0);
}

static json_t *reference_plan(struct contest *contest, struct build *build, const char *what)
{
    json_t *plan = own_plan(build, what, AKO_BAD_INPUT, contest->err);
    if (!plan && contest->err->status == AKO_BAD_INPUT)
        spec_explain_compile_error(contest->tuned->spec, contest->err->message, contest->err);
    return plan;
}

static bool add_reference(struct contest *contest, json_t *request)
{
    if (contest->tuned->spec->function)
        return json_object_set(request, "function", contest->tuned->spec->function) == 0;
    json_t *plan = reference_plan(contest, contest->reference->build, "the reference");
    if (!plan)
        return false;
    json_object_set_new(request, "reference", plan);
    plan = reference_plan(
        contest, contest->oracle,
        "a reference cannot use a real value as an index, cast it to a plain number, or pass it to "
        "a function that ako lacks. With numbers that carry their error, this one");
    return plan && json_object_set_new(request, "oracle", plan) == 0;
}

static json_t *harness_plans(const struct tuner *tuner, ako_error *err)
{
    json_auto_t *plans = json_array();
    for (int part = 0; part < harness_part_count(tuner_device(tuner)); part++)
        if (json_array_append_new(plans, own_plan(tuner->harness[part], "ako's test harness",
                                                  AKO_UNAVAILABLE, err)) != 0)
            return NULL;
    return json_incref(plans);
}

bool contest_take_device(struct contest *contest)
{
    const struct device_info *device = tuner_device(contest->tuner);
    ako_error *err = contest->err;
    double needed = COPIES_OF_TENSORS * tensor_bytes(contest);
    if (needed > (double)device->memory_bytes)
        return fail(err, AKO_NO_MEMORY,
                    "too large: testing it takes about %.1f GB of memory, and %s has %.1f GB",
                    needed / 1e9, device->name, (double)device->memory_bytes / 1e9);
    json_auto_t *harness = harness_plans(contest->tuner, err);
    const struct tune_case *tuned = contest->tuned;
    struct reductions reductions = reference_reductions(tuned->spec);
    json_auto_t *request =
        harness
            ? json_pack("{ss sO sO sO sI sb sI so*}", "do", "open", "signature",
                        contest->signature->json, "shape", tuned->shape, "harness", harness,
                        "reduced_axes", (json_int_t)reductions.axes, "has_max", reductions.has_max,
                        "seed", (json_int_t)contest->tuner->options->seed, "real_inputs",
                        real_inputs_of_case(tuned->spec, tuned->dtype, tuned->shape))
            : NULL;
    return request && add_reference(contest, request) &&
           link_begin_case(contest->tuner->link, json_incref(request), patience_s(contest), err);
}

static void check_plan(struct contest *contest, struct candidate *candidate)
{
    ako_error why = {0};
    struct plan *plan = plan_parse(candidate->plan, contest->signature, &why);
    if (!plan) {
        error_prefix(&why, "%s: ", candidate->variant->path);
        verdict_set(candidate->record, "compile_error", why.message, NULL);
        return;
    }
    if (!plan_admits(plan, &contest->call, &why))
        verdict_set(candidate->record, "skipped", why.message, NULL);
    else if (contest->tuned->whole && !layouts_admit_whole_range(plan, &contest->call))
        verdict_set(candidate->record, "skipped",
                    "it rules out some sizes of the range that was asked for", NULL);
    plan_free(plan);
}

bool contest_build(struct contest *contest, struct candidate *candidate)
{
    static const char *const verdicts[] = {[BUILD_ERROR] = "compile_error",
                                           [BUILD_TIMEOUT] = "timeout",
                                           [BUILD_UNSUPPORTED] = "skipped"};
    enum build_outcome outcome = BUILD_ERROR;
    if (!candidate->build || is_spared(contest, candidate))
        return true;
    if (!build_wait(candidate->build, &outcome, contest->err))
        return false;
    if (outcome == BUILD_OK) {
        candidate->plan = build_plan(candidate->build);
        check_plan(contest, candidate);
        return true;
    }
    const char *log = build_log(candidate->build);
    bool lacks_entry = g_regex_match_simple("is undefined\\n.*ako_kinds_of", log, 0, 0);
    g_autofree char *reason = g_strconcat(
        outcome == BUILD_UNSUPPORTED
            ? "it uses something that the CPU device lacks; check it on a GPU\n"
        : lacks_entry
            ? "the source has no such kernel: name it `kernel`, or set `kernel:` in the header\n"
            : "",
        log, NULL);
    verdict_set(candidate->record, verdicts[outcome], reason, NULL);
    if (outcome == BUILD_TIMEOUT)
        remember_casualty(contest, candidate, true);
    return true;
}

/* Turns a failed request into a candidate's verdict, unless the case itself is at fault. */
static bool blame(struct contest *contest, struct candidate *const *candidates,
                  const struct mishap *mishap)
{
    ako_error *err = contest->err;
    struct candidate *candidate = candidates[MAX(mishap->running, 0)];
    g_autofree char *reads = spec_doubtful_reads(contest->tuned->spec);
    if (err->status == AKO_BAD_INPUT && strstr(err->message, "outside a tensor"))
        return fail(err, AKO_BAD_INPUT, "%s%s", err->message, reads);
    if (err->status == AKO_FAULT && (mishap->running < 0 || candidate == contest->reference))
        return fail(err, AKO_BAD_INPUT,
                    "%s: the reference failed to run (%s). Does it index outside a tensor, "
                    "or does an index input need a narrower 'values'?%s",
                    contest->tuned->spec->path, err->message, reads);
    if (err->status == AKO_FAULT) {
        verdict_set(candidate->record, mishap->timed_out ? "timeout" : "crashed", err->message,
                    mishap->situation);
        remember_casualty(contest, candidate, mishap->timed_out);
        return true;
    }
    bool has_scratch = json_array_size(json_object_get(candidate->plan, "scratch")) > 0;
    if (err->status != AKO_RULED_OUT && !(err->status == AKO_NO_MEMORY && has_scratch))
        return false;
    verdict_set(candidate->record, "skipped", err->message, NULL);
    return true;
}

static void note_checked(struct contest *contest, struct candidate *candidate, struct stages stages)
{
    if (stages.full || stages.screen)
        json_object_set_new(candidate->record, "checked",
                            json_string(stages.full ? "full" : "screen"));
    if (contest->tuner->options->deterministic &&
        json_is_false(json_object_get(candidate->record, "deterministic")))
        verdict_set(candidate->record, "skipped",
                    "its results differ from run to run, and --deterministic is set", NULL);
}

static bool run_stages(struct contest *contest, struct candidate *const *candidates, int count,
                       struct stages stages)
{
    json_t *plans = json_array(), *records = json_array();
    for (int i = 0; i < count; i++) {
        json_array_append_new(plans, stages.skewed ? build_plan(candidates[i]->skewed)
                                                   : json_incref(candidates[i]->plan));
        json_array_append(records, candidates[i]->record);
    }
    json_t *request =
        json_pack("{ss sb so so sb si sf sb sb sb}", "do", "run", "heat", stages.is_heat, "plans",
                  plans, "records", records, "screen", stages.screen, "rounds", stages.rounds,
                  "rival_us", stages.rival_us, "chained", contest->tuner->options->chained, "full",
                  stages.full, "skewed", stages.skewed);
    struct mishap mishap;
    json_auto_t *answer = link_ask(contest->tuner->link, request, &mishap, contest->err);
    if (!answer)
        return blame(contest, candidates, &mishap);
    for (int i = 0; i < count; i++) {
        json_object_update(candidates[i]->record,
                           json_array_get(json_object_get(answer, "records"), i));
        verdict_advise(candidates[i]->record, contest->tuned->spec, candidates[i]->variant);
    }
    contest->traffic_bytes = json_integer_value(json_object_get(answer, "bytes"));
    note_checked(contest, candidates[0], stages);
    return true;
}

/* A skewed build that does not compile is no fault of the candidate's. */
static bool run_skewed(struct contest *contest, struct candidate *candidate)
{
    enum build_outcome outcome = BUILD_ERROR;
    if (!candidate->skewed || !candidate_is_ok(candidate))
        return true;
    json_object_set_new(candidate->record, "skewed", json_false());
    return build_wait(candidate->skewed, &outcome, contest->err) &&
           (outcome != BUILD_OK ||
            run_stages(contest, &candidate, 1, (struct stages){.skewed = true}));
}

bool contest_run(struct contest *contest, struct candidate *const *candidates, int count,
                 struct stages stages)
{
    if (stages.full)
        contest_prepare_full(contest, candidates[0]);
    return run_stages(contest, candidates, count, stages) &&
           (!stages.full || run_skewed(contest, candidates[0]));
}

bool contest_run_final(struct contest *contest, const GPtrArray *finalists, int rounds,
                       bool *all_finished)
{
    struct candidate **each = (struct candidate **)finalists->pdata;
    if (finalists->len &&
        !contest_run(contest, each, (int)finalists->len, (struct stages){.rounds = rounds}))
        return false;
    *all_finished = true;
    for (guint i = 0; i < finalists->len; i++)
        *all_finished &= candidate_is_ok(each[i]);
    for (guint i = 0; *all_finished && i < finalists->len; i++)
        json_object_set_new(each[i]->record, "finalist", json_true());
    return true;
}
