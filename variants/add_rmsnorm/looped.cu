/* ako
params: {THREADS: [256, 512, 1024], HINTS: [0, 8]}
where:
  - hidden * sizeof(T) % 16 == 0
  - (x.align | residual.align | w.align | y.align | total.align) % 16 == 0
  - hidden * sizeof(T) >= 16 * THREADS
grid: rows
block: THREADS
chains: true
args: [x, residual, w, y, total, rows, eps, x.stride0, residual.stride0, y.stride0, total.stride0]
*/
/* A block loops over a row and reads it again from the caches: for rows too wide for registers. */
#include "add_rmsnorm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, const T *residual, const T *w, T *y, T *total, int rows, float eps,
           long long x_stride, long long residual_stride, long long y_stride,
           long long total_stride)
{
    using Row = LoopedRow<HIDDEN, full_pack, THREADS, HINTS>;
    add_rmsnorm<Row>(x, residual, w, y, total, rows, eps, x_stride, residual_stride, y_stride,
                     total_stride);
}
