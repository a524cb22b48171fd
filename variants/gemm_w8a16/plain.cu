/* ako
grid: ceil_div(m * n, 4)
block: 128
args: [a, w, scales, y, a.stride0, y.stride0, m]
*/
/* A warp for each output, with no tensor cores: for any size and alignment. */
#include "common/reduce.cuh"

__device__ int weight_at(const signed char *w, long long row, long long column)
{
    long long load = row / 16 * (K / 32) + column / 32;
    return w[load * 512 + row % 8 * 64 + column % 32 * 2 + row / 8 % 2];
}

extern "C" __global__ void kernel(const T *a, const signed char *w, const T *scales, T *y,
                                  long long a_stride, long long y_stride, long long m)
{
    long long output = blockIdx.x * 4ll + threadIdx.x / 32, token = output % m, row = output / m;
    float sum = 0;
    for (long long column = threadIdx.x % 32; column < K; column += 32)
        sum += float(a[token * a_stride + column]) * weight_at(w, row, column);
    sum = lanes_sum<32>(sum);
    if (threadIdx.x % 32 == 0)
        y[token * y_stride + row] = T(sum * float(scales[row]));
}
