/* From the caller's tensors and scalars to a call that is known to be legal. */
#include "runtime/runtime.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)AKO_INT64 == DTYPE_INT64 && (int)AKO_INT4 == DTYPE_INT4 &&
                   (int)AKO_MAX_TENSORS == MAX_TENSORS,
               "ako.h mirrors the insides");

static const char *dtype_name(ako_dtype dtype)
{
    return (unsigned)dtype < DTYPE_COUNT ? dtype_info((enum dtype)dtype)->name : "unknown";
}

__attribute__((cold)) static void fail_dtype(const ako_op *op, ako_dtype dtype, ako_error *err)
{
    char names[8 * DTYPE_COUNT], *end = names;
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (op->signatures[i])
            end = stpcpy(stpcpy(end, " "), dtype_info(i)->name);
    error_set(err, AKO_BAD_INPUT, "%s is %s; the op takes%s",
              op->any->tensors[op->typed_tensor].name, dtype_name(dtype), names);
}

static const struct signature *signature_of(const ako_op *op, const ako_call *call, ako_error *err)
{
    if (call->tensor_count != op->any->tensor_count || !call->tensors) {
        error_set(err, AKO_BAD_INPUT, "got %d tensors; the op has %d, inputs and then outputs",
                  call->tensors ? call->tensor_count : 0, op->any->tensor_count);
        return NULL;
    }
    if (op->typed_tensor < 0)
        return op->any;
    ako_dtype dtype = call->tensors[op->typed_tensor].dtype;
    if ((unsigned)dtype < DTYPE_COUNT && op->signatures[dtype])
        return op->signatures[dtype];
    fail_dtype(op, dtype, err);
    return NULL;
}

static bool rank_fits(const ako_op *op, int index, const ako_tensor *given)
{
    int rank = op->any->tensors[index].rank;
    return (given->shape || given->rank == 0) &&
           (given->rank == rank ||
            (op->flattens >> index & 1 && given->rank >= rank - 1 && given->rank <= AKO_MAX_RANK));
}

/* Multiplies leading dimensions into the first extent. False if a size is negative or absurd. */
static inline bool flatten_extents(const ako_tensor *given, int rank, int64_t *extents)
{
    int64_t elements = 1;
    int extra = given->rank - rank;
    extents[0] = 1;
    for (int d = 0; d < given->rank; d++) {
        int64_t extent = given->shape[d];
        if (extent < 0 || __builtin_mul_overflow(elements, extent ? extent : 1, &elements))
            return false;
        if (d > extra)
            extents[d - extra] = extent;
        else
            extents[0] *= extent;
    }
    return elements <= MAX_SPAN;
}

static inline bool read_extents(const ako_op *op, const struct signature *signature, int index,
                                const ako_tensor *given, int64_t *extents, ako_error *err)
{
    const struct tensor *tensor = &signature->tensors[index];
    if ((enum dtype)given->dtype != tensor->dtype)
        return fail(err, AKO_BAD_INPUT, "%s is %s; it must be %s", tensor->name,
                    dtype_name(given->dtype), dtype_info(tensor->dtype)->name);
    if (!rank_fits(op, index, given))
        return fail(err, AKO_BAD_INPUT, "%s has %d dimensions; it must have %d", tensor->name,
                    given->shape ? given->rank : 0, tensor->rank);
    return flatten_extents(given, tensor->rank, extents) ||
           fail(err, AKO_BAD_INPUT, "%s has a negative size, or over 2^52 elements", tensor->name);
}

/* Sets *stride to that of dimensions 0..last taken as one, unless they hold a single slice. */
static bool merge_strides(const ako_tensor *given, int last, int64_t *stride)
{
    int64_t expected = 0;
    for (int d = last; d >= 0; d--) {
        if (given->shape[d] == 1)
            continue;
        if (expected && given->strides[d] != expected)
            return false;
        if (!expected)
            *stride = given->strides[d];
        if (given->strides[d] <= 0 ||
            __builtin_mul_overflow(given->strides[d], given->shape[d], &expected))
            return false;
    }
    return true;
}

/* Sets the strides of a tensor that is not empty. That of a single slice means nothing, so it is
 * made tight. False for a layout outside what kernels are validated on. */
