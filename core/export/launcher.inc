/* Written by ako export. C11, for GCC or Clang. */
#include "PREFIX.h"
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define HELPER static inline __attribute__((unused))
#define MAX_SPAN (INT64_C(1) << 52)
enum { MAX_AXES = 16, MAX_TENSORS = 16, MAX_SCALARS = 8, MAX_RANK = 6, MAX_ARGS = 128, ALIGN = 256 };

@IMAGES@
static const struct {
    int image;
    const char *symbol;
} functions[] = {
@FUNCTIONS@
};

struct PREFIX_module {
    int64_t sm, sm_count;
    CUmodule modules[COUNT(images)];
    CUfunction functions[COUNT(functions)];
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        if (result_ != CUDA_SUCCESS)                                                               \
            return result_;                                                                        \
    } while (0)

static CUresult load(PREFIX_module *kernels)
{
    CUdevice gpu;
    char model[128];
    int major, minor, sm_count, shared, used;
    TRY(cuCtxGetDevice(&gpu));
    TRY(cuDeviceGetName(model, sizeof model, gpu));
    if (strcmp(model, PREFIX_MODEL) != 0)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    TRY(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu));
    TRY(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu));
    TRY(cuDeviceGetAttribute(&sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu));
    TRY(cuDeviceGetAttribute(&shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu));
    kernels->sm = 10 * major + minor;
    kernels->sm_count = sm_count;
    for (int i = 0; i < COUNT(images); i++)
        TRY(cuModuleLoadData(&kernels->modules[i], images[i]));
    for (int i = 0; i < COUNT(functions); i++) {
        CUfunction *f = &kernels->functions[i];
        TRY(cuModuleGetFunction(f, kernels->modules[functions[i].image], functions[i].symbol));
        TRY(cuFuncGetAttribute(&used, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *f));
        TRY(cuFuncSetAttribute(*f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared - used));
        if (major >= 9)
            TRY(cuFuncSetAttribute(*f, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    }
    return CUDA_SUCCESS;
}

CUresult PREFIX_load(PREFIX_module **kernels)
{
    *kernels = calloc(1, sizeof **kernels);
    CUresult result = *kernels ? load(*kernels) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        PREFIX_unload(*kernels);
        *kernels = NULL;
    }
    return result;
}

void PREFIX_unload(PREFIX_module *kernels)
{
    for (int i = 0; kernels && i < COUNT(images); i++)
        if (kernels->modules[i])
            cuModuleUnload(kernels->modules[i]);
    free(kernels);
}

/* A call */

struct tensor {
    int bits, rank, alias;
    bool strided, is_output, updates;
    int64_t extents[MAX_RANK], strides[MAX_RANK];
    int64_t address, span, align, in_place;
    bool is_dense;
};

struct call {
    const PREFIX_module *kernels;
    CUstream stream;
    size_t *wanted_bytes; /* if set, nothing is launched */
    bool failed;          /* an expression faulted, or a value was out of range */
    int64_t scratch, scratch_bytes, used_bytes, zeroed_bytes;
    int64_t axes[MAX_AXES];
    double scalars[MAX_SCALARS];
    int tensor_count;
    struct tensor tensors[MAX_TENSORS];
};

static void begin(struct call *c, const PREFIX_module *kernels, void *scratch, size_t scratch_bytes,
                  CUstream stream, size_t *wanted_bytes)
{
    memset(c, 0, offsetof(struct call, tensors));
    c->kernels = kernels;
    c->stream = stream;
    c->scratch = ((intptr_t)scratch + ALIGN - 1) & -ALIGN;
    c->scratch_bytes = scratch ? (int64_t)scratch_bytes : 0;
    c->wanted_bytes = wanted_bytes;
    c->failed = !kernels;
    if (wanted_bytes)
        *wanted_bytes = 0;
}

/* Checked arithmetic */

HELPER bool require(struct call *c, bool holds) { c->failed |= !holds; return holds; }
HELPER bool is_set(int64_t a) { return a != 0; }
HELPER int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }
HELPER int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
HELPER int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
HELPER int64_t add(struct call *c, int64_t a, int64_t b) { require(c, !__builtin_add_overflow(a, b, &a)); return a; }
HELPER int64_t subtract(struct call *c, int64_t a, int64_t b) { require(c, !__builtin_sub_overflow(a, b, &a)); return a; }
HELPER int64_t multiply(struct call *c, int64_t a, int64_t b) { require(c, !__builtin_mul_overflow(a, b, &a)); return a; }
HELPER int64_t divide(struct call *c, int64_t a, int64_t b) { return require(c, b && (a != INT64_MIN || b != -1)) ? a / b : 0; }
HELPER int64_t modulo(struct call *c, int64_t a, int64_t b) { return a - divide(c, a, b) * b; }
HELPER int64_t ceil_div(struct call *c, int64_t a, int64_t b) { return divide(c, a, b) + (modulo(c, a, b) && (a < 0) == (b < 0)); }
HELPER int64_t within(struct call *c, int64_t a, int64_t low, int64_t high) { return require(c, a >= low && a <= high) ? a : 0; }
HELPER double between(struct call *c, double a, double low, double high) { return require(c, a >= low && a <= high) ? a : 0; }
HELPER int64_t shift_right(struct call *c, int64_t a, int64_t b) { return a >> within(c, b, 0, 63); }

