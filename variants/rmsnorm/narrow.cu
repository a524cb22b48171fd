/* ako
params: {LANES: [1, 2, 4, 8, 16, 32], THREADS: [32, 128, 512], HINTS: [0, 4, 32, 33, 64]}
where:
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | y.align) % 16 == 0
  - "LANES * 16 < 2 * hidden * sizeof(T) && hidden * sizeof(T) <= LANES * 16 * (LANES == 32 ? 8 : 4)"
  - "THREADS == 128 || (THREADS == 32 ? rows <= 1024 : rows > 1024)"
  - HINTS != 64 || sm >= 90 && rows > 8192
grid: ceil_div(rows, THREADS / LANES)
block: THREADS
chains: (HINTS & 32) == 0
args: [x, w, y, rows, eps, x.stride0, y.stride0]
*/
/* Several rows to a block, each in the registers of a warp or part of one: for narrow rows. */
#include "rmsnorm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *x, const T *w, T *y, int rows, float eps, unsigned x_stride, unsigned y_stride)
{
    using Row = HeldRow<HIDDEN, full_pack, BlockTeam<LANES, THREADS>, HINTS>;
    rmsnorm<Row>(x, w, y, rows, eps, x_stride, y_stride);
}