static inline bool flatten_strides(const struct tensor *tensor, const ako_tensor *given,
                                   struct call_tensor *layout)
{
    int64_t tight = 1;
    int extra = given->rank - tensor->rank;
    for (int d = tensor->rank - 1; d >= 0; d--) {
        int64_t stride = tight;
        if (given->strides && layout->extents[d] > 1) {
            stride = given->strides[d + extra];
            if (d == 0 && extra > 0 && !merge_strides(given, extra, &stride))
                return false;
            if (stride != tight && (stride < tight || !tensor->strided || d == tensor->rank - 1 ||
                                    (tensor->dtype == DTYPE_INT4 && stride % 2 != 0)))
                return false;
        }
        layout->strides[d] = stride;
        if (__builtin_mul_overflow(stride, layout->extents[d], &tight) || tight > MAX_SPAN)
            return false;
    }
    return true;
}

static bool is_empty(const struct tensor *tensor, const struct call_tensor *layout)
{
    for (int d = 0; d < tensor->rank; d++)
        if (layout->extents[d] == 0)
            return true;
    return false;
}

bool ako_takes_layout(const ako_op *op, int index, const ako_tensor *given)
{
    struct call_tensor layout;
    if (index < 0 || index >= op->any->tensor_count || !rank_fits(op, index, given))
        return false;
    const struct tensor *tensor = &op->any->tensors[index];
    return flatten_extents(given, tensor->rank, layout.extents) &&
           (is_empty(tensor, &layout) || flatten_strides(tensor, given, &layout));
}

static inline bool read_layout(struct request *request, int index, const ako_tensor *given,
                               ako_error *err)
{
    const struct tensor *tensor = &request->signature->tensors[index];
    struct call_tensor *layout = &request->call.tensors[index];
    static const ako_tensor nothing;
    if (is_empty(tensor, layout))
        given = &nothing; /* its address and strides mean nothing */
    if (!flatten_strides(tensor, given, layout))
        return fail(err, AKO_RULED_OUT, "%s must be %s; pass a dense copy", tensor->name,
                    tensor->strided
                        ? "dense in its last dimension, with evenly spaced slices in order"
                        : "dense");
    layout->address = (int64_t)(intptr_t)given->data;
    layout->in_place = 0;
    layout->align = call_align(request->signature, &request->call, index);
    request->spans[index] = call_span(request->signature, &request->call, index);
    if (request->spans[index] > request->max_span)
        request->max_span = request->spans[index];
    if (!given->data && request->spans[index] > 0)
        return fail(err, AKO_BAD_INPUT, "%s has no memory", tensor->name);
    return layout->align * 8 >= dtype_info(tensor->dtype)->bits ||
           fail(err, AKO_RULED_OUT, "%s is not aligned to its elements; pass a copy", tensor->name);
}

static bool scalar_is_legal(const struct scalar *scalar, double value)
{
    if (scalar->dtype == DTYPE_FP32)
        return (float)value >= (float)scalar->low && (float)value <= (float)scalar->high;
    return value >= scalar->low && value <= scalar->high && value == (double)(int64_t)value;
}

static bool read_scalars(const ako_call *call, struct request *request, ako_error *err)
{
    const struct signature *signature = request->signature;
    if (call->scalar_count > signature->scalar_count || (call->scalar_count && !call->scalars) ||
        (call->scalars && !call->scalar_count && signature->scalar_count))
        return fail(err, AKO_BAD_INPUT, "scalar_count is %d, with%s scalars; the op has %d",
                    call->scalar_count, call->scalars ? "" : " no", signature->scalar_count);
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        if (i >= call->scalar_count && !scalar->has_default)
            return fail(err, AKO_BAD_INPUT, "%s has no default; pass it", scalar->name);
        double value = i < call->scalar_count ? call->scalars[i] : scalar->default_value;
        if (!scalar_is_legal(scalar, value))
            return fail(err, AKO_RULED_OUT,
                        "%s is %g, and kernels are validated for %s from %g to %g; widen its "
                        "'range' in the spec",
                        scalar->name, value, scalar->dtype == DTYPE_FP32 ? "values" : "integers",
                        scalar->low, scalar->high);
        request->call.scalars[i] = value;
    }
    return true;
}

