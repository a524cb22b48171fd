#include "device/cuda_driver.h"
#include "tests/fake_cuda/fake_cuda.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GPU_COUNT = 2, GRANULE = 2 << 20, SHARED_BYTES = 232448, STATIC_SHARED_BYTES = 1024 };

struct fake_cuda fake_cuda = {.sm = 90};

struct CUctx_st {
    int gpu;
};
struct CUfunc_st {
    char symbol[32];
    int arg_count, dynamic_shared_bytes;
    CUcontext context;
    CUfunction next;
};
struct CUmod_st {
    CUfunction functions;
};

static struct CUctx_st contexts[GPU_COUNT] = {{0}, {1}};
static __attribute__((tls_model("initial-exec"))) _Thread_local struct {
    CUcontext current, below;
} stack;

__attribute__((constructor)) static void read_environment(void)
{
    const char *fail_at = getenv("FAKE_CUDA_FAIL_AT");
    fake_cuda.fail_at = fail_at ? strtol(fail_at, NULL, 10) : 0;
    fake_cuda.bare = getenv("FAKE_CUDA_BARE") != NULL;
}

static long add(long *counter, long amount)
{
    return __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}

static CUresult call(void)
{
    return !fake_cuda.bare && add(&fake_cuda.calls, 1) == fake_cuda.fail_at ? CUDA_ERROR_UNKNOWN
                                                                            : CUDA_SUCCESS;
}

/* Does `effect` unless this call is the one to fail. */
#define DO(effect) (call() ? CUDA_ERROR_UNKNOWN : ((effect), CUDA_SUCCESS))
#define CREATE(handle) DO((*(handle) = calloc(1, 64), add(&fake_cuda.live, 1)))
#define HOST(address) ((void *)(address)) /* NOLINT(performance-no-int-to-ptr) */

/* A release that fails still releases: a caller could do nothing more about it. */
static CUresult destroy(void *handle)
{
    free(handle);
    add(&fake_cuda.live, -1);
    return call();
}

static int attribute_value(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return fake_cuda.sm / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return fake_cuda.sm % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 132;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return SHARED_BYTES;
    default:
        return 1 << 20;
    }
}

static void *reserve(size_t size)
{
    add(&fake_cuda.live, 1);
    return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static CUfunction new_function(CUmodule module, const char *symbol)
{
    CUfunction function = calloc(1, sizeof *function);
    snprintf(function->symbol, sizeof function->symbol, "%s", symbol);
    if (strncmp(symbol, "fake", 4) == 0)
        function->arg_count = (int)strtol(symbol + strcspn(symbol, "0123456789"), NULL, 10);
    function->dynamic_shared_bytes = 48 << 10;
    function->context = stack.current;
    function->next = module->functions;
    return module->functions = function;
}

static int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        return FAKE_MAX_THREADS;
    return attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? STATIC_SHARED_BYTES
                                                            : function->dynamic_shared_bytes;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// clang-format off
CUresult cuInit(unsigned flags) { return call(); }
CUresult cuDriverGetVersion(int *version) { return DO(*version = 13000); }
CUresult cuGetErrorName(CUresult error, const char **name) { *name = "CUDA_ERROR_FAKE"; return 0; }
CUresult cuGetErrorString(CUresult error, const char **text) { *text = "fake failure"; return 0; }
CUresult cuDeviceGet(CUdevice *gpu, int n) { return n < GPU_COUNT ? DO(*gpu = n) : CUDA_ERROR_INVALID_DEVICE; }
CUresult cuDeviceGetCount(int *count) { return DO(*count = GPU_COUNT); }
CUresult cuDeviceGetName(char *name, int size, CUdevice gpu) { return DO(snprintf(name, size, FAKE_CUDA_NAME)); }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice gpu) { return DO(memset(uuid, 0xa0 + gpu, sizeof *uuid)); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice gpu) { return DO(*bytes = (size_t)16 << 30); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute a, CUdevice gpu) { return DO(*value = attribute_value(a)); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *c, CUdevice gpu) { return DO((*c = &contexts[gpu], add(&fake_cuda.live, 1))); }
CUresult cuDevicePrimaryCtxRelease(CUdevice gpu) { return destroy(NULL); }
CUresult cuCtxSetCurrent(CUcontext context) { return DO(stack.current = context); }
CUresult cuCtxGetCurrent(CUcontext *context) { return DO(*context = stack.current); }
CUresult cuCtxPushCurrent(CUcontext context) { return DO((stack.below = stack.current, stack.current = context)); }
CUresult cuCtxPopCurrent(CUcontext *context) { *context = stack.current; stack.current = stack.below; return call(); }
CUresult cuCtxGetDevice(CUdevice *gpu) { return stack.current ? DO(*gpu = stack.current->gpu) : CUDA_ERROR_INVALID_CONTEXT; }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { return CREATE(stream); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream stream) { return call(); }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return DO(fake_cuda.capturing = true); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) { fake_cuda.capturing = false; return CREATE(graph); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { return DO(*status = fake_cuda.capturing); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) { return call(); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { return CREATE(event); }
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return call(); }
CUresult cuEventSynchronize(CUevent event) { return call(); }
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { return DO(*ms = 0.25F); }
CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *p, CUmemAllocationGranularity_flags o) { return DO(*bytes = GRANULE); }
CUresult cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t align, CUdeviceptr hint, unsigned long long flags) { return DO(*start = (CUdeviceptr)reserve(size)); }
CUresult cuMemAddressFree(CUdeviceptr start, size_t size) { munmap(HOST(start), size); return destroy(NULL); }
CUresult cuMemCreate(CUmemGenericAllocationHandle *memory, size_t size, const CUmemAllocationProp *p, unsigned long long flags) { return DO(*memory = add(&fake_cuda.live, 1)); }
CUresult cuMemRelease(CUmemGenericAllocationHandle memory) { return destroy(NULL); }
CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset, CUmemGenericAllocationHandle memory, unsigned long long flags) { return DO(add(&fake_cuda.live, 1)); }
CUresult cuMemUnmap(CUdeviceptr start, size_t size) { return destroy(NULL); }
CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc *access, size_t count) { return DO(mprotect(HOST(start), size, PROT_READ | PROT_WRITE)); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream) { return DO((memset(HOST(to), byte, size), add(&fake_cuda.memsets, 1))); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) { return DO(memmove(HOST(to), from, size)); }
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) { return DO(memmove(to, HOST(from), size)); }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { add(&fake_cuda.loads, 1); return CREATE(module); }
CUresult cuModuleLoad(CUmodule *module, const char *path) { return access(path, R_OK) ? CUDA_ERROR_FILE_NOT_FOUND : cuModuleLoadData(module, path); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *symbol) { return DO(*function = new_function(module, symbol)); }
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute a, CUfunction function) { return DO(*value = function_attribute(function, a)); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *runnable, CUgraph graph, unsigned long long flags) { return CREATE(runnable); }
CUresult cuGraphUpload(CUgraphExec runnable, CUstream stream) { return call(); }
CUresult cuGraphLaunch(CUgraphExec runnable, CUstream stream) { return call(); }
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec runnable) { return destroy(runnable); }
// clang-format on

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    if (!context && !(context = stack.current))
        return CUDA_ERROR_INVALID_CONTEXT;
    return DO(*id = 1 + context->gpu + GPU_COUNT * fake_cuda.generation);
}

