/* The routine cublaslt_matmul. The library is loaded on first use, and its interface is declared
 * here, because ako builds where it is not installed. */
#include "device/cuda_device.h"
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE_FP32 = 68, TRANSPOSE_FIRST = 3, NOT_SUPPORTED = 15, MAX_CHOICES = 8 };
enum { PREFER_WORKSPACE = 1, PREFER_REDUCTIONS = 3, PREFER_ALIGNMENTS = 5, REDUCE_IN_FP32 = 2 };
static const int TYPES[DTYPE_COUNT] = {[DTYPE_FP32] = 0, [DTYPE_FP16] = 2, [DTYPE_BF16] = 14};

struct proposal {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

#define CALLS(X)                                                                                   \
    X(Create, void **)                                                                             \
    X(MatmulDescCreate, void **, int, int)                                                         \
    X(MatmulDescSetAttribute, void *, int, const void *, size_t)                                   \
    X(MatmulDescDestroy, void *)                                                                   \
    X(MatrixLayoutCreate, void **, int, uint64_t, uint64_t, int64_t)                               \
    X(MatrixLayoutDestroy, void *)                                                                 \
    X(MatmulPreferenceCreate, void **)                                                             \
    X(MatmulPreferenceSetAttribute, void *, int, const void *, size_t)                             \
    X(MatmulPreferenceDestroy, void *)                                                             \
    X(MatmulAlgoGetHeuristic, void *, void *, void *, void *, void *, void *, void *, int,         \
      struct proposal *, int *)                                                                    \
    X(Matmul, void *, void *, const float *, int64_t, void *, int64_t, void *, const float *,      \
      int64_t, void *, int64_t, void *, const void *, int64_t, size_t, CUstream)

static struct {
#define X(name, ...) int (*name)(__VA_ARGS__);
    CALLS(X)
#undef X
} lt;

/* One for each context. Destroying one would wait for the device, so they stay. */
struct handle {
    struct handle *next;
    unsigned long long context_id;
    void *library_handle;
};

/* The step's arguments, each in its cell. */
struct product {
    int64_t a, b, c, m, n, k, a_stride, b_stride, c_stride, choice, workspace, workspace_bytes;
};

struct descriptors {
    void *operation, *preference, *layouts[3];
};

/* A library that is newer than the driver would load, and then fail. */
static void *find_library(int driver_major)
{
    static const char *const folders[] = {NULL, "lib64", "lib"};
    const char *home = secure_getenv("CUDA_HOME") ?: "/usr/local/cuda";
    void *library = NULL;
    for (int major = driver_major < 13 ? 12 : 13; major >= 12; major--)
        for (size_t i = 0; !library && i < sizeof folders / sizeof *folders; i++) {
            char path[PATH_MAX];
            if (folders[i])
                snprintf(path, sizeof path, "%s/%s/libcublasLt.so.%d", home, folders[i], major);
            else
                snprintf(path, sizeof path, "libcublasLt.so.%d", major);
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        }
    return library;
}

static bool load_calls(const struct device *device)
{
    void *library = find_library((int)strtol(device->info.driver, NULL, 10));
#define X(name, ...) &&(lt.name = dlsym(library, "cublasLt" #name))
    return library CALLS(X);
#undef X
}

static bool find_handle(struct device *device, void **function, ako_error *err)
{
    static struct handle *handles;
    struct handle found = {handles, 0, NULL}, *handle = handles;
    if (!lt.Matmul && !load_calls(device))
        return fail(err, AKO_RULED_OUT, "cuBLASLt is not installed");
    if (!CUDA_TRY(cuda_of(device)->driver, err, CtxGetId, NULL, &found.context_id))
        return false;
    while (handle && handle->context_id != found.context_id)
        handle = handle->next;
    if (!handle) {
        int status = lt.Create(&found.library_handle);
        if (status)
            return fail(err, AKO_RULED_OUT, "cuBLASLt cannot start (status %d)", status);
        if (!(handle = malloc(sizeof *handle)))
            return error_no_memory(err);
        *(handles = handle) = found;
    }
    *function = handle->library_handle;
    return true;
}

/* Making a handle allocates, which a capture forbids unless the thread's mode is relaxed. */
bool cublaslt_load(struct device *device, enum routine routine, void **function, ako_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const struct cuda_driver *driver = cuda_of(device)->driver;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)routine;
    if (!CUDA_TRY(driver, err, ThreadExchangeStreamCaptureMode, &mode))
        return false;
    pthread_mutex_lock(&lock);
    bool ok = find_handle(device, function, err);
    pthread_mutex_unlock(&lock);
    driver->ThreadExchangeStreamCaptureMode(&mode);
    return ok;
}

