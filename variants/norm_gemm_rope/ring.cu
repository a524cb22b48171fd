/* ako
params: {TOKENS: [1, 4, 8, 16, 32, 64], TILES: [1, 2, 4], WARPS: [8, 4, 16], DEPTH: [2, 3, 4, 5, 6], SPLIT: [1, 2, 4], EARLY: [1, 0], SPREAD: [0, 1]}
where:
  - (x.align | norm.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - (TOKENS == 4)
  - "WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128 <= (EARLY ? 113000 : 200000)"
  - WARPS * DEPTH * (16 * TILES + TOKENS) * 128 >= 60000
  - EARLY || SPREAD == (TILES == 4) && (DEPTH == 2 || DEPTH == 4 || (q_heads + 2 * kv_heads) * head_dim <= 16 * sm_count)
  - WARPS < 16 && DEPTH != 5 || TILES == 1 && (q_heads + 2 * kv_heads) * head_dim <= 16 * sm_count
  - TILES == 1 || SPLIT * (q_heads + 2 * kv_heads) * head_dim >= 12 * TILES * sm_count
  - SPLIT == 1 || sm >= 90 && SPLIT * (q_heads + 2 * kv_heads) * head_dim <= 16 * TILES * sm_count && !SPREAD
  - SPLIT == 1 || TILES == 1 || TILES == 2 && SPLIT == 2 && TOKENS >= 16
grid: "SPREAD ? ceil_div((q_heads + 2 * kv_heads) * head_dim, 16 * TILES * sm_count) * sm_count : ceil_div((q_heads + 2 * kv_heads) * head_dim, 16 * TILES) * SPLIT"
block: 32 * WARPS
cluster: SPLIT
shared: WARPS * DEPTH * (16 * TILES + TOKENS + 1) * 128
chains: EARLY || TOKENS > 16
args: [x, b, x.stride0, m, norm, eps, positions, cos_table, sin_table, slots, q, k_out, v_out]
*/
/* Each warp streams weights through a ring of shared memory: for few rows. */
#include "ending.cuh"
#include "gemm/ring.cuh"

extern "C" __global__ void __launch_bounds__(threads, blocks_at_once)
    kernel(const T *x, const T *b, long long x_stride, int m, const T *norm, float eps,
           const long long *positions, const float *cos_table, const float *sin_table,
           const long long *slots, T *q, T *k_cache, T *v_cache)
{
    ring_product<true>(
        b, {{x, x_stride}, m, norm, eps},
        RotateAndAppend{positions, cos_table, sin_table, slots, q, k_cache, v_cache});
}