HELPER int64_t shift_left(struct call *c, int64_t a, int64_t b)
{
    int64_t result = (int64_t)((uint64_t)a << within(c, b, 0, 63));
    require(c, shift_right(c, result, b) == a);
    return result;
}

/* Layouts */

static int64_t bytes_of(const struct tensor *t, int64_t elements)
{
    return (elements * t->bits + 7) / 8;
}

/* The stride of a single slice means nothing, so it is made tight. */
static void add_tensor(struct call *c, const PREFIX_tensor *given, struct tensor t)
{
    int64_t tight = 1, stride_bits = 0;
    t.span = t.is_dense = 1;
    for (int d = t.rank - 1; d >= 0 && !c->failed; d--) {
        bool is_given = d < t.rank - 1 && given->strides[d] && t.extents[d] > 1;
        t.strides[d] = is_given ? within(c, given->strides[d], tight, MAX_SPAN) : tight;
        t.is_dense &= t.strides[d] == tight;
        require(c, t.strides[d] == tight || (t.strided && t.strides[d] * t.bits % 8 == 0));
        stride_bits |= d < t.rank - 1 ? t.strides[d] * t.bits / 8 : 0;
        tight = within(c, multiply(c, t.strides[d], within(c, t.extents[d], 0, MAX_SPAN)), 0, MAX_SPAN);
        t.span = t.span && tight ? t.span + tight - t.strides[d] : 0;
    }
    t.address = (int64_t)(intptr_t)given->data;
    t.align = t.address | ALIGN | (t.is_dense ? 0 : stride_bits);
    t.align &= -t.align;
    c->tensors[c->tensor_count++] = t;
}

static bool is_empty(const struct call *c)
{
    for (int i = 0; i < c->tensor_count; i++)
        if (c->tensors[i].is_output && c->tensors[i].span)
            return false;
    return true;
}

/* How far a tensor's bytes reach past its address, counted modulo `period`. */
static int64_t reach(const struct tensor *t, int64_t period)
{
    int64_t bytes = bytes_of(t, t->rank ? t->extents[t->rank - 1] : 1);
    for (int d = 0; d < t->rank - 1; d++)
        bytes += (t->extents[d] - 1) * (bytes_of(t, t->strides[d]) % period);
    return bytes;
}

/* Whether each lies in the other's gaps, as slices of one fused tensor do. */
static bool interleave(const struct tensor *a, const struct tensor *b)
{
    for (int d = 0; d < a->rank - 1; d++) {
        int64_t period = bytes_of(a, a->strides[d]);
        int64_t offset = ((b->address - a->address) % period + period) % period;
        if (offset >= reach(a, period) && offset + reach(b, period) <= period)
            return true;
    }
    return false;
}

static bool overlap(const struct tensor *a, const struct tensor *b)
{
    return a->span && b->span && a->address < b->address + bytes_of(b, b->span) &&
           b->address < a->address + bytes_of(a, a->span) && !interleave(a, b) && !interleave(b, a);
}

static void check_memory(struct call *c, int index)
{
    struct tensor *t = &c->tensors[index];
    require(c, (t->address || !t->span) && t->align * 8 >= t->bits);
    t->in_place = t->alias >= 0 && t->address == c->tensors[t->alias].address &&
                  !memcmp(t->strides, c->tensors[t->alias].strides, sizeof t->strides);
    for (int i = 0; t->is_output && i < index; i++)
        require(c, (t->in_place && i == t->alias) || !overlap(t, &c->tensors[i]));
}

/* Dispatch */

/* A plan, and the calls that it was validated for. */
struct decision {
    CUresult (*plan)(struct call *);
    unsigned strided, in_place; /* a bit for each tensor */
    int64_t align, max_span;
    int axis_count;
    int64_t axes[MAX_AXES][2];
};

static bool covers(const struct decision *decision, const struct decision *wanted, const int64_t *axes)
{
    for (int i = 0; i < decision->axis_count; i++)
        if (axes[i] < decision->axes[i][0] || axes[i] > decision->axes[i][1])
            return false;
    return decision->strided == wanted->strided && decision->in_place == wanted->in_place &&
           decision->align == wanted->align && decision->max_span >= wanted->max_span;
}