/* A map's first eight bytes mix what it was made from, for a test to compare. */
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    return DO(map->opaque[0] =
                  (uintptr_t)address + sizes[0] + 7 * box[0] + 1000 * strides[0] + swizzle + type);
}

CUresult cuModuleUnload(CUmodule module)
{
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        free(function);
    }
    return destroy(module);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return fake_cuda.sm >= 90 ? call() : CUDA_ERROR_INVALID_VALUE;
    return value + STATIC_SHARED_BYTES > SHARED_BYTES ? CUDA_ERROR_INVALID_VALUE
                                                      : DO(function->dynamic_shared_bytes = value);
}

static void note_launch(const CUlaunchConfig *config, CUfunction function, void **args)
{
    struct fake_launch launch = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                 .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                 .shared_bytes = config->sharedMemBytes,
                                 .gpu = stack.current->gpu,
                                 .stream = config->hStream};
    memcpy(launch.symbol, function->symbol, sizeof launch.symbol);
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(launch.cluster, &config->attrs[i].value.clusterDim, sizeof launch.cluster);
        else
            launch.chained = config->attrs[i].value.programmaticStreamSerializationAllowed;
    for (int i = 0; i < function->arg_count; i++)
        memcpy(&launch.args[i], args[i], sizeof launch.args[i]);
    fake_cuda.launches[(add(&fake_cuda.launch_count, 1) - 1) % FAKE_MAX_LAUNCHES] = launch;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **args,
                          void **extra)
{
    if (fake_cuda.bare)
        return CUDA_SUCCESS;
    if (function->context != stack.current)
        return CUDA_ERROR_INVALID_HANDLE;
    if (config->blockDimX * config->blockDimY * config->blockDimZ > FAKE_MAX_THREADS)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (config->sharedMemBytes > (unsigned)function->dynamic_shared_bytes ||
        (config->numAttrs && fake_cuda.sm < 90))
        return CUDA_ERROR_INVALID_VALUE;
    return DO(note_launch(config, function, args));
}

CUresult cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    *function = NULL;
#define X(name, pinned)                                                                            \
    if (strcmp(symbol, "cu" #name) == 0 && version == (pinned))                                    \
        *function = cu##name;
    CUDA_CALLS(X)
#undef X
    return call();
}
