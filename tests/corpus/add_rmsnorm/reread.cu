/* ako
params: {FAULT: [none, adds_again]}
grid: rows
block: 64
args: [x, residual, w, y, total, x.stride0, residual.stride0, y.stride0, total.stride0, eps]
*/
/* A block writes the sum and reads it back. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *residual, const T *w, T *y, T *total,
                                  long long x_stride, long long residual_stride, long long y_stride,
                                  long long total_stride, float eps)
{
    x += blockIdx.x * x_stride;
    residual += blockIdx.x * residual_stride;
    total += blockIdx.x * total_stride;
    float sum = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 64) {
        total[c] = x[c] + residual[c];
        sum += square(total[c]);
    }
    float scale = rsqrtf(block_sum(sum) / HIDDEN + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 64) {
        T value = HAS(adds_again) ? x[c] + residual[c] : total[c];
        y[blockIdx.x * y_stride + c] = T(float(value) * scale) * w[c];
    }
}
