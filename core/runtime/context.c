/* Which context a call runs in. Contexts are told apart by ID, since a handle can be used again. */
#include "runtime/runtime.h"

enum { MAX_GPUS = 256 };

static struct shelf *find_shelf(ako_op *op, unsigned long long context_id)
{
    struct shelf *shelf = atomic_load_explicit(&op->shelves, memory_order_acquire);
    while (shelf && shelf->context_id != context_id)
        shelf = shelf->next;
    return shelf;
}

__attribute__((cold, noinline)) static struct shelf *
add_shelf(ako_op *op, unsigned long long context_id, ako_error *err)
{
    pthread_mutex_lock(&op->lock);
    struct shelf *shelf = find_shelf(op, context_id);
    if (!shelf && (shelf = shelf_create(op, context_id, err))) {
        shelf->next = op->shelves;
        op->shelves = shelf;
    }
    pthread_mutex_unlock(&op->lock);
    return shelf;
}

static struct shelf *shelf_for(ako_op *op, unsigned long long context_id, ako_error *err)
{
    struct shelf *shelf = find_shelf(op, context_id);
    return shelf ? shelf : add_shelf(op, context_id, err);
}

/* Retained for the life of the process, as the CUDA runtime does. */
static bool push_primary(const struct cuda_driver *driver, int ordinal, ako_error *err)
{
    static _Atomic(CUcontext) primaries[MAX_GPUS];
    if (ordinal < 0 || ordinal >= MAX_GPUS)
        return fail(err, AKO_BAD_INPUT, "the device must be AKO_CURRENT_CONTEXT or AKO_GPU(n)");
    CUcontext context = primaries[ordinal];
    CUdevice device;
    if (!context) {
        if (!CUDA_TRY(driver, err, DeviceGet, &device, ordinal) ||
            !CUDA_TRY(driver, err, DevicePrimaryCtxRetain, &context, device))
            return fail_within(err, "cannot use GPU %d: ", ordinal);
        primaries[ordinal] = context;
    }
    return CUDA_TRY(driver, err, CtxPushCurrent, context);
}

__attribute__((noinline)) static struct shelf *
enter_primary(ako_op *op, const struct cuda_driver *driver, int ordinal, ako_error *err)
{
    unsigned long long id;
    CUcontext popped;
    if (!push_primary(driver, ordinal, err))
        return NULL;
    struct shelf *shelf =
        CUDA_TRY(driver, err, CtxGetId, NULL, &id) ? shelf_for(op, id, err) : NULL;
    if (!shelf)
        driver->CtxPopCurrent(&popped);
    return shelf;
}

inline struct shelf *context_enter(ako_op *op, int device, bool *is_pushed, ako_error *err)
{
    *is_pushed = false;
    if (op->cache->cpu)
        return shelf_for(op, 0, err);
    const struct cuda_driver *driver = cuda_driver(err);
    unsigned long long id;
    if (!driver)
        return NULL;
    if (CUDA_TRY(driver, device == AKO_CURRENT_CONTEXT ? err : NULL, CtxGetId, NULL, &id)) {
        struct shelf *shelf = shelf_for(op, id, err);
        if (!shelf || device == AKO_CURRENT_CONTEXT || device == AKO_GPU(shelf->ordinal))
            return shelf;
    } else if (device == AKO_CURRENT_CONTEXT) {
        error_set(err, AKO_BAD_INPUT,
                  "this thread has no usable CUDA context: %s; call cudaSetDevice, or set the "
                  "call's device to AKO_GPU(n)",
                  err->message);
        return NULL;
    }
    *is_pushed = true;
    return enter_primary(op, driver, device - AKO_GPU(0), err);
}

void context_leave(const struct shelf *shelf, bool is_pushed)
{
    CUcontext popped;
    if (is_pushed)
        cuda_of(shelf->device)->driver->CtxPopCurrent(&popped);
}
