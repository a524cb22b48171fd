/* ako
params: {FAULT: [none, unrounded_sum]}
where: hidden <= 8192
grid: rows
block: 32
args: [x, residual, w, y, total, x.stride0, residual.stride0, y.stride0, total.stride0, eps]
*/
/* A warp keeps the sum in shared memory. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *residual, const T *w, T *y, T *total,
                                  long long x_stride, long long residual_stride, long long y_stride,
                                  long long total_stride, float eps)
{
    __shared__ float held[HIDDEN];
    long long row = blockIdx.x;
    float sum = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 32) {
        float exact = float(x[row * x_stride + c]) + float(residual[row * residual_stride + c]);
        total[row * total_stride + c] = T(exact);
        held[c] = HAS(unrounded_sum) ? exact : float(T(exact));
        sum += square(held[c]);
    }
    float scale = 1 / sqrtf(warp_sum(sum) / HIDDEN + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 32)
        y[row * y_stride + c] = T(held[c] * scale * float(w[c]));
}
