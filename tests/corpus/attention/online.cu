/* ako
where: dim <= 32
grid: [batch, slots]
block: 32
args: [q, k, v, lengths, o]
*/
/* Right: as flash attention, with a running maximum, powers of two and weights rounded to T. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *lengths, T *o)
{
    long long first = (long long)blockIdx.x * SLOTS, query = first + blockIdx.y;
    int d = threadIdx.x;
    float top = -INFINITY, total = 0, sum = 0;
    for (int j = 0; j <= blockIdx.y && j < lengths[blockIdx.x]; j++) {
        float score =
            warp_sum(d < DIM ? float(q[query * DIM + d]) * float(k[(first + j) * DIM + d]) : 0);
        float next = fmaxf(top, score), weight = exp2f((score - next) * 0.36067376f);
        float shrink = exp2f((top - next) * 0.36067376f);
        total = total * shrink + weight;
        sum = sum * shrink + (d < DIM ? float(T(weight)) * float(v[(first + j) * DIM + d]) : 0);
        top = next;
    }
    if (d < DIM)
        o[query * DIM + d] = T(total > 0 ? sum / total : 0);
}
