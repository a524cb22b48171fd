#include "check/rig.h"
#include "check/verdict.h"

enum { MARGIN_BYTES = 2048 };

void rig_distrust(struct rig *rig)
{
    rig->timed.is_drawn = rig->other.is_drawn = rig->pool_is_filled = false;
}

void rig_release_memory(struct rig *rig)
{
    rig_distrust(rig);
    if (!rig->harness.device)
        return;
    struct sample *samples[] = {&rig->timed, &rig->other};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        harness_release(&rig->harness, samples[i]->inputs, MAX_TENSORS);
        harness_release(&rig->harness, samples[i]->oracle, MAX_SCRATCH);
    }
    harness_release(&rig->harness, rig->arenas, MAX_VIEWS);
    harness_release(&rig->harness, &rig->far_arena, 1);
    harness_release(&rig->harness, &rig->pool, 1);
}

/* NaN in every float type, or by turns a huge finite value, which fmaxf does not ignore. It differs
 * between buffers, so that copying one's margin to another's shows. */
static uint64_t poison_for(int id, int element_bytes, int turn)
{
    uint64_t pattern = turn / 2 % 2 ? 0x7b7b7b7b7b7b7b7b : UINT64_MAX;
    return (pattern >> (64 - 8 * element_bytes)) - (element_bytes > 1 ? id : 0);
}

static enum role role_of(const struct signature *signature, const struct call *call, int tensor)
{
    if (signature->tensors[tensor].is_output)
        return ROLE_OUTPUT;
    for (int i = 0; i < signature->tensor_count; i++)
        if (signature->tensors[i].alias == tensor && call->tensors[i].in_place)
            return ROLE_UPDATED;
    return signature->tensors[tensor].constant ? ROLE_CONSTANT : ROLE_INPUT;
}

static struct view view_of_tensor(const struct signature *signature, const struct sample *sample,
                                  const struct call *call, int index, int turn)
{
    const struct tensor *tensor = &signature->tensors[index];
    int bits = dtype_info(tensor->dtype)->bits, packed = MAX(8 / bits, 1);
    struct view view = {.address = call->tensors[index].address,
                        .master = sample->call.tensors[index].address,
                        .count = call_elements(signature, call, index) / packed,
                        .span = call_span(signature, call, index) / packed,
                        .copies = 1,
                        .poison = poison_for(index, MAX(bits / 8, 1), turn),
                        .id = (short)index,
                        .rank = (short)tensor->rank,
                        .role = role_of(signature, call, index),
                        .element_bytes = (short)MAX(bits / 8, 1),
                        .dense = call_is_dense(signature, call, index)};
    for (int i = 0; i < tensor->rank; i++) {
        bool is_last = i == tensor->rank - 1;
        view.extents[i] = call->tensors[index].extents[i] / (is_last ? packed : 1);
        view.strides[i] = call->tensors[index].strides[i] / (is_last ? 1 : packed);
    }
    if (call->tensors[index].in_place)
        view.count = view.span = 0;
    return view;
}

void rig_view_tensors(const struct rig *rig, const struct sample *sample, int turn,
                      struct stage *stage)
{
    stage->view_count = rig->signature->tensor_count;
    for (int i = 0; i < stage->view_count; i++)
        stage->views[i] = view_of_tensor(rig->signature, sample, &stage->call, i, turn);
}

/* Puts a view as close to one end of its arena as an address with exactly this alignment can be. */
static bool place(struct rig *rig, struct view *view, int64_t align, int turn, bool is_far,
                  ako_error *err)
{
    struct buffer *arena = is_far ? &rig->far_arena : &rig->arenas[view->id];
    int64_t bytes = view->span * view->element_bytes;
    if (!harness_reserve(&rig->harness, arena, bytes + MARGIN_BYTES + 2 * (int64_t)FULL_ALIGN_BYTES,
                         err))
        return false;
    int64_t period = MIN(2 * align, FULL_ALIGN_BYTES), start = align % FULL_ALIGN_BYTES;
    if (turn % 2 == 0)
        start += (arena->bytes - bytes - start) / period * period;
    view->address = arena->address + start;
    view->before = MIN(start, MARGIN_BYTES) / view->element_bytes;
    view->after = MIN(arena->bytes - start - bytes, MARGIN_BYTES) / view->element_bytes;
    view->poison_gaps = !view->dense && !is_far;
    return true;
}

