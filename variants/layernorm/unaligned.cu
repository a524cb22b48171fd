/* ako
params: {THREADS: [32, 128, 256, 512, 1024]}
where:
  - THREADS <= max(32, hidden / 2) && THREADS * 12 > min(hidden, 8192)
grid: rows
block: THREADS
chains: true
args: [x, w, b, y, rows, eps, x.stride0, y.stride0]
*/
/* A block takes a row element by element: for odd widths and tensors at any address. */
#include "layernorm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, const T *w, const T *b, T *y, int rows, float eps, long long x_stride,
           long long y_stride)
{
    using Row = UnalignedRow<HIDDEN, THREADS>;
    layernorm<Row>(x, w, b, y, rows, eps, x_stride, y_stride);
}
