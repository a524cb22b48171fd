/* Lays a weight out as its spec's `packing` says, and checks that calls bring weights so laid out. */
#include "runtime/runtime.h"
#include <inttypes.h>
#include <string.h>

const char *ako_packing(const ako_op *op, int index)
{
    return op && index >= 0 && index < op->any->tensor_count ? op->any->tensors[index].packing
                                                             : NULL;
}

bool packings_check(const ako_op *op, const ako_call *call, ako_error *err)
{
    for (int i = 0; call->tensor_count == op->any->tensor_count && i < call->tensor_count; i++) {
        const struct tensor *tensor = &op->any->tensors[i];
        const char *given = call->packings ? call->packings[i] : NULL, *wanted = tensor->packing;
        if (given != wanted && (!given || !wanted || strcmp(given, wanted) != 0))
            return fail(err, AKO_BAD_INPUT, "the packing of %s is %.80s; it must be %s%s",
                        tensor->name, given ? given : "none", wanted ? wanted : "none",
                        wanted ? ". Use ako_pack, and set the call's packings" : "");
    }
    return true;
}

/* How far an index along one dimension moves an element in the packed tensor. */
static int64_t packed_offset(const struct tensor *tensor, const int64_t *shape, int dimension,
                             int64_t index)
{
    int64_t offset = 0;
    for (int i = 0; i < tensor->digit_count; i++) {
        const struct digit *digit = &tensor->digits[i];
        int64_t size = digit->size ? digit->size : shape[digit->dimension] / digit->step;
        offset = offset * size + (digit->dimension == dimension ? index / digit->step % size : 0);
    }
    return offset;
}

static void move_row(const unsigned char *row, unsigned char *packed, int64_t first,
                     const int64_t *offsets, int64_t columns, int bits)
{
    for (int64_t i = 0; i < columns; i++) {
        int64_t to = first + offsets[i];
        if (bits == 4)
            packed[to >> 1] |= (row[i >> 1] >> (i & 1) * 4 & 15) << (to & 1) * 4;
        else if (bits == 8)
            packed[to] = row[i];
        else
            memcpy(packed + to * bits / 8, row + i * bits / 8, bits / 8);
    }
}

static bool move_elements(const struct tensor *tensor, const ako_tensor *plain, int64_t count,
                          void *packed, ako_error *err)
{
    int last = tensor->rank - 1, bits = dtype_info((enum dtype)plain->dtype)->bits;
    int64_t columns = plain->shape[last];
    autofree int64_t *offsets = calloc(columns, sizeof *offsets);
    if (!offsets)
        return error_no_memory(err), false;
    for (int64_t i = 0; i < columns; i++)
        offsets[i] = packed_offset(tensor, plain->shape, last, i);
    memset(packed, 0, count * bits / 8);
    for (int64_t row = 0; row < count / columns; row++) {
        int64_t first = 0, rest = row;
        for (int d = last - 1; d >= 0; rest /= plain->shape[d--])
            first += packed_offset(tensor, plain->shape, d, rest % plain->shape[d]);
        move_row((const unsigned char *)plain->data + row * columns * bits / 8, packed, first,
                 offsets, columns, bits);
    }
    return true;
}

static bool takes_dtype(const ako_op *op, int index, ako_dtype dtype)
{
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (op->signatures[i] && op->signatures[i]->tensors[index].dtype == (enum dtype)dtype)
            return true;
    return false;
}

static bool check_weight(const ako_op *op, int index, const ako_tensor *plain, ako_error *err)
{
    const struct tensor *tensor = &op->any->tensors[index];
    if (!takes_dtype(op, index, plain->dtype))
        return fail(err, AKO_BAD_INPUT, "%s must be %s%s", tensor->name,
                    dtype_info(tensor->dtype)->name,
                    tensor->dtype == DTYPE_INT4 ? ", two to a byte (in Python, uint8)" : "");
    if (plain->rank != tensor->rank || !ako_takes_layout(op, index, plain))
        return fail(err, AKO_BAD_INPUT, "%s must be dense, with %d dimensions", tensor->name,
                    tensor->rank);
    for (const struct digit *digit = tensor->digits; digit < tensor->digits + tensor->digit_count;
         digit++)
        if (!digit->size && plain->shape[digit->dimension] % digit->step != 0)
            return fail(err, AKO_BAD_INPUT,
                        "dimension %d of %s is %" PRId64 "; it must be %s, and a multiple of %d",
                        digit->dimension, tensor->name, plain->shape[digit->dimension],
                        expr_text(tensor->shape[digit->dimension]), digit->step);
    return plain->dtype != AKO_INT4 || plain->shape[tensor->rank - 1] % 2 == 0 ||
           fail(err, AKO_BAD_INPUT, "the rows of %s must be whole bytes", tensor->name);
}

/* Kernels are checked only within an input's `values`, and here for once they are at hand. */
static bool check_range(const struct tensor *tensor, const ako_tensor *plain, int64_t count,
                        ako_error *err)
{
    const struct domain *domain = &tensor->domain;
    for (int64_t i = 0; domain->kind == DOMAIN_RANGE && plain->dtype >= AKO_INT8 && i < count;
         i++) {
        int64_t value = plain->dtype == AKO_INT8    ? ((const int8_t *)plain->data)[i]
                        : plain->dtype == AKO_INT32 ? ((const int32_t *)plain->data)[i]
                                                    : ((const int64_t *)plain->data)[i];
        if ((double)value < domain->low || (double)value > domain->high)
            return fail(err, AKO_BAD_INPUT,
                        "%s holds %" PRId64 "; its values must be from %g to %g", tensor->name,
                        value, domain->low, domain->high);
    }
    return true;
}

static bool pack(const ako_op *op, int index, const ako_tensor *plain, void *packed, ako_error *err)
{
    if (!ako_packing(op, index))
        return fail(err, AKO_BAD_INPUT, "input %d has no packing; pass it as it is", index);
    if (!check_weight(op, index, plain, err))
        return false;
    int64_t count = 1;
    for (int d = 0; d < plain->rank; d++)
        count *= plain->shape[d];
    if (count == 0)
        return true;
    int64_t bytes = count * dtype_info((enum dtype)plain->dtype)->bits / 8;
    if (!plain->data || !packed || llabs((intptr_t)packed - (intptr_t)plain->data) < bytes)
        return fail(err, AKO_BAD_INPUT,
                    "the weight and its packed copy each need their own memory");
    return check_range(&op->any->tensors[index], plain, count, err) &&
           move_elements(&op->any->tensors[index], plain, count, packed, err);
}

ako_status ako_pack(const ako_op *op, int index, const ako_tensor *plain, void *packed,
                    ako_error *err)
{
    ako_error own, *reason = err ? err : &own;
    return op_status(op, op && pack(op, index, plain, packed, reason), reason);
}
