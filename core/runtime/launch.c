/* The path of a call: check it, find its decision, lay out its scratch and launch each step. */
#include "runtime/runtime.h"

static int64_t align_up(int64_t value)
{
    return (value + SCRATCH_ALIGN_BYTES - 1) & -(int64_t)SCRATCH_ALIGN_BYTES;
}

/* What the caller must supply for a region, wherever its memory starts. */
static size_t with_slack(int64_t bytes)
{
    return bytes ? bytes + SCRATCH_ALIGN_BYTES : 0;
}

static bool lay_out_scratch(const struct plan *plan, const struct call *call,
                            struct scratch_layout *layout, ako_error *err)
{
    layout->bytes[0] = layout->bytes[1] = 0;
    if (!plan_scratch_bytes(plan, call, layout->offsets, err))
        return false;
    for (int i = 0; i < plan->scratch_count; i++) {
        int64_t *end = &layout->bytes[plan->scratch[i].zeroed], bytes = layout->offsets[i];
        layout->offsets[i] = *end;
        *end += align_up(bytes);
    }
    return true;
}

/* In these, `bytes` is the size of each region. */

static bool has_zeroed(const ako_call *call, const int64_t bytes[2])
{
    return call->zeroed && call->zeroed_bytes >= with_slack(bytes[1]);
}

static size_t scratch_needed(const ako_call *call, const int64_t bytes[2])
{
    return with_slack(bytes[0] + (has_zeroed(call, bytes) ? 0 : bytes[1]));
}

static ako_choice describe(const struct decision *decision, const ako_call *call,
                           const int64_t bytes[2])
{
    return (ako_choice){decision->id, decision->variant, decision->params,
                        scratch_needed(call, bytes), with_slack(bytes[1])};
}

/* Finds where each region starts, and zeroes what must be. */
static bool place_scratch(struct shelf *shelf, const ako_call *call, const int64_t bytes[2],
                          int64_t starts[2], bool *chained, ako_error *err)
{
    size_t given = call->scratch ? call->scratch_bytes : 0;
    if (given < scratch_needed(call, bytes))
        return fail(err, AKO_BAD_INPUT,
                    "the call needs %zu bytes of scratch and has %zu; ako_choose gives the size",
                    scratch_needed(call, bytes), given);
    starts[0] = align_up((intptr_t)call->scratch);
    starts[1] = has_zeroed(call, bytes) ? align_up((intptr_t)call->zeroed) : starts[0] + bytes[0];
    if (has_zeroed(call, bytes) || bytes[1] == 0)
        return true;
    *chained = false;
    if (!shelf->context)
        return shelf->device->ops->fill(shelf->device, starts[1], 0, bytes[1], err);
    return CUDA_TRY(cuda_of(shelf->device)->driver, err, MemsetD8Async, starts[1], 0, bytes[1],
                    call->stream);
}

static bool may_chain(const ako_op *op, const ako_call *call)
{
    return op->cache->chained && !call->unchained;
}

static bool submit(struct shelf *shelf, const struct launch *launch, const ako_call *call,
                   ako_error *err)
{
    static pthread_mutex_t emulation = PTHREAD_MUTEX_INITIALIZER; /* runs one kernel at a time */
    if (shelf->context)
        return cuda_launch(shelf->device, launch, call->stream, err);
    pthread_mutex_lock(&emulation);
    bool ok = shelf->device->ops->launch(shelf->device, launch, err);
    pthread_mutex_unlock(&emulation);
    return ok;
}

static bool run(const ako_op *op, struct shelf *shelf, const struct plan *plan,
                const struct request *request, const ako_call *call, struct scratch_layout *scratch,
                ako_error *err)
{
    struct launch launch;
    int64_t starts[2];
    bool chained = may_chain(op, call);
    if (!place_scratch(shelf, call, scratch->bytes, starts, &chained, err))
        return false;
    for (int i = 0; i < plan->scratch_count; i++)
        scratch->offsets[i] += starts[plan->scratch[i].zeroed];
    for (int i = 0; i < plan->step_count; i++)
        if (!plan_bind(plan, i, &request->call, scratch->offsets, chained, &launch, err) ||
            !submit(shelf, &launch, call, err))
            return false;
    return true;
}

static bool replay(const ako_op *op, struct shelf *shelf, const struct memo_record *record,
                   const ako_call *call, ako_error *err)
{
    struct launch launch;
    int64_t starts[2] = {0};
    bool chained = may_chain(op, call);
    if ((record->scratch_bytes[0] || record->scratch_bytes[1]) &&
        !place_scratch(shelf, call, record->scratch_bytes, starts, &chained, err))
        return false;
    const struct memo_step *step = memo_first_step(record);
    for (int i = 0; i < record->step_count; i++) {
        step = memo_bind(step, call, starts, &launch);
        launch.chained &= chained || i > 0;
        if (!submit(shelf, &launch, call, err))
            return false;
    }
    return true;
}

__attribute__((noinline)) static bool serve_anew(ako_op *op, struct shelf *shelf,
                                                 const ako_call *call, const struct memo_key *key,
                                                 ako_choice *choice, ako_error *err)
{
    struct request request = {0};
    struct scratch_layout scratch;
    const struct decision *decision;
    if (!request_read(op, call, &request, err))
        return false;
    if (request.is_empty)
        return true;
    request.call.sm = shelf->device->info.sm;
    request.call.sm_count = shelf->device->info.sm_count;
    if (!shelf_find(op, shelf, &request, false, &decision, err))
        return false;
    bool is_miss = !decision;
    if ((is_miss && !(decision = miss_serve(op, shelf, &request, call->stream, err))) ||
        !lay_out_scratch(decision->plan, &request.call, &scratch, err))
        return false;
    if (!is_miss)
        memo_add(&shelf->memo, key, call, &request, decision, &scratch);
    if (choice)
        *choice = describe(decision, call, scratch.bytes);
    return choice || run(op, shelf, decision->plan, &request, call, &scratch, err);
}

/* Launches, or with a `choice` only fills that in. */
__attribute__((flatten)) static bool serve(ako_op *op, const ako_call *call, ako_choice *choice,
                                           ako_error *err)
{
    struct memo_key key;
    bool is_pushed, ok = true;
    if ((op->packed_tensors || call->packings) && !packings_check(op, call, err))
        return false;
    struct shelf *shelf = context_enter(op, call->device, &is_pushed, err);
    if (!shelf)
        return false;
    const struct memo_record *record = memo_find(&shelf->memo, op, call, &key);
    if (!record)
        ok = serve_anew(op, shelf, call, &key, choice, err);
    else if (choice)
        *choice = describe(record->decision, call, record->scratch_bytes);
    else
        ok = replay(op, shelf, record, call, err);
    context_leave(shelf, is_pushed);
    return ok;
}

ako_status ako_launch(ako_op *op, const ako_call *call, ako_error *err)
{
    ako_error own, *reason = err ? err : &own;
    return op_status(op, op && serve(op, call, NULL, reason), reason);
}

ako_status ako_choose(ako_op *op, const ako_call *call, ako_choice *choice, ako_error *err)
{
    ako_error own, *reason = err ? err : &own;
    *choice = (ako_choice){"", "", "", 0, 0};
    return op_status(op, op && serve(op, call, choice, reason), reason);
}
