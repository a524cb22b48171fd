/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 3, 4], WARPS: [4, 8], SPLIT: [1, 2], DEPTH: [2, 3, 4, 6], EARLY: [1, 0], LEAD: [1], SPREAD: [0, 1]}
where:
  - (x.align | norm.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - "WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128 <= (EARLY ? 113000 : 200000) && WARPS * DEPTH * (16 * TILES + TOKENS) * 128 >= 60000"
  - "TILES == 1 && SPLIT == 1 || SPLIT * ceil_div(2 * n, 16 * TILES) >= sm_count * 2 / 3"
  - SPLIT == 1 || sm >= 90 && 2 * n <= 32 * sm_count && TOKENS > 4 && EARLY
  - EARLY || DEPTH % 2 == 0
grid: "ceil_div(SPLIT * ceil_div(2 * n, 16 * TILES), SPREAD ? sm_count : 1) * (SPREAD ? sm_count : 1)"
cluster: SPLIT
block: 32 * WARPS
shared: WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128
chains: true
args: [x, b, x.stride0, m, norm, eps, y, y.stride0]
*/
/* Each warp streams weights through a ring of shared memory: for few rows. */
#include "ending.cuh"
#include "gemm/stream.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *x, const T *b, long long x_stride, int m, const T *norm, float eps, T *y,
           long long y_stride)
{
    stream_product<RingFeed, true>({{x, x_stride}, b, m, norm, eps}, SiluMul{{}, {y, y_stride}});
}
