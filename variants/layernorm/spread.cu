/* ako
params: {STEPS: [2, 4, 8], HINTS: [4, 32, 36, 48], DENSE: [1, 0]}
where:
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | b.align | y.align) % 16 == 0
  - y.in_place == 0 && rows * STEPS <= 256
  - hidden * sizeof(T) > 512 * STEPS && hidden * sizeof(T) <= 8192 * STEPS
  - DENSE == (x.stride0 == hidden && y.stride0 == hidden)
grid: ["ceil_div(hidden * sizeof(T), 512 * ceil_div(hidden * sizeof(T), 512 * STEPS))", rows]
block: 32 * ceil_div(hidden * sizeof(T), 512 * STEPS)
chains: (HINTS & 32) == 0
args: [x, w, b, y, rows, eps, x.stride0, y.stride0]
*/
/* STEPS blocks each reduce a whole row and write a share of it: for too few rows to fill the card. */
#include "layernorm.cuh"

constexpr int threads = threads_to_hold(HIDDEN, STEPS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, const T *w, const T *b, T *y, int rows, float eps, unsigned x_stride,
           unsigned y_stride)
{
    using Row =
        HeldRow<HIDDEN, full_pack, BlockTeam<threads>, HINTS + DENSE * dense_rows, spread_steps>;
    layernorm<Row>(x, w, b, y, rows, eps, x_stride, y_stride);
}
