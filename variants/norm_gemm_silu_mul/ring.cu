/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 4], WARPS: [8, 4, 16], DEPTH: [2, 3, 4, 5, 6], SPLIT: [1, 2, 4], EARLY: [1, 0], SPREAD: [0, 1]}
where:
  - (x.align | norm.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - "WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128 <= (EARLY ? 113000 : 200000)"
  - WARPS * DEPTH * (16 * TILES + TOKENS) * 128 >= 60000
  - EARLY || SPREAD == (TILES == 4) && (DEPTH == 2 || DEPTH == 4 || 2 * n <= 16 * sm_count)
  - WARPS < 16 && DEPTH != 5 || TILES == 1 && 2 * n <= 16 * sm_count
  - TILES == 1 || SPLIT * 2 * n >= 12 * TILES * sm_count
  - SPLIT == 1 || sm >= 90 && SPLIT * 2 * n <= 16 * TILES * sm_count && !SPREAD
  - SPLIT == 1 || TILES == 1 || TILES == 2 && SPLIT == 2 && TOKENS >= 16
  # Here `resident` is a little slower when it follows itself, but faster after a short kernel.
  - "!(EARLY && TOKENS == 16 && sm == 90 && k > 1536 && k <= 2048 && k % 64 == 0 && n > 32 * sm_count)"
grid: "SPREAD ? ceil_div(2 * n, 16 * TILES * sm_count) * sm_count : ceil_div(2 * n, 16 * TILES) * SPLIT"
block: 32 * WARPS
cluster: SPLIT
shared: WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128
chains: EARLY || TOKENS > 16
args: [x, b, x.stride0, m, norm, eps, y, y.stride0]
*/
/* Each warp streams weights through a ring of shared memory: for few rows. */
#include "ending.cuh"
#include "gemm/ring.cuh"

extern "C" __global__ void __launch_bounds__(threads, blocks_at_once)
    kernel(const T *x, const T *b, long long x_stride, int m, const T *norm, float eps, T *y,
           long long y_stride)
{
    ring_product<true>(b, {{x, x_stride}, m, norm, eps}, SiluMul{{}, {y, y_stride}});
}
