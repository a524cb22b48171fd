/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 3, 4], WARPS: [4, 8], SPLIT: [1, 2], DEPTH: [2, 3, 4, 6], EARLY: [1, 0], LEAD: [1], SPREAD: [0, 1]}
where:
  - k % 8 == 0 && (a.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - "WARPS * DEPTH * (16 * TILES + TOKENS) * 128 <= (EARLY ? 113000 : 200000) && WARPS * DEPTH * (16 * TILES + TOKENS) * 128 >= 60000"
  - "TILES == 1 && SPLIT == 1 || SPLIT * ceil_div(n, 16 * TILES) >= sm_count * 2 / 3"
  - SPLIT == 1 || sm >= 90 && n <= 32 * sm_count && TOKENS > 4 && EARLY
  - EARLY || DEPTH % 2 == 0
grid: "ceil_div(SPLIT * ceil_div(n, 16 * TILES), SPREAD ? sm_count : 1) * (SPREAD ? sm_count : 1)"
cluster: SPLIT
block: 32 * WARPS
shared: WARPS * DEPTH * (16 * TILES + TOKENS) * 128
chains: true
args: [a, b, a.stride0, m, residual, c, residual.stride0, c.stride0]
*/
/* Each warp streams weights through a ring of shared memory: for few rows. */
#include "ending.cuh"
#include "gemm/stream.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, long long a_stride, int m, const T *residual, T *c,
           long long residual_stride, long long c_stride)
{
    stream_product<RingFeed>({{a, a_stride}, b, m},
                             AddResidual{{}, {residual, residual_stride}, {c, c_stride}});
}
