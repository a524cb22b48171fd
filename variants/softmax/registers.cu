/* ako
params: {STEPS: [1, 2, 4, 8], REUSE: [1, 0], HINTS: [0, 1, 2, 4, 20, 32, 36, 48, 64], DENSE: [1, 0]}
where:
  - columns * sizeof(T) % 16 == 0 && (x.align | y.align) % 16 == 0
  - columns * sizeof(T) > 512 * STEPS && columns * sizeof(T) <= 16384 * STEPS
  - "REUSE ? STEPS * 16 / sizeof(T) <= 32 : STEPS >= 4 && sizeof(T) == 2"
  - "HINTS == 64 ? sm >= 90 && rows > 512 : HINTS <= 4 ? rows > 128 || HINTS == 4 : rows <= 512 && REUSE && STEPS <= 4"
  - DENSE == (x.stride0 == columns && y.stride0 == columns)
grid: rows
block: 32 * ceil_div(columns * sizeof(T), 512 * STEPS)
chains: (HINTS & 32) == 0
args: [x, y, rows, x.stride0, y.stride0]
*/
/* A block holds a row in registers, STEPS packs of 16 bytes to a thread: for most shapes. */
#include "softmax.cuh"

constexpr int threads = threads_to_hold(COLUMNS, STEPS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, T *y, int rows, unsigned x_stride, unsigned y_stride)
{
    using Row = HeldRow<COLUMNS, full_pack, BlockTeam<threads>, HINTS + DENSE * dense_rows,
                        REUSE ? hold_all : hold_least>;
    softmax<Row, REUSE>(x, y, rows, x_stride, y_stride);
}
