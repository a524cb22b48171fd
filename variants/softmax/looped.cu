/* ako
params: {THREADS: [256, 512, 1024], HINTS: [0, 8]}
where:
  - columns * sizeof(T) % 16 == 0 && (x.align | y.align) % 16 == 0
  - columns * sizeof(T) >= 16 * THREADS
grid: rows
block: THREADS
chains: true
args: [x, y, rows, x.stride0, y.stride0]
*/
/* A block loops over a row and reads it again from the caches: for rows too wide for registers. */
#include "softmax.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, T *y, int rows, long long x_stride, long long y_stride)
{
    using Row = LoopedRow<COLUMNS, full_pack, THREADS, HINTS>;
    softmax<Row, false>(x, y, rows, x_stride, y_stride);
}
