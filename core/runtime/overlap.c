/* An output may share memory with another tensor only by being exactly in its alias's place. */
#include "runtime/runtime.h"
#include <string.h>

static int64_t to_bytes(const struct request *request, int tensor, int64_t elements)
{
    return (elements * dtype_info(request->signature->tensors[tensor].dtype)->bits + 7) / 8;
}

int64_t overlap_range_bytes(const struct request *request, int tensor)
{
    return to_bytes(request, tensor, request->spans[tensor]);
}

/* How far the tensor's bytes reach past its address, counted modulo `period`. */
static int64_t reach_within(const struct request *request, int tensor, int64_t period)
{
    const struct call_tensor *layout = &request->call.tensors[tensor];
    int last = request->signature->tensors[tensor].rank - 1;
    int64_t reach = to_bytes(request, tensor, last < 0 ? 1 : layout->extents[last]);
    for (int d = 0; d < last; d++)
        reach +=
            (layout->extents[d] - 1) * (to_bytes(request, tensor, layout->strides[d]) % period);
    return reach;
}

/* Whether each lies in the other's gaps, as slices of one fused tensor do. */
static bool are_interleaved(const struct request *request, int a, int b)
{
    const struct call_tensor *tensors = request->call.tensors;
    for (int d = 0; d < request->signature->tensors[a].rank - 1; d++) {
        int64_t period = to_bytes(request, a, tensors[a].strides[d]);
        int64_t offset = (tensors[b].address - tensors[a].address) % period;
        offset += offset < 0 ? period : 0;
        if (offset >= reach_within(request, a, period) &&
            offset + reach_within(request, b, period) <= period)
            return true;
    }
    return false;
}

static bool overlap(const struct request *request, int a, int b)
{
    int64_t a_start = request->call.tensors[a].address, b_start = request->call.tensors[b].address;
    if (a_start <= b_start ? b_start - a_start >= overlap_range_bytes(request, a)
                           : a_start - b_start >= overlap_range_bytes(request, b))
        return false;
    return request->spans[a] && request->spans[b] && !are_interleaved(request, a, b) &&
           !are_interleaved(request, b, a);
}

static bool is_in_place(const struct tensor *tensor, const struct call *call, int index)
{
    const struct call_tensor *output = &call->tensors[index],
                             *input = &call->tensors[tensor->alias];
    return output->address == input->address &&
           memcmp(output->strides, input->strides, tensor->rank * sizeof(int64_t)) == 0;
}

/* No copy can make two results fit one place. */
static bool outputs_are_apart(const struct request *request, ako_error *err)
{
    const struct tensor *tensors = request->signature->tensors;
    for (int i = request->signature->tensor_count - 1; i >= 0 && tensors[i].is_output; i--)
        for (int j = i - 1; j >= 0 && tensors[j].is_output; j--)
            if (overlap(request, i, j))
                return fail(err, AKO_BAD_INPUT, "%s overlaps %s; give it memory of its own",
                            tensors[i].name, tensors[j].name);
    return true;
}

bool overlap_check(struct request *request, ako_error *err)
{
    const struct tensor *tensors = request->signature->tensors;
    if (!outputs_are_apart(request, err))
        return false;
    for (int i = request->signature->tensor_count - 1; i >= 0 && tensors[i].is_output; i--) {
        bool in_place = tensors[i].alias >= 0 && is_in_place(&tensors[i], &request->call, i);
        request->call.tensors[i].in_place = in_place;
        if (tensors[i].updates && !in_place)
            return fail(err, AKO_BAD_INPUT, "%s updates %s, so pass the same tensor for both",
                        tensors[i].name, tensors[tensors[i].alias].name);
        for (int j = 0; j < i; j++)
            if (!(in_place && j == tensors[i].alias) && overlap(request, i, j))
                return fail(err, AKO_RULED_OUT, "%s overlaps %s; give it memory of its own",
                            tensors[i].name, tensors[j].name);
    }
    return true;
}
