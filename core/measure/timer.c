#include "measure/timer.h"
#include "check/layouts.h"
#include "check/supplied.h"
#include "check/verdict.h"
#include "measure/gauge.h"
#include "measure/statistics.h"

enum {
    POOL_BYTES = 1200 * 1000 * 1000,
    MAX_LAUNCHES = 200,
    MAX_ROUNDS = 64,
    SLOT_ALIGN_BYTES = 512,
    LONGEST_REPLAY_US = 10000,
    /* The card is kept busy this long before a replay, while the host queues it. */
    HEAD_START_NS = 50000,
    /* The start of each arena, which stays put, and NaN as poison. */
    TURN = 1,
};
static const char *const TIMED = "while it was being timed";

struct timer {
    struct rig *rig;
    struct device *device;
    const struct timer_request *request;
    struct trial trial;
    struct sample *sample;
    struct stage stage; /* the first of the copies, without scratch */
    int64_t flush_address;
    ako_error *err;
};

struct runner {
    const struct plan *plan;
    json_t *record;
    struct stage stage;
    void *graph;
    int launches, samples;
    bool is_done;
    double times_us[MAX_ROUNDS];
};

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static int64_t slot_bytes(const struct view *view, int64_t align)
{
    return view->span ? round_up(view->span * view->element_bytes + align % FULL_ALIGN_BYTES,
                                 SLOT_ALIGN_BYTES)
                      : 0;
}

/* Each tensor gets a run of copies in the pool; the space that flushes L2 comes last. */
static bool place_copies(struct timer *timer)
{
    struct rig *rig = timer->rig;
    struct stage *stage = &timer->stage;
    stage->call = rig->call;
    memcpy(stage->call.scalars, timer->sample->call.scalars, sizeof stage->call.scalars);
    rig_view_tensors(rig, timer->sample, TURN, stage);
    int64_t set_bytes = 0;
    for (int i = 0; i < stage->view_count; i++)
        set_bytes += slot_bytes(&stage->views[i], stage->call.tensors[i].align);
    const struct device_info *info = &timer->device->info;
    int64_t copies = info->emulated ? 2 : CLAMP(POOL_BYTES / MAX(set_bytes, 1), 2, MAX_LAUNCHES);
    int64_t flush_bytes = info->emulated ? 0 : 2 * info->l2_bytes;
    if (!harness_reserve(&rig->harness, &rig->pool, copies * set_bytes + flush_bytes, timer->err))
        return false;
    int64_t address = rig->pool.address;
    for (int i = 0; i < stage->view_count; i++) {
        struct view *view = &stage->views[i];
        struct call_tensor *tensor = &stage->call.tensors[i];
        view->address = address + tensor->align % FULL_ALIGN_BYTES;
        view->copies = copies;
        view->pitch = slot_bytes(view, tensor->align) / view->element_bytes;
        view->poison = UINT64_MAX >> (64 - 8 * view->element_bytes);
        address += copies * slot_bytes(view, tensor->align);
        tensor->address =
            stage->views[tensor->in_place ? rig->signature->tensors[i].alias : i].address;
    }
    timer->flush_address = address;
    return true;
}

static bool timer_start(struct timer *timer)
{
    struct rig *rig = timer->rig;
    struct recipe recipe = supplied_timed_recipe(rig);
    timer->trial = trial_of_case(rig, &recipe, TURN);
    timer->sample = sample_get(rig, &rig->call, &recipe, timer->err);
    if (!timer->sample || !place_copies(timer))
        return false;
    /* A candidate that was not judged may have changed the inputs. */
    rig->pool_is_filled = (rig->pool_is_filled && !timer->request->is_judged) ||
                          harness_visit(&rig->harness, HARNESS_LAY_ELEMENTS, timer->stage.views,
                                        timer->stage.view_count, 0, timer->err);
    return rig->pool_is_filled;
}

