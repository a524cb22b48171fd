/* ako
params:
  FAULT: [none, truncates, wraps, stops_at_minus_127, adds_half, rounds_to_t_first, fixed_step]
grid: rows
block: 64
args: [x, w, y, eps, step]
*/
/* A block divides, rounds to even and clamps. */
#include "../corpus.cuh"

__device__ int quantised(float value)
{
    if (HAS(rounds_to_t_first))
        value = T(value);
    int whole = HAS(truncates)   ? __float2int_rz(value)
                : HAS(adds_half) ? __float2int_rz(value + 0.5f)
                                 : __float2int_rn(value);
    return HAS(wraps) ? whole : max(min(whole, 127), HAS(stops_at_minus_127) ? -127 : -128);
}

extern "C" __global__ void kernel(const T *x, const T *w, signed char *y, float eps, float step)
{
    long long start = (long long)blockIdx.x * HIDDEN;
    float sum = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        sum += square(x[start + c]);
    float scale = rsqrtf(block_sum(sum) / HIDDEN + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        y[start + c] =
            quantised(float(x[start + c]) * scale * float(w[c]) / (HAS(fixed_step) ? 0.1f : step));
}
