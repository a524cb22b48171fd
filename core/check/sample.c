#include "check/function.h"
#include "check/supplied.h"
#include "check/verdict.h"

/* Larger results are computed a slice at a time, anew for each comparison. */
static int64_t oracle_memory_bytes(const struct device_info *info)
{
    return MIN(info->memory_bytes / 16, info->emulated ? 256LL << 20 : 5LL << 30);
}

static bool draw_input(struct rig *rig, struct sample *sample, int tensor, ako_error *err)
{
    int64_t count = call_elements(rig->signature, &sample->call, tensor);
    int64_t bytes = count * dtype_info(rig->signature->tensors[tensor].dtype)->bits / 8;
    struct buffer *buffer = &sample->inputs[tensor];
    if (!harness_reserve(&rig->harness, buffer, bytes, err))
        return false;
    /* At the buffer's end, so that a reference that reads past it faults. */
    sample->call.tensors[tensor].address = buffer->address + buffer->bytes - bytes;
    struct draw draw;
    if (!recipe_draw(&sample->recipe, rig->signature, &sample->call, tensor, rig->seed, &draw, err))
        return false;
    struct launch launch;
    harness_prepare(&rig->harness, HARNESS_DRAW_INPUT, count, &launch);
    launch_push(&launch, &draw, sizeof draw);
    return harness_launch(&rig->harness, &launch, err);
}

static bool oracle_bytes(struct rig *rig, const struct sample *sample, int64_t *bytes,
                         int64_t *total, ako_error *err)
{
    rig->oracle->params[ORACLE_SLICES] = sample->slices;
    if (!plan_scratch_bytes(rig->oracle, &sample->call, bytes, err))
        return false;
    *total = 0;
    for (int i = 0; i < rig->oracle->scratch_count; i++)
        *total += bytes[i];
    return true;
}

/* Keeps every slice of the result if there is room, so that it serves all comparisons. */
static void set_pitches(const struct rig *rig, struct sample *sample, const int64_t *bytes)
{
    int count = rig->oracle->scratch_count, first = count;
    int64_t total = 0;
    for (int i = 0; i < rig->signature->tensor_count; i++)
        if (rig->signature->tensors[i].is_output)
            total += bytes[--first] * sample->slices;
    bool fits = total <= oracle_memory_bytes(&rig->harness.device->info);
    for (int i = 0; i < count; i++)
        sample->pitches[i] = fits && i >= first ? bytes[i] : 0;
}

static int64_t oracle_address(const struct sample *sample, int buffer, int64_t slice)
{
    return sample->oracle[buffer].address + slice * sample->pitches[buffer];
}

/* Doubles the slices until the oracle's memory fits its share, or stops shrinking. */
static bool reserve_oracle(struct rig *rig, struct sample *sample, ako_error *err)
{
    int64_t bytes[MAX_SCRATCH], total = 0, before = INT64_MAX;
    for (sample->slices = 1;; sample->slices *= 2) {
        if (!oracle_bytes(rig, sample, bytes, &total, err))
            return false;
        if (total <= oracle_memory_bytes(&rig->harness.device->info) ||
            total > before - before / 16)
            break;
        before = total;
    }
    set_pitches(rig, sample, bytes);
    for (int i = 0; i < rig->oracle->scratch_count; i++)
        if (!harness_reserve(&rig->harness, &sample->oracle[i],
                             bytes[i] + (sample->slices - 1) * sample->pitches[i], err))
            return false;
    return true;
}

static void make_dense(const struct signature *signature, struct call *call)
{
    for (int i = 0; i < signature->tensor_count; i++) {
        struct call_tensor *tensor = &call->tensors[i];
        int64_t stride = 1;
        for (int dimension = signature->tensors[i].rank - 1; dimension >= 0; dimension--) {
            tensor->strides[dimension] = stride;
            stride *= tensor->extents[dimension];
        }
    }
}

static bool has_same_axes(const struct rig *rig, const struct call *a, const struct call *b)
{
    return memcmp(a->axes, b->axes, rig->signature->axis_count * sizeof *a->axes) == 0;
}

static bool solve_slice(struct rig *rig, struct sample *sample, int64_t slice, ako_error *err)
{
    if (sample->is_solved)
        return true;
    int64_t scratch[MAX_SCRATCH];
    for (int i = 0; i < rig->oracle->scratch_count; i++)
        scratch[i] = oracle_address(sample, i, slice);
    rig->oracle->params[ORACLE_SLICE] = slice;
    rig->oracle->params[ORACLE_ROUNDS] = sample->recipe.oracle_rounds;
    rig->oracle->params[ORACLE_SLICES] = sample->slices;
    if (!device_run_plan(rig->harness.device, rig->oracle, &sample->call, scratch, false, err))
        return false;
    sample->is_solved = slice == sample->slices - 1 &&
                        (slice == 0 || sample->pitches[rig->oracle->scratch_count - 1]);
    return true;
}

static bool poison_unread(struct rig *rig, struct sample *sample, int index, int64_t marks,
                          ako_error *err)
{
    const struct harness *harness = &rig->harness;
    const struct tensor *tensor = &rig->signature->tensors[index];
    int bits = dtype_info(tensor->dtype)->bits, packed = MAX(8 / bits, 1);
    int64_t columns = sample->call.tensors[index].extents[tensor->rank - 1], used = 0;
    /* NaN, or an index far outside any tensor. */
    struct unread unread = {.address = sample->call.tensors[index].address,
                            .marks = marks,
                            .count = call_elements(rig->signature, &sample->call, index) / packed,
                            .row_length = tensor->rank > 1 ? columns / packed : 1,
                            .poison = dtype_info(tensor->dtype)->is_integer ? 0x7b7b7b7b7b7b7b7b
                                                                            : UINT64_MAX,
                            .element_bytes = MAX(bits / 8, 1)};
    struct launch launch;
    harness_prepare(harness, HARNESS_POISON_UNREAD, unread.count, &launch);
    launch_push(&launch, &unread, sizeof unread);
    launch_push(&launch, &harness->findings.address, sizeof harness->findings.address);
    if (!harness_clear_findings(harness, err) || !harness_launch(harness, &launch, err) ||
        (sample == &rig->timed &&
         !harness->device->ops->read(harness->device, &used, harness->findings.address, sizeof used,
                                     err)))
        return false;
    sample->used_bytes[index] = used * unread.element_bytes;
    return true;
}

