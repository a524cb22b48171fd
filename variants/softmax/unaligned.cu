/* ako
params: {THREADS: [32, 128, 256, 512, 1024]}
where:
  - THREADS <= max(32, columns / 2) && THREADS * 12 > min(columns, 8192)
grid: rows
block: THREADS
chains: true
args: [x, y, rows, x.stride0, y.stride0]
*/
/* A block takes a row element by element: for odd widths and tensors at any address. */
#include "softmax.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, T *y, int rows, long long x_stride, long long y_stride)
{
    using Row = UnalignedRow<COLUMNS, THREADS>;
    softmax<Row, false>(x, y, rows, x_stride, y_stride);
}