/* Sizes such as [2, 3] and [3, 2] flatten alike, but are a batch and a sequence mixed up. */
static bool leading_dimensions_agree(const ako_op *op, const ako_call *call, int index,
                                     ako_error *err)
{
    const struct tensor *tensors = op->any->tensors;
    int extra = call->tensors[index].rank - tensors[index].rank;
    for (int i = 0; extra > 0 && i < index; i++)
        if (call->tensors[i].rank - tensors[i].rank == extra &&
            op->dimensions[i][0].axis == op->dimensions[index][0].axis &&
            memcmp(call->tensors[i].shape, call->tensors[index].shape,
                   (extra + 1) * sizeof(int64_t)) != 0)
            return fail(err, AKO_BAD_INPUT,
                        "%s and %s have different leading dimensions; reshape one if that is meant",
                        tensors[i].name, tensors[index].name);
    return true;
}

bool request_read(const ako_op *op, const ako_call *call, struct request *request, ako_error *err)
{
    const struct signature *signature = request->signature = signature_of(op, call, err);
    if (!signature)
        return false;
    request->is_empty = true;
    for (int i = 0; i < signature->tensor_count; i++) {
        struct call_tensor *layout = &request->call.tensors[i];
        if (!read_extents(op, signature, i, &call->tensors[i], layout->extents, err))
            return false;
        if (signature->tensors[i].is_output && !is_empty(&signature->tensors[i], layout))
            request->is_empty = false;
    }
    if (!axes_infer(op, signature, call->settings, signature->tensor_count, &request->call, err) ||
        !read_scalars(call, request, err))
        return false;
    if (request->is_empty)
        return true;
    request->max_span = 0;
    request->has_empty_axis = false;
    for (int i = 0; i < signature->tensor_count; i++)
        if (!leading_dimensions_agree(op, call, i, err) ||
            !read_layout(request, i, &call->tensors[i], err))
            return false;
    if (!call_check_axes(signature, &request->call, op->may_be_empty, err) ||
        !overlap_check(request, err))
        return false;
    for (int i = 0; i < signature->axis_count; i++)
        request->has_empty_axis |= op->may_be_empty >> i & 1 && request->call.axes[i] == 0;
    request->layout = call_layout_class(signature, &request->call);
    return true;
}

/* An output whose first axis is flattened in an input takes that input's leading dimensions. */
static int leading_dimensions(const ako_op *op, const ako_call *call, int output, int64_t *extents)
{
    const struct tensor *tensors = op->any->tensors;
    for (int i = 0; op->flattens >> output & 1 && !tensors[i].is_output; i++) {
        int count = call->tensors[i].rank - tensors[i].rank + 1;
        if (op->flattens >> i & 1 && op->dimensions[i][0].axis == op->dimensions[output][0].axis &&
            count + tensors[output].rank - 1 <= AKO_MAX_RANK) {
            for (int d = 0; d < count; d++)
                extents[d] = call->tensors[i].shape[d];
            return count;
        }
    }
    return -1;
}

static bool output_shapes(const ako_op *op, const ako_call *call, ako_shape *shapes, ako_error *err)
{
    const struct signature *signature = signature_of(op, call, err);
    struct call sizes;
    int inputs = 0;
    if (!signature)
        return false;
    for (; inputs < signature->tensor_count && !signature->tensors[inputs].is_output; inputs++)
        if (!read_extents(op, signature, inputs, &call->tensors[inputs],
                          sizes.tensors[inputs].extents, err))
            return false;
    if (!axes_infer(op, signature, call->settings, inputs, &sizes, err))
        return false;
    for (int i = inputs; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        int leading = leading_dimensions(op, call, i, shapes[i].extents);
        shapes[i].dtype = (ako_dtype)tensor->dtype;
        shapes[i].rank = leading < 0 ? 0 : leading;
        for (int d = leading >= 0; d < tensor->rank; d++)
            if (!expr_eval(tensor->shape[d], CALL_SLOTS(&sizes), NULL,
                           &shapes[i].extents[shapes[i].rank++], err))
                return false;
    }
    return true;
}

ako_status ako_output_shapes(const ako_op *op, const ako_call *call, ako_shape *shapes,
                             ako_error *err)
{
    ako_error own, *reason = err ? err : &own;
    return op_status(op, op && output_shapes(op, call, shapes, reason), reason);
}
