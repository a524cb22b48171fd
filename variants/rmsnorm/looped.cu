/* ako
params: {THREADS: [256, 512, 1024], HINTS: [0, 8]}
where:
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | y.align) % 16 == 0
  - hidden * sizeof(T) >= 16 * THREADS
grid: rows
block: THREADS
chains: true
args: [x, w, y, rows, eps, x.stride0, y.stride0]
*/
/* A block loops over a row and reads it again from the caches: for rows too wide for registers. */
#include "rmsnorm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, const T *w, T *y, int rows, float eps, long long x_stride,
           long long y_stride)
{
    using Row = LoopedRow<HIDDEN, full_pack, THREADS, HINTS>;
    rmsnorm<Row>(x, w, y, rows, eps, x_stride, y_stride);
}
