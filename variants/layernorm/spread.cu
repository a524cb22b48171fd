/* ako
params: {STEPS: [2, 4, 8], HINTS: [4, 32, 48]}
where:
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | b.align | y.align) % 16 == 0
  - y.in_place == 0 && rows * STEPS <= 256
  - hidden * sizeof(T) > 512 * STEPS && hidden * sizeof(T) <= 8192 * STEPS
grid: ["ceil_div(hidden * sizeof(T), 512 * ceil_div(hidden * sizeof(T), 512 * STEPS))", rows]
block: 32 * ceil_div(hidden * sizeof(T), 512 * STEPS)
chains: true
args: [x, w, b, y, rows, eps, x.stride0, y.stride0]
*/
/* STEPS blocks each reduce a whole row and write a share of it: for too few rows to fill the card. */
#include "layernorm.cuh"

constexpr int threads = threads_to_hold(HIDDEN, STEPS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, const T *w, const T *b, T *y, int rows, float eps, unsigned x_stride,
           unsigned y_stride)
{
    using Row = HeldRow<HIDDEN, full_pack, BlockTeam<threads>, HINTS, spread_steps>;
    layernorm<Row>(x, w, b, y, rows, eps, x_stride, y_stride);
}
