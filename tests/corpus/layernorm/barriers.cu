/* ako
params:
  FAULT: [none, read_too_soon, reused_too_soon]
grid: rows
block: 128
args: [x, w, b, y, x.stride0, y.stride0, eps]
*/
/* Two sums share one array. The warps have equal work, so on a GPU they run in step by themselves. */
#include "../corpus.cuh"

__device__ float total(float value)
{
    __shared__ float sums[4];
    value = warp_sum(value);
    if (!HAS(reused_too_soon))
        __syncthreads();
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    if (!HAS(read_too_soon))
        __syncthreads();
    return sums[0] + sums[1] + sums[2] + sums[3];
}

extern "C" __global__ void kernel(const T *x, const T *w, const T *b, T *y, long long x_stride,
                                  long long y_stride, float eps)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float sum = 0, squares = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 128)
        sum += float(x[c]);
    float mean = total(sum) / HIDDEN;
    for (int c = threadIdx.x; c < HIDDEN; c += 128)
        squares += square(float(x[c]) - mean);
    float scale = rsqrtf(total(squares) / HIDDEN + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 128)
        y[c] = T((float(x[c]) - mean) * scale * float(w[c]) + float(b[c]));
}