/* Takes away what the last replay wrote, so that no launch can live off it. */
static bool reset(struct timer *timer, const struct runner *runner)
{
    struct view relaid[MAX_VIEWS];
    int count = 0;
    for (int i = 0; i < runner->stage.view_count; i++) {
        const struct view *view = &runner->stage.views[i];
        if (view->role == ROLE_UPDATED || view->role == ROLE_ZEROED)
            relaid[count++] = *view;
        else if (view->role == ROLE_OUTPUT && view->span &&
                 !timer->device->ops->fill(timer->device, view->address, 0xff,
                                           ((view->copies - 1) * view->pitch + view->span) *
                                               view->element_bytes,
                                           timer->err))
            return false;
    }
    return harness_visit(&timer->rig->harness, HARNESS_LAY_ELEMENTS, relaid, count, 0, timer->err);
}

static bool launch_copy(struct timer *timer, const struct runner *runner, int copy)
{
    const struct signature *signature = timer->rig->signature;
    struct call call = runner->stage.call;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct view *view =
            &runner->stage.views[call.tensors[i].in_place ? signature->tensors[i].alias : i];
        call.tensors[i].address += copy * view->pitch * view->element_bytes;
    }
    return device_run_plan(timer->device, runner->plan, &call, runner->stage.scratch,
                           timer->request->chained, timer->err);
}

/* One launch on the host's clock tells how many of a very slow kernel to spare. */
static bool count_launches(struct timer *timer, struct runner *runner)
{
    for (int i = 0; i < timer->stage.view_count; i++)
        runner->stage.views[i].copies = 1;
    if (!reset(timer, runner) || !harness_wait(&timer->rig->harness, timer->err))
        return false;
    int64_t start_us = g_get_monotonic_time(), copies = timer->stage.views[0].copies;
    if (!launch_copy(timer, runner, 0) || !harness_wait(&timer->rig->harness, timer->err))
        return false;
    int64_t launch_us = g_get_monotonic_time() - start_us;
    runner->launches =
        (int)(launch_us < LONGEST_REPLAY_US / 10 ? copies
                                                 : CLAMP(LONGEST_REPLAY_US / launch_us, 1, copies));
    for (int i = 0; i < timer->stage.view_count; i++)
        runner->stage.views[i].copies = runner->launches;
    return true;
}

static bool record_graph(struct timer *timer, struct runner *runner)
{
    const struct device_ops *ops = timer->device->ops;
    runner->stage = timer->stage;
    if (!rig_place_scratch(timer->rig, runner->plan, TURN, &runner->stage, timer->err))
        return false;
    rig_announce(timer->rig, runner->plan, &timer->trial, TIMED);
    if (!count_launches(timer, runner) || !ops->record_begin(timer->device, timer->err))
        return false;
    bool recorded = true;
    for (int copy = 0; recorded && copy < runner->launches; copy++)
        recorded = launch_copy(timer, runner, copy);
    return ops->record_end(timer->device, &runner->graph, recorded ? timer->err : NULL) && recorded;
}

static bool replay(struct timer *timer, struct runner *runner)
{
    struct device *device = timer->device;
    rig_announce(timer->rig, runner->plan, &timer->trial, TIMED);
    if (!reset(timer, runner))
        return false;
    if (!device->info.emulated && (!device->ops->fill(device, timer->flush_address, 0,
                                                      2 * device->info.l2_bytes, timer->err) ||
                                   !gauge_spin(&timer->rig->harness, HEAD_START_NS, timer->err)))
        return false;
    double time_us = 0;
    if (!device->ops->replay(device, runner->graph, &time_us, timer->err))
        return false;
    timer->rig->announce(timer->rig, NULL, NULL);
    runner->times_us[runner->samples++] = time_us / runner->launches;
    return true;
}

