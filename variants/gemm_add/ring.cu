/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 4], WARPS: [8, 4, 16], DEPTH: [2, 3, 4, 5, 6], SPLIT: [1, 2, 4], EARLY: [1, 0], SPREAD: [0, 1]}
where:
  - k % 8 == 0 && (a.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - "WARPS * DEPTH * (16 * TILES + TOKENS) * 128 <= (EARLY ? 113000 : 200000)"
  - WARPS * DEPTH * (16 * TILES + TOKENS) * 128 >= 60000
  - EARLY || SPREAD == (TILES == 4) && (DEPTH == 2 || DEPTH == 4 || n <= 16 * sm_count)
  - WARPS < 16 && DEPTH != 5 || TILES == 1 && n <= 16 * sm_count
  - TILES == 1 || SPLIT * n >= 12 * TILES * sm_count
  - SPLIT == 1 || sm >= 90 && SPLIT * n <= 16 * TILES * sm_count && !SPREAD
  - SPLIT == 1 || TILES == 1 || TILES == 2 && SPLIT == 2 && TOKENS >= 16
grid: "SPREAD ? ceil_div(n, 16 * TILES * sm_count) * sm_count : ceil_div(n, 16 * TILES) * SPLIT"
block: 32 * WARPS
cluster: SPLIT
shared: WARPS * DEPTH * (16 * TILES + TOKENS) * 128
chains: EARLY || TOKENS > 16
args: [a, b, a.stride0, m, residual, c, residual.stride0, c.stride0]
*/
/* Each warp streams weights through a ring of shared memory: for few rows. */
#include "ending.cuh"
#include "gemm/ring.cuh"

extern "C" __global__ void __launch_bounds__(threads, blocks_at_once)
    kernel(const T *a, const T *b, long long a_stride, int m, const T *residual, T *c,
           long long residual_stride, long long c_stride)
{
    ring_product(b, {{a, a_stride}, m},
                 AddResidual{{}, {residual, residual_stride}, {c, c_stride}});
}
