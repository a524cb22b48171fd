/* A GPU: what it is, its context and stream, and graphs. */
#include "device/cuda_device.h"
#include <stdio.h>
#include <stdlib.h>

static void stop(struct cuda_device *cuda)
{
    for (int i = 0; i < 2; i++)
        if (cuda->events[i])
            cuda->driver->EventDestroy(cuda->events[i]);
    if (cuda->stream)
        cuda->driver->StreamDestroy(cuda->stream);
    if (cuda->context)
        cuda->driver->DevicePrimaryCtxRelease(cuda->handle);
    *cuda =
        (struct cuda_device){.base = cuda->base, .driver = cuda->driver, .handle = cuda->handle};
}

static void cuda_close(struct device *device)
{
    stop(cuda_of(device));
    free(device);
}

static bool cuda_start(struct device *device, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    const struct cuda_driver *driver = cuda->driver;
    if (cuda->context ||
        (CUDA_TRY(driver, err, DevicePrimaryCtxRetain, &cuda->context, cuda->handle) &&
         CUDA_TRY(driver, err, CtxSetCurrent, cuda->context) &&
         CUDA_TRY(driver, err, StreamCreate, &cuda->stream, CU_STREAM_NON_BLOCKING) &&
         CUDA_TRY(driver, err, EventCreate, &cuda->events[0], CU_EVENT_DEFAULT) &&
         CUDA_TRY(driver, err, EventCreate, &cuda->events[1], CU_EVENT_DEFAULT)))
        return true;
    stop(cuda);
    if (err && err->status == AKO_FAULT)
        err->status = AKO_UNAVAILABLE;
    return fail_within(err, "cannot start %s: ", device->info.name);
}

static bool launch_on_own_stream(struct device *device, const struct launch *launch, ako_error *err)
{
    return cuda_launch(device, launch, cuda_of(device)->stream, err);
}

static bool cuda_record_begin(struct device *device, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    return CUDA_TRY(cuda->driver, err, StreamBeginCapture, cuda->stream,
                    CU_STREAM_CAPTURE_MODE_RELAXED);
}

static void cuda_discard(struct device *device, void *graph)
{
    if (graph)
        cuda_of(device)->driver->GraphExecDestroy(graph);
}

/* Uploads the graph, so that its first replay is timed like the others. */
static bool cuda_record_end(struct device *device, void **graph, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    CUgraph captured;
    CUgraphExec runnable;
    *graph = NULL;
    if (!CUDA_TRY(cuda->driver, err, StreamEndCapture, cuda->stream, &captured))
        return false;
    bool ok = CUDA_TRY(cuda->driver, err, GraphInstantiateWithFlags, &runnable, captured, 0);
    cuda->driver->GraphDestroy(captured);
    if (!ok)
        return false;
    if (!CUDA_TRY(cuda->driver, err, GraphUpload, runnable, cuda->stream)) {
        cuda_discard(device, runnable);
        return false;
    }
    *graph = runnable;
    return true;
}

static bool cuda_replay(struct device *device, void *graph, double *time_us, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    const struct cuda_driver *driver = cuda->driver;
    float time_ms;
    if (!CUDA_TRY(driver, err, EventRecord, cuda->events[0], cuda->stream) ||
        !CUDA_TRY(driver, err, GraphLaunch, graph, cuda->stream) ||
        !CUDA_TRY(driver, err, EventRecord, cuda->events[1], cuda->stream) ||
        !CUDA_TRY(driver, err, EventSynchronize, cuda->events[1]) ||
        !CUDA_TRY(driver, err, EventElapsedTime, &time_ms, cuda->events[0], cuda->events[1]))
        return false;
    *time_us = 1e3 * time_ms;
    return true;
}

static const struct device_ops cuda_ops = {
    .close = cuda_close,
    .start = cuda_start,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .fill = cuda_fill,
    .read = cuda_read,
    .write = cuda_write,
    .load = cuda_load,
    .unload = cuda_unload,
    .function = cuda_function,
    .library = cublaslt_load,
    .launch = launch_on_own_stream,
    .record_begin = cuda_record_begin,
    .record_end = cuda_record_end,
    .replay = cuda_replay,
    .discard = cuda_discard,
};

static bool read_attributes(struct cuda_device *cuda, ako_error *err)
{
    enum { MAJOR, MINOR, SM_COUNT, L2, SHARED, CLOCK, COUNT };
    static const CUdevice_attribute attributes[COUNT] = {
        [MAJOR] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        [MINOR] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        [SM_COUNT] = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        [L2] = CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        [SHARED] = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        [CLOCK] = CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
    };
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        if (!CUDA_TRY(cuda->driver, err, DeviceGetAttribute, &values[i], attributes[i],
                      cuda->handle))
            return false;
    struct device_info *info = &cuda->base.info;
    info->sm = 10 * values[MAJOR] + values[MINOR];
    info->sm_count = values[SM_COUNT];
    info->l2_bytes = values[L2];
    info->shared_bytes = values[SHARED];
    info->clock_khz = values[CLOCK];
    return true;
}

/* As nvidia-smi and CUDA_VISIBLE_DEVICES write it. */
static void write_uuid(char *text, const CUuuid *uuid)
{
    text += snprintf(text, 4, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += snprintf(text, 4, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static bool describe(struct cuda_device *cuda, int ordinal, ako_error *err)
{
    const struct cuda_driver *driver = cuda->driver;
    struct device_info *info = &cuda->base.info;
    int count, version;
    size_t memory_bytes;
    CUuuid uuid;
    if (!CUDA_TRY(driver, err, DeviceGetCount, &count))
        return false;
    if (ordinal >= count)
        return fail(err, AKO_UNAVAILABLE, "this machine has %d GPU%s", count,
                    count == 1 ? "" : "s");
    if (!CUDA_TRY(driver, err, DeviceGet, &cuda->handle, ordinal) ||
        !CUDA_TRY(driver, err, DeviceGetName, info->name, sizeof info->name, cuda->handle) ||
        !CUDA_TRY(driver, err, DeviceGetUuid, &uuid, cuda->handle) ||
        !CUDA_TRY(driver, err, DeviceTotalMem, &memory_bytes, cuda->handle) ||
        !CUDA_TRY(driver, err, DriverGetVersion, &version))
        return false;
    write_uuid(info->uuid, &uuid);
    snprintf(info->driver, sizeof info->driver, "%d.%d", version / 1000, version % 1000 / 10);
    info->memory_bytes = (int64_t)memory_bytes;
    return read_attributes(cuda, err);
}

struct device *device_open_cuda(int ordinal, ako_error *err)
{
    struct cuda_device found = {.base.ops = &cuda_ops, .driver = cuda_driver(err)};
    if (!found.driver)
        return NULL;
    if (!describe(&found, ordinal, err)) {
        if (err)
            error_set(err, AKO_UNAVAILABLE,
                      "cannot open cuda:%d: %s; name another GPU, or pass --device cpu", ordinal,
                      err->message);
        return NULL;
    }
    struct cuda_device *cuda = malloc(sizeof *cuda);
    if (!cuda) {
        error_no_memory(err);
        return NULL;
    }
    *cuda = found;
    return &cuda->base;
}