/* Runs the oracle to see which rows of `partly_used` inputs it reads, and poisons the others. */
static bool poison_inputs(struct rig *rig, struct sample *sample, ako_error *err)
{
    struct device *device = rig->harness.device;
    int64_t bytes[MAX_SCRATCH], total = 0;
    int tensors[MAX_TENSORS], count = 0;
    for (int i = 0; i < rig->signature->tensor_count; i++)
        if (rig->signature->tensors[i].partly_used)
            tensors[count++] = i;
    bool ok = oracle_bytes(rig, sample, bytes, &total, err);
    for (int i = 0; ok && i < count; i++)
        ok = device->ops->fill(device, sample->oracle[i].address, 0, bytes[i], err);
    for (int64_t slice = 0; ok && count && slice < sample->slices; slice++)
        ok = solve_slice(rig, sample, slice, err);
    for (int i = 0; ok && i < count; i++)
        ok = poison_unread(rig, sample, tensors[i], sample->oracle[i].address, err);
    return ok;
}

static bool prepare_oracle(struct rig *rig, struct sample *sample, ako_error *err)
{
    sample->slices = 1;
    if (rig->function)
        return function_solve(rig, sample, FUNCTION_FEW_RUNS, err);
    return reserve_oracle(rig, sample, err) && poison_inputs(rig, sample, err);
}

struct sample *sample_get(struct rig *rig, const struct call *call, const struct recipe *recipe,
                          ako_error *err)
{
    struct recipe timed = supplied_timed_recipe(rig);
    bool is_timed = recipe_equal(recipe, &timed) && has_same_axes(rig, call, &rig->call);
    struct sample *sample = is_timed ? &rig->timed : &rig->other;
    if (sample->is_drawn && recipe_equal(&sample->recipe, recipe) &&
        has_same_axes(rig, &sample->call, call))
        return sample;
    sample->is_drawn = sample->is_solved = false;
    sample->recipe = *recipe;
    sample->call = *call;
    make_dense(rig->signature, &sample->call);
    recipe_set_scalars(recipe, rig->signature, rig->seed, &sample->call);
    for (int i = 0; i < rig->signature->tensor_count; i++)
        if (!rig->signature->tensors[i].is_output && !draw_input(rig, sample, i, err))
            return NULL;
    sample->is_drawn = supplied_fill(rig, sample, err) && prepare_oracle(rig, sample, err);
    return sample->is_drawn ? sample : NULL;
}

static bool compare_slice(struct rig *rig, const struct sample *sample, const struct stage *stage,
                          int output, int64_t slice, ako_error *err)
{
    const struct tensor *tensor = &rig->signature->tensors[output];
    const struct view *view =
        &stage->views[stage->call.tensors[output].in_place ? tensor->alias : output];
    int64_t leading = tensor->rank ? view->extents[0] : 1;
    int64_t first = leading * slice / sample->slices, end = leading * (slice + 1) / sample->slices;
    int buffer =
        output + (rig->function ? 0 : rig->oracle->scratch_count - rig->signature->tensor_count);
    struct comparison comparison = {.view = *view,
                                    .expected = oracle_address(sample, buffer, slice),
                                    .first = first * (view->count / leading),
                                    .count = (end - first) * (view->count / leading),
                                    .findings = rig->harness.findings.address,
                                    .dtype = tensor->dtype,
                                    .tensor = output};
    struct launch compare, describe;
    harness_prepare(&rig->harness, HARNESS_COMPARE_OUTPUT, comparison.count, &compare);
    harness_prepare(&rig->harness, HARNESS_DESCRIBE_WORST, 1, &describe);
    launch_push(&compare, &comparison, sizeof comparison);
    launch_push(&describe, &comparison, sizeof comparison);
    return harness_launch(&rig->harness, &compare, err) &&
           harness_launch(&rig->harness, &describe, err);
}

static bool compare_slices(struct rig *rig, struct sample *sample, const struct stage *stage,
                           ako_error *err)
{
    for (int64_t slice = 0; slice < sample->slices; slice++) {
        if (!solve_slice(rig, sample, slice, err))
            return false;
        for (int i = 0; i < rig->signature->tensor_count; i++)
            if (rig->signature->tensors[i].is_output &&
                !compare_slice(rig, sample, stage, i, slice, err))
                return false;
    }
    return true;
}

bool sample_compare(struct rig *rig, struct sample *sample, const struct stage *stage,
                    ako_error *err)
{
    struct findings findings;
    if (!compare_slices(rig, sample, stage, err))
        return false;
    if (!rig->function || sample->runs == FUNCTION_MANY_RUNS)
        return true;
    if (!harness_read_findings(&rig->harness, &findings, err))
        return false;
    return !findings_total(rig, &findings).wrong ||
           (function_solve(rig, sample, FUNCTION_MANY_RUNS, err) &&
            harness_clear_findings(&rig->harness, err) && compare_slices(rig, sample, stage, err));
}
