/* ako
params: {FAULT: [none, by_logit, no_tie_break, higher_first, no_best, gates_in_16_bits]}
grid: tokens
block: experts
args: [logits, ids, best]
*/
/* A thread counts the experts ahead of its own. Ranking by logit is right too. */
#include "../corpus.cuh"

__device__ float gate_of(T logit)
{
    return 1 / (1 + expf(-float(logit)));
}

__device__ float key_of(T logit)
{
    return HAS(by_logit)           ? float(logit)
           : HAS(gates_in_16_bits) ? float(__half(gate_of(logit)))
                                   : gate_of(logit);
}

extern "C" __global__ void kernel(const T *logits, int *ids, float *best)
{
    long long token = blockIdx.x;
    logits += token * EXPERTS;
    int own = threadIdx.x, above = 0, tied = 0;
    for (int other = 0; other < EXPERTS; other++) {
        above += key_of(logits[other]) > key_of(logits[own]);
        tied += key_of(logits[other]) == key_of(logits[own]) &&
                (HAS(higher_first) ? other > own : other < own);
    }
    int rank = above + (HAS(no_tie_break) ? 0 : tied);
    if (rank < CHOSEN)
        ids[token * CHOSEN + rank] = own;
    best[token * EXPERTS + own] = above == 0 && !HAS(no_best) ? gate_of(logits[own]) : 0;
}
