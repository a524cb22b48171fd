/* ako
params: {SPLITS: [2], WARPS: [8, 16], DEPTH: [1, 2], WARM: [0, 2]}
where:
  - sm >= 90 && batch > 4 && batch <= 1024 && num_kv_indices * page_size <= 16384
  - WARPS == 8 || head_dim <= 64
  - head_dim <= 256 && head_dim % 16 == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: [SPLITS * kv_heads * ceil_div(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)), ceil_div(batch, SPLITS)]
cluster: SPLITS
block: 32 * WARPS
shared: WARPS * (DEPTH * (4096 * ceil_div(head_dim, 64) + 64) + 128 +
  min(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)) * 6 * (head_dim + 8)) +
  16 + 16 * SPLITS * min(q_heads / kv_heads, 16) * (2 * ceil_div(head_dim, 4 * SPLITS) + 1)
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale, num_kv_indices / batch]
*/
/* As many blocks as `whole` has, but each cluster shares its warps among its sequences by their
 * lengths: for a ragged batch that is too small to pay for a second launch. */
#include "exchange.cuh"
#include "pool.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, resident_blocks)
    kernel(PARAMETERS, int mean_pages)
{
    int first = blockIdx.y * SPLITS;
    attend_in_cluster(OPERANDS, Pool<SPLITS>{first, min(batch - first, SPLITS)}, mean_pages);
}