static bool judge_replay(struct timer *timer, const struct runner *runner)
{
    struct rig *rig = timer->rig;
    const struct stage *stage = &runner->stage;
    struct findings findings;
    if (!harness_clear_findings(&rig->harness, timer->err) ||
        !sample_compare(rig, timer->sample, stage, timer->err) ||
        !harness_visit(&rig->harness, HARNESS_AUDIT_ELEMENTS, stage->views, stage->view_count,
                       rig->harness.findings.address, timer->err) ||
        !harness_read_findings(&rig->harness, &findings, timer->err))
        return false;
    verdict_judge(runner->record, rig, runner->plan, &timer->trial, TIMED, &findings);
    return true;
}

/* The first sample can be slow for reasons of its own, so it must lose by more. */
static bool is_clear_loser(const struct timer *timer, const struct runner *runner)
{
    double rival_us = timer->request->rival_us, best_us = runner->times_us[0];
    for (int i = 1; i < runner->samples; i++)
        best_us = MIN(best_us, runner->times_us[i]);
    return rival_us > 0 && best_us > rival_us * (runner->samples == 1 ? 1.3 : 1.1);
}

static bool take_turn(struct timer *timer, struct runner *runner)
{
    if (!replay(timer, runner))
        return false;
    runner->is_done =
        runner->samples == MIN(timer->request->rounds, MAX_ROUNDS) || is_clear_loser(timer, runner);
    if (!runner->is_done)
        return true;
    struct summary summary = statistics_summarise(runner->times_us, runner->samples);
    json_object_set_new(runner->record, "time_us", json_real(summary.median));
    json_object_set_new(runner->record, "samples", json_integer(runner->samples));
    if (runner->samples > 2)
        json_object_set_new(runner->record, "noise", json_real(summary.noise));
    return !timer->request->is_judged || judge_replay(timer, runner);
}

static bool race(struct timer *timer, struct runner *runners, int count)
{
    /* Scratch is shared, so it must have its final size before any graph holds its address. */
    for (int i = 0; i < count; i++) {
        struct stage stage = timer->stage;
        if (!rig_place_scratch(timer->rig, runners[i].plan, TURN, &stage, timer->err))
            return false;
    }
    for (int i = 0; i < count; i++)
        if (!record_graph(timer, &runners[i]))
            return false;
    for (int round = 0; round < timer->request->rounds; round++)
        for (int i = 0; i < count; i++) {
            struct runner *runner = &runners[(i + round) % count];
            if (!runner->is_done && !take_turn(timer, runner))
                return false;
        }
    return true;
}

bool timer_measure(struct rig *rig, const struct plan *const *plans, json_t *const *records,
                   int count, const struct timer_request *request, ako_error *err)
{
    struct timer timer = {
        .rig = rig, .device = rig->harness.device, .request = request, .err = err};
    g_autofree struct runner *runners = g_new0(struct runner, count);
    for (int i = 0; i < count; i++) {
        runners[i].plan = plans[i];
        runners[i].record = records[i];
    }
    bool measured = timer_start(&timer) && race(&timer, runners, count);
    for (int i = 0; i < count; i++)
        if (runners[i].graph)
            timer.device->ops->discard(timer.device, runners[i].graph);
    return measured;
}

int64_t timer_traffic_bytes(const struct rig *rig)
{
    const struct signature *signature = rig->signature;
    int64_t total = 0;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        bool is_pool = false;
        for (int axis = 0; axis < signature->axis_count; axis++)
            for (int dimension = 0; dimension < tensor->rank; dimension++)
                is_pool |= signature->axes[axis].kind == AXIS_CAPACITY &&
                           expr_uses_slot(tensor->shape[dimension], CALL_AXIS_SLOT(axis));
        int64_t bits = call_elements(signature, &rig->call, i) * dtype_info(tensor->dtype)->bits;
        total += tensor->partly_used ? rig->timed.used_bytes[i] : is_pool ? 0 : bits / 8;
    }
    return total;
}
