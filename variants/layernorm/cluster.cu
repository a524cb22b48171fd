/* ako
params: {BLOCKS: [2, 4, 8], STEPS: [1, 4], HINTS: [1, 4]}
where:
  - sm >= 90
  - hidden * sizeof(T) % 16 == 0 && (x.align | w.align | b.align | y.align) % 16 == 0
  - hidden * sizeof(T) >= 16384 && hidden * sizeof(T) <= 8192 * STEPS * BLOCKS
  - "STEPS == 1 ? rows <= 64 : hidden * sizeof(T) >= 8192 * BLOCKS && rows <= 1 << 24"
grid: rows * BLOCKS
block: 32 * ceil_div(hidden * sizeof(T), 512 * STEPS * BLOCKS)
cluster: BLOCKS
chains: true
args: [x, w, b, y, rows, eps, x.stride0, y.stride0]
*/
/* A cluster holds a row in registers, so that it is read once: for wide rows, most of all few. */
#include "common/cluster.cuh"
#include "layernorm.cuh"

constexpr int threads = threads_to_hold(HIDDEN, STEPS, BLOCKS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, const T *w, const T *b, T *y, int rows, float eps, unsigned x_stride,
           unsigned y_stride)
{
    using Row = HeldRow<HIDDEN, full_pack, ClusterTeam<threads, BLOCKS>, HINTS>;
    layernorm<Row>(x, w, b, y, rows, eps, x_stride, y_stride);
}
