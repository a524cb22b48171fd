/* ako
params: {STEPS: [1, 2, 4, 8], EARLY: [1, 0], HINTS: [0, 1, 2, 4, 20, 32, 36, 48, 64], DENSE: [1, 0]}
where:
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | y.align) % 16 == 0
  - hidden * sizeof(T) > 512 * STEPS && hidden * sizeof(T) <= 16384 * STEPS
  - "EARLY ? STEPS <= 4 : STEPS > 1 && rows > 128 && HINTS != 2"
  - "HINTS == 64 ? sm >= 90 && rows > 512 : HINTS <= 4 ? rows > 128 || HINTS == 4 : rows <= 512 && EARLY && STEPS <= 4"
  - DENSE == (x.stride0 == hidden && y.stride0 == hidden)
grid: rows
block: 32 * ceil_div(hidden * sizeof(T), 512 * STEPS)
chains: (HINTS & 32) == 0
args: [x, w, y, rows, eps, x.stride0, y.stride0]
*/
/* A block holds a row in registers, STEPS packs of 16 bytes to a thread: for most shapes. */
#include "rmsnorm.cuh"

constexpr int threads = threads_to_hold(HIDDEN, STEPS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, const T *w, T *y, int rows, float eps, unsigned x_stride, unsigned y_stride)
{
    using Row = HeldRow<HIDDEN, full_pack, BlockTeam<threads>, HINTS + DENSE * dense_rows,
                        EARLY ? hold_all : hold_least>;
    rmsnorm<Row>(x, w, y, rows, eps, x_stride, y_stride);
}
