/* ako
params: {FAULT: [none, no_causal_mask, mask_off_by_one, unused_slots_leak, empty_gives_nan]}
grid: [batch, slots]
block: dim
args: [q, k, v, lengths, o]
*/
/* A thread holds all scores of a query, and sums one output. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *lengths, T *o)
{
    long long first = (long long)blockIdx.x * SLOTS, query = first + blockIdx.y;
    int seen = HAS(no_causal_mask) ? SLOTS : blockIdx.y + (HAS(mask_off_by_one) ? 2 : 1);
    seen = min(seen, lengths[blockIdx.x]);
    float scores[SLOTS], top = -INFINITY, total = 0, sum = 0;
    for (int j = 0; j < seen; j++) {
        scores[j] = 0;
        for (int d = 0; d < DIM; d++)
            scores[j] += float(q[query * DIM + d]) * float(k[(first + j) * DIM + d]);
        top = fmaxf(top, scores[j]);
    }
    for (int j = 0; j < (HAS(unused_slots_leak) ? SLOTS : seen); j++) {
        float weight = j < seen ? expf((scores[j] - top) / 4) : 0;
        total += weight;
        sum += weight * float(v[(first + j) * DIM + threadIdx.x]);
    }
    o[query * DIM + threadIdx.x] = T(seen || HAS(empty_gives_nan) ? sum / total : 0);
}
