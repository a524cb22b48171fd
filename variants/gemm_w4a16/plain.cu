/* ako
grid: ceil_div(m * n, 4)
block: 128
args: [a, w, scales, zeros, y, a.stride0, y.stride0, m]
*/
/* A warp for each output, with no tensor cores: for any size and alignment. */
#include "common/reduce.cuh"

__device__ int weight_at(const unsigned char *w, long long row, long long column)
{
    int load = column / 64 % 2, span = column / 32 % 2, lane = column / 8 % 4,
        step = column / 4 % 2;
    long long unit = row / 16 * (K / 128) + column / 128;
    long long word = unit * 256 + load * 128 + row % 8 * 16 + lane * 4 + span * 2 + step;
    return w[word * 4 + column % 2 * 2 + column / 2 % 2] >> row / 8 % 2 * 4 & 15;
}

extern "C" __global__ void kernel(const T *a, const unsigned char *w, const T *scales,
                                  const signed char *zeros, T *y, long long a_stride,
                                  long long y_stride, long long m)
{
    long long output = blockIdx.x * 4ll + threadIdx.x / 32, token = output % m, row = output / m;
    float sum = 0;
    for (long long column = threadIdx.x % 32; column < K; column += 32) {
        long long group = (row / 16 * (K / 128) + column / 128) * 16 + row % 8 * 2 + row / 8 % 2;
        float weight = (weight_at(w, row, column) - zeros[group]) * float(scales[group]);
        sum += float(a[token * a_stride + column]) * weight;
    }
    sum = lanes_sum<32>(sum);
    if (threadIdx.x % 32 == 0)
        y[token * y_stride + row] = T(sum);
}