static CUresult dispatch(struct call *c, const struct decision *decisions, int count)
{
    struct decision wanted = {.align = 16};
    if (c->failed || is_empty(c))
        return c->failed ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    for (int i = 0; i < c->tensor_count; i++) {
        const struct tensor *t = &c->tensors[i];
        check_memory(c, i);
        wanted.strided |= (unsigned)!t->is_dense << i;
        wanted.in_place |= (unsigned)(t->in_place && !t->updates) << i;
        wanted.align = least(wanted.align, t->align);
        wanted.max_span = greatest(wanted.max_span, t->span);
    }
    if (c->failed)
        return CUDA_ERROR_INVALID_VALUE;
    for (int i = 0; i < count; i++) {
        if (!covers(&decisions[i], &wanted, c->axes))
            continue;
        c->failed = false;
        c->used_bytes = c->zeroed_bytes = 0;
        CUresult result = decisions[i].plan(c);
        if (!c->failed)
            return result;
    }
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Launching */

/* One argument. On a little-endian host a narrower integer is the cell's start. */
union cell {
    int64_t integer;
    float single;
    double wide;
    CUtensorMap *map;
};

struct step {
    int function, arg_count;
    bool chained, is_map[MAX_ARGS];
    int64_t grid[3], block[3], cluster[3], shared;
    union cell *args;
};

static CUresult ruled_out(struct call *c)
{
    c->failed = true;
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Zeroed buffers are taken last, so that one memset serves them all. */
HELPER int64_t take_scratch(struct call *c, int64_t bytes, bool zeroed)
{
    bytes = (within(c, bytes, 0, INT64_C(1) << 56) + ALIGN - 1) & -ALIGN;
    c->used_bytes += bytes;
    c->zeroed_bytes += zeroed ? bytes : 0;
    return c->scratch + c->used_bytes - bytes;
}

/* The lists are outermost first and in elements. What the driver refuses rules the plan out. */
HELPER void encode_map(struct call *c, CUtensorMap *map, int64_t address, int bytes, int rank, int64_t swizzle,
                       const int64_t *sizes, const int64_t *strides, const int64_t *box)
{
    cuuint64_t inner_sizes[5], stride_bytes[5] = {0};
    cuuint32_t inner_box[5], steps[5] = {1, 1, 1, 1, 1};
    for (int i = 0; i < rank; i++) {
        inner_sizes[i] = (cuuint64_t)sizes[rank - 1 - i];
        inner_box[i] = (cuuint32_t)within(c, box[rank - 1 - i], 1, 256);
        if (i > 0)
            stride_bytes[i - 1] = (cuuint64_t)multiply(c, strides[rank - 1 - i], bytes);
    }
    CUtensorMapDataType type = bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                               : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                               : bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                            : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    CUtensorMapSwizzle order = swizzle == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                               : swizzle == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                               : swizzle == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                               : CU_TENSOR_MAP_SWIZZLE_NONE;
    require(c, !c->failed && cuTensorMapEncodeTiled(map, type, (cuuint32_t)rank, (void *)(intptr_t)address,
                                 inner_sizes, stride_bytes, inner_box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, order,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
}

static CUresult launch(const struct call *c, const struct step *step, bool chained)
{
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {(unsigned)step->grid[0], (unsigned)step->grid[1], (unsigned)step->grid[2],
                             (unsigned)step->block[0], (unsigned)step->block[1], (unsigned)step->block[2],
                             (unsigned)step->shared, c->stream, attributes, 0};
    if (step->cluster[0] > 1 || step->cluster[1] > 1 || step->cluster[2] > 1)
        attributes[config.numAttrs++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {(unsigned)step->cluster[0], (unsigned)step->cluster[1],
                                 (unsigned)step->cluster[2]}};
    if (chained && c->kernels->sm >= 90)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    void *args[MAX_ARGS];
    for (int i = 0; i < step->arg_count; i++)
        args[i] = step->is_map[i] ? (void *)step->args[i].map : &step->args[i];
    return cuLaunchKernelEx(&config, c->kernels->functions[step->function], args, NULL);
}

static CUresult run(struct call *c, const struct step *steps, int count)
{
    for (int i = 0; i < count; i++)
        for (int d = 0; d < 3; d++) {
            within(c, steps[i].grid[d], 1, INT32_MAX);
            within(c, steps[i].block[d], 1, 1024);
            within(c, steps[i].cluster[d], 1, 16);
            within(c, steps[i].shared, 0, INT32_MAX);
        }
    if (c->failed)
        return ruled_out(c);
    int64_t needed = c->used_bytes ? c->used_bytes + ALIGN : 0;
    if (c->wanted_bytes) {
        *c->wanted_bytes = (size_t)needed;
        return CUDA_SUCCESS;
    }
    if (c->scratch_bytes < needed)
        return CUDA_ERROR_INVALID_VALUE;
    if (c->zeroed_bytes)
        TRY(cuMemsetD8Async((CUdeviceptr)(c->scratch + c->used_bytes - c->zeroed_bytes), 0,
                            (size_t)c->zeroed_bytes, c->stream));
    for (int i = 0; i < count; i++)
        TRY(launch(c, &steps[i], steps[i].chained && (i > 0 || !c->zeroed_bytes)));
    return CUDA_SUCCESS;
}

/* The plans and their ops */
@OPS@
