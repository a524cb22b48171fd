/* ako
params: {THREADS: [32, 128, 256, 512, 1024]}
where:
  - THREADS <= max(32, hidden / 2) && THREADS * 12 > min(hidden, 8192)
grid: rows
block: THREADS
chains: true
args: [x, residual, w, y, total, rows, eps, x.stride0, residual.stride0, y.stride0, total.stride0]
*/
/* A block takes a row element by element: for odd widths and tensors at any address. */
#include "add_rmsnorm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, const T *residual, const T *w, T *y, T *total, int rows, float eps,
           long long x_stride, long long residual_stride, long long y_stride,
           long long total_stride)
{
    using Row = UnalignedRow<HIDDEN, THREADS>;
    add_rmsnorm<Row>(x, residual, w, y, total, rows, eps, x_stride, residual_stride, y_stride,
                     total_stride);
}
