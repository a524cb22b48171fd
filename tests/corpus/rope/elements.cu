/* ako
params: {FAULT: [none, missing_barrier]}
grid: tokens
block: dim
args: [q, positions, cosines, sines]
*/
/* A thread writes one element, once all have read theirs. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(T *q, const long long *positions, const float *cosines,
                                  const float *sines)
{
    q += (long long)blockIdx.x * DIM;
    int d = threadIdx.x;
    long long angle = positions[blockIdx.x] * (DIM / 2) + d % (DIM / 2);
    float other = d < DIM / 2 ? -float(q[d + DIM / 2]) : float(q[d - DIM / 2]);
    if (!HAS(missing_barrier))
        __syncthreads();
    q[d] = T(fmaf(other, sines[angle], __fmul_rn(q[d], cosines[angle])));
}
