/* ako
params: {BLOCKS: [2, 4, 8, 16], STEPS: [1, 2, 4, 8], REUSE: [1, 0], HINTS: [0, 1, 4, 64]}
where:
  - sm >= 90
  - columns * sizeof(T) % 16 == 0 && (x.align | y.align) % 16 == 0
  - columns * sizeof(T) >= 16384 && columns * sizeof(T) > 1024 * STEPS * BLOCKS
  - columns * sizeof(T) <= 16384 * STEPS * BLOCKS
  - "REUSE ? STEPS * 16 / sizeof(T) <= 32 : STEPS >= 4 && sizeof(T) == 2"
  - "STEPS >= 4 ? rows <= 1 << 24 : rows * BLOCKS <= 1024"
  - HINTS != 64 || rows > 64
grid: rows * BLOCKS
block: 32 * ceil_div(columns * sizeof(T), 512 * STEPS * BLOCKS)
cluster: BLOCKS
chains: true
args: [x, y, rows, x.stride0, y.stride0]
*/
/* A cluster holds a row in registers, so that it is read once: for rows as wide as a vocabulary. */
#include "common/cluster.cuh"
#include "softmax.cuh"

constexpr int threads = threads_to_hold(COLUMNS, STEPS, BLOCKS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, T *y, int rows, unsigned x_stride, unsigned y_stride)
{
    using Row = HeldRow<COLUMNS, full_pack, ClusterTeam<threads, BLOCKS>, HINTS,
                        REUSE ? hold_all : hold_least>;
    softmax<Row, REUSE>(x, y, rows, x_stride, y_stride);
}
