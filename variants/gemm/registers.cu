/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 4], WARPS: [4, 8], SPLIT: [1], DEPTH: [2, 4, 6, 8], EARLY: [0], AHEAD: [0], SIGNAL: [2], SPREAD: [0]}
where:
  - k % 8 == 0 && (a.align | b.align) % 16 == 0 && b.stride0 == k && (SPLIT == 1 || sm >= 90)
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - DEPTH * (2 * TILES + ceil_div(TOKENS, 8)) * 8 <= min(200, 2048 / WARPS - 28)
grid: "SPREAD ? ceil_div(SPLIT * ceil_div(n, 16 * TILES), sm_count) * sm_count : SPLIT * ceil_div(n, 16 * TILES)"
block: 32 * WARPS
cluster: SPLIT
chains: true
args: [a, b, c, a.stride0, c.stride0, m]
*/
/* Each warp streams weights straight into registers: for very few rows. */
#include "gemm/stream.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, T *c, long long a_stride, long long c_stride, int m)
{
    stream_product<RegisterFeed>({{a, a_stride}, b, m}, Store<N>{{}, {c, c_stride}});
}
