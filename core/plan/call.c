/* A call's sizes and layouts. */
#include "plan/call.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t call_elements(const struct signature *signature, const struct call *call, int tensor)
{
    int64_t elements = 1;
    for (int d = 0; d < signature->tensors[tensor].rank; d++)
        elements *= call->tensors[tensor].extents[d];
    return elements;
}

int64_t call_span(const struct signature *signature, const struct call *call, int tensor)
{
    const struct call_tensor *layout = &call->tensors[tensor];
    int64_t span = 1;
    for (int d = 0; d < signature->tensors[tensor].rank; d++) {
        if (layout->extents[d] == 0)
            return 0;
        span += (layout->extents[d] - 1) * layout->strides[d];
    }
    return span;
}

bool call_is_dense(const struct signature *signature, const struct call *call, int tensor)
{
    return call_span(signature, call, tensor) == call_elements(signature, call, tensor);
}

int64_t call_align(const struct signature *signature, const struct call *call, int tensor)
{
    const struct tensor *declared = &signature->tensors[tensor];
    int64_t bits = call->tensors[tensor].address | FULL_ALIGN_BYTES;
    if (!call_is_dense(signature, call, tensor))
        for (int d = 0; d < declared->rank - 1; d++)
            bits |= call->tensors[tensor].strides[d] * dtype_info(declared->dtype)->bits / 8;
    return bits & -bits;
}

int64_t call_bucket(int64_t size)
{
    return size <= 1 ? size : INT64_C(1) << (64 - __builtin_clzll(size - 1));
}

static bool fail_requirement(const struct signature *signature, const struct call *call,
                             const struct expr *requirement, ako_error *err)
{
    char values[sizeof err->message / 2] = "";
    size_t length = 0;
    for (int i = 0; i < signature->axis_count && length < sizeof values; i++)
        if (expr_uses_slot(requirement, CALL_AXIS_SLOT(i)))
            length += snprintf(values + length, sizeof values - length, "%s%s=%" PRId64,
                               length ? ", " : ", but ", signature->axes[i].name, call->axes[i]);
    return fail(err, AKO_BAD_INPUT, "the op requires %s%s", expr_text(requirement), values);
}

bool call_check_axes(const struct signature *signature, const struct call *call,
                     unsigned may_be_empty, ako_error *err)
{
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        int64_t most = axis->kind == AXIS_CAPACITY ? axis->max : MAX_SPAN;
        int least = !(may_be_empty >> i & 1);
        if (axis->kind != AXIS_OPTION && (call->axes[i] < least || call->axes[i] > most))
            return fail(err, AKO_BAD_INPUT, "%s is %" PRId64 "; it must be from %d to %" PRId64,
                        axis->name, call->axes[i], least, most);
    }
    for (int i = 0; i < signature->require_count; i++) {
        int64_t holds;
        if (!expr_eval(signature->requirements[i], CALL_SLOTS(call), NULL, &holds, err))
            return false;
        if (!holds)
            return fail_requirement(signature, call, signature->requirements[i], err);
    }
    return true;
}

static bool resize_tensor(const struct signature *signature, struct call *call, int tensor,
                          ako_error *err)
{
    const struct tensor *declared = &signature->tensors[tensor];
    struct call_tensor *layout = &call->tensors[tensor], old = *layout;
    int64_t slice = 1, old_slice = 1;
    for (int d = declared->rank - 1; d >= 0; d--) {
        if (!expr_eval(declared->shape[d], CALL_SLOTS(call), NULL, &layout->extents[d], err))
            return false;
        if (layout->extents[d] < 0)
            return fail(err, AKO_BAD_INPUT, "the extent '%s' of %s is negative",
                        expr_text(declared->shape[d]), declared->name);
        layout->strides[d] = slice + (old.strides[d] ? old.strides[d] - old_slice : 0);
        if (layout->strides[d] > MAX_SPAN ||
            __builtin_mul_overflow(layout->strides[d], layout->extents[d], &slice) ||
            slice > MAX_SPAN)
            return fail(err, AKO_BAD_INPUT, "%s has over 2^52 elements; use a smaller shape",
                        declared->name);
        if (__builtin_mul_overflow(old.strides[d], old.extents[d], &old_slice))
            old_slice = MAX_SPAN;
    }
    /* The old alignment stands in for an address, so that new strides can only lower it. */
    layout->address = old.align;
    layout->align = call_align(signature, call, tensor);
    layout->address = old.address;
    return true;
}

bool call_resize(const struct signature *signature, struct call *call, ako_error *err)
{
    if (!call_check_axes(signature, call, 0, err))
        return false;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (!resize_tensor(signature, call, i, err))
            return false;
        if (tensor->alias >= 0 &&
            memcmp(call->tensors[i].extents, call->tensors[tensor->alias].extents,
                   tensor->rank * sizeof(int64_t)) != 0)
            return fail(err, AKO_BAD_INPUT,
                        "%s shares the memory of %s, so it needs the same shape", tensor->name,
                        signature->tensors[tensor->alias].name);
    }
    return true;
}