bool rig_place_scratch(struct rig *rig, const struct plan *plan, int turn, struct stage *stage,
                       ako_error *err)
{
    int64_t bytes[MAX_SCRATCH];
    if (!plan_scratch_bytes(plan, &stage->call, bytes, err))
        return false;
    for (int i = 0; i < plan->scratch_count; i++) {
        int id = stage->view_count++, element_bytes = bytes[i] % 4 ? 1 : 4;
        struct view *view = &stage->views[id];
        *view = (struct view){.count = bytes[i] / element_bytes,
                              .span = bytes[i] / element_bytes,
                              .copies = 1,
                              .poison = poison_for(id, element_bytes, turn),
                              .id = (short)id,
                              .role = plan->scratch[i].zeroed ? ROLE_ZEROED : ROLE_OUTPUT,
                              .element_bytes = (short)element_bytes,
                              .dense = true};
        if (!place(rig, view, FULL_ALIGN_BYTES, turn, false, err))
            return false;
        stage->scratch[i] = view->address;
    }
    return true;
}

static bool place_all(struct rig *rig, const struct plan *plan, const struct trial *trial,
                      const struct sample *sample, struct stage *stage, ako_error *err)
{
    stage->call = trial->call;
    memcpy(stage->call.scalars, sample->call.scalars, sizeof stage->call.scalars);
    rig_view_tensors(rig, sample, trial->turn, stage);
    for (int i = 0; i < rig->signature->tensor_count; i++) {
        struct call_tensor *tensor = &stage->call.tensors[i];
        if (!tensor->in_place &&
            !place(rig, &stage->views[i], tensor->address, trial->turn, trial->far >> i & 1, err))
            return false;
        tensor->address =
            stage->views[tensor->in_place ? rig->signature->tensors[i].alias : i].address;
    }
    return rig_place_scratch(rig, plan, trial->turn, stage, err);
}

/* Ahead of a late writer, all but the weights are poison. */
static bool lay_out(struct rig *rig, const struct trial *trial, const struct stage *stage,
                    ako_error *err)
{
    const struct harness *harness = &rig->harness;
    struct view early[MAX_VIEWS];
    int count = stage->view_count;
    for (int i = 0; i < count; i++) {
        early[i] = stage->views[i];
        if (trial->late && early[i].role != ROLE_CONSTANT)
            early[i].role = ROLE_OUTPUT;
    }
    return harness_clear_findings(harness, err) &&
           harness_visit(harness, HARNESS_POISON_MARGINS, early, count, 0, err) &&
           harness_visit(harness, HARNESS_LAY_ELEMENTS, early, count, 0, err) &&
           harness_dirty_shared(harness, poison_for(0, 4, trial->turn), err) &&
           (!trial->late || harness_visit(harness, HARNESS_LAY_LATE, stage->views, count,
                                          harness->findings.address, err));
}

void rig_announce(const struct rig *rig, const struct plan *plan, const struct trial *trial,
                  const char *circumstance)
{
    json_auto_t *situation = verdict_situation(rig, trial, circumstance);
    rig->announce(rig, plan, situation);
}

static bool launch(struct device *device, const struct plan *plan, const struct trial *trial,
                   const struct stage *stage, ako_error *err)
{
    device->hides_stores = trial->hides_stores;
    bool launched = device_run_plan(device, plan, &stage->call, stage->scratch, trial->late, err);
    device->hides_stores = false;
    return launched;
}

bool rig_run(struct rig *rig, const struct plan *plan, const struct trial *trial,
             struct findings *findings, ako_error *err)
{
    const struct harness *harness = &rig->harness;
    struct sample *sample = sample_get(rig, &trial->call, &trial->recipe, err);
    struct stage stage;
    if (!sample || !place_all(rig, plan, trial, sample, &stage, err))
        return false;
    harness->device->shuffle_seed = seed_mix(rig->seed, trial->turn);
    rig_announce(rig, plan, trial,
                 trial->turn % 2 ? "with unmapped memory just before each tensor"
                                 : "with unmapped memory just past each tensor");
    if (!lay_out(rig, trial, &stage, err) || !launch(harness->device, plan, trial, &stage, err) ||
        !harness_wait(harness, err))
        return false;
    rig->announce(rig, NULL, NULL);
    int64_t found = harness->findings.address;
    return sample_compare(rig, sample, &stage, err) &&
           harness_visit(harness, HARNESS_AUDIT_ELEMENTS, stage.views, stage.view_count, found,
                         err) &&
           harness_visit(harness, HARNESS_AUDIT_MARGINS, stage.views, stage.view_count, found,
                         err) &&
           harness_read_findings(harness, findings, err);
}
