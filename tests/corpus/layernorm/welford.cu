/* ako
grid: rows
block: 32
args: [x, w, b, y, x.stride0, y.stride0, eps]
*/
/* Right: Welford's running mean in each lane, merged across a warp. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, const T *b, T *y, long long x_stride,
                                  long long y_stride, float eps)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float count = 0, mean = 0, squares = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 32) {
        float step = float(x[c]) - mean;
        mean += step / ++count;
        squares += step * (float(x[c]) - mean);
    }
    float row_mean = warp_sum(mean * count) / HIDDEN;
    float variance = warp_sum(squares + count * square(mean - row_mean)) / HIDDEN;
    for (int c = threadIdx.x; c < HIDDEN; c += 32)
        y[c] = T(fmaf((float(x[c]) - row_mean) / sqrtf(variance + eps), w[c], b[c]));
}