static int prefer(const struct product *p, enum dtype dtype, void *preference)
{
    const int64_t bytes = dtype_info(dtype)->bits / 8, c_bits = p->c | p->c_stride * bytes;
    const int64_t bits[] = {p->b | p->b_stride * bytes, p->a | p->a_stride * bytes, c_bits, c_bits};
    const uint32_t reductions = REDUCE_IN_FP32;
    int status = lt.MatmulPreferenceSetAttribute(preference, PREFER_WORKSPACE, &p->workspace_bytes,
                                                 sizeof p->workspace_bytes)
                     ?: lt.MatmulPreferenceSetAttribute(preference, PREFER_REDUCTIONS, &reductions,
                                                        sizeof reductions);
    for (int i = 0; i < 4 && !status; i++) {
        uint32_t align = 1U << __builtin_ctzll(bits[i] | FULL_ALIGN_BYTES);
        status = lt.MatmulPreferenceSetAttribute(preference, PREFER_ALIGNMENTS + i, &align,
                                                 sizeof align);
    }
    return status;
}

/* The library's matrices are by columns, so it is asked for c' = b * a'. */
static int describe(const struct product *p, enum dtype dtype, struct descriptors *made)
{
    const int32_t transposed = 1;
    return lt.MatmulDescCreate(&made->operation, COMPUTE_FP32, TYPES[DTYPE_FP32]) ?:
           lt.MatmulDescSetAttribute(made->operation, TRANSPOSE_FIRST, &transposed, sizeof transposed) ?:
           lt.MatrixLayoutCreate(&made->layouts[0], TYPES[dtype], p->k, p->n, p->b_stride) ?:
           lt.MatrixLayoutCreate(&made->layouts[1], TYPES[dtype], p->k, p->m, p->a_stride) ?:
           lt.MatrixLayoutCreate(&made->layouts[2], TYPES[dtype], p->n, p->m, p->c_stride) ?:
           lt.MatmulPreferenceCreate(&made->preference) ?: prefer(p, dtype, made->preference);
}

static void discard(const struct descriptors *made)
{
    if (made->operation)
        lt.MatmulDescDestroy(made->operation);
    if (made->preference)
        lt.MatmulPreferenceDestroy(made->preference);
    for (int i = 0; i < 3 && made->layouts[i]; i++)
        lt.MatrixLayoutDestroy(made->layouts[i]);
}

/* Where there are fewer proposals than `choice` asks for, the last serves. */
static int multiply(void *handle, const struct product *p, const struct descriptors *made,
                    CUstream stream)
{
    static const float one = 1, zero = 0;
    struct proposal proposals[MAX_CHOICES];
    void *const *layouts = made->layouts;
    int count = 0,
        wanted = p->choice >= 0 && p->choice < MAX_CHOICES ? (int)p->choice + 1 : MAX_CHOICES;
    int status =
        lt.MatmulAlgoGetHeuristic(handle, made->operation, layouts[0], layouts[1], layouts[2],
                                  layouts[2], made->preference, wanted, proposals, &count);
    if (status || count == 0)
        return status ?: NOT_SUPPORTED;
    return lt.Matmul(handle, made->operation, &one, p->b, layouts[0], p->a, layouts[1], &zero, p->c,
                     layouts[2], p->c, layouts[2], proposals[count - 1].algorithm, p->workspace,
                     p->workspace_bytes, stream);
}

bool cublaslt_launch(const struct launch *launch, CUstream stream, ako_error *err)
{
    struct product product;
    struct descriptors made = {0};
    memcpy(&product, launch->arg_bytes, sizeof product);
    int status = describe(&product, launch->dtype, &made)
                     ?: multiply(launch->function, &product, &made, stream);
    discard(&made);
    if (status == NOT_SUPPORTED)
        return fail(err, AKO_RULED_OUT, "cuBLASLt has no algorithm for this call");
    return !status || fail(err, AKO_FAULT, "cuBLASLt failed with status %d", status);
}
