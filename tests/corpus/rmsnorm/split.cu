/* ako
params:
  FAULT: [none, dropped_split, plain_add, scratch_left_dirty]
scratch:
  sums: {bytes: rows * 4, zeroed: true}
launches:
  - {kernel: accumulate, grid: [rows, 4], block: 32, args: [x, x.stride0, sums]}
  - {kernel: finish, grid: rows, block: 64, args: [x, w, y, x.stride0, y.stride0, sums, eps]}
*/
/* Four blocks add their shares of a row with atomics, in any order. */
#include "../corpus.cuh"

extern "C" __global__ void accumulate(const T *x, long long x_stride, float *sums)
{
    float sum = 0;
    for (int c = blockIdx.y * 32 + threadIdx.x; c < HIDDEN; c += 4 * 32)
        sum += square(x[blockIdx.x * x_stride + c]);
    sum = warp_sum(sum);
    if (threadIdx.x != 0 || (HAS(dropped_split) && blockIdx.y == 3))
        return;
    if (HAS(plain_add))
        sums[blockIdx.x] += sum;
    else
        atomicAdd(&sums[blockIdx.x], sum);
}

extern "C" __global__ void finish(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, float *sums, float eps)
{
    float scale = rsqrtf(sums[blockIdx.x] / HIDDEN + eps);
    __syncthreads();
    if (threadIdx.x == 0 && !HAS(scratch_left_dirty))
        sums[blockIdx.x] = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        y[blockIdx.x * y_stride + c] = T(float(x[blockIdx.x * x_stride + c]) * scale * float(w[c]));
}
