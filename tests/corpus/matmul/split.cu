/* ako
params: {FAULT: [none, scratch_assumed_zero, partials_in_16_bits]}
scratch:
  sums: {bytes: m * n * 4}
launches:
  - {kernel: clear, grid: m, block: n, args: [sums]}
  - {kernel: accumulate, grid: [m, 3], block: n, args: [a, b, sums]}
  - {kernel: finish, grid: m, block: n, args: [sums, c]}
*/
/* Three blocks share the summed axis and add with atomics. */
#include "../corpus.cuh"

extern "C" __global__ void clear(float *sums)
{
    if (!HAS(scratch_assumed_zero))
        sums[thread_in_grid()] = 0;
}

extern "C" __global__ void accumulate(const T *a, const T *b, float *sums)
{
    float sum = 0;
    for (int l = blockIdx.y; l < K; l += 3)
        sum += float(a[(long long)blockIdx.x * K + l]) * float(b[threadIdx.x * K + l]);
    atomicAdd(&sums[thread_in_grid()], HAS(partials_in_16_bits) ? float(T(sum)) : sum);
}

extern "C" __global__ void finish(const float *sums, T *c)
{
    c[thread_in_grid()] = T(sums[thread_in_grid()]);
}
