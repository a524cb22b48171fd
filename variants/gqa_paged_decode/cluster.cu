/* ako
params: {SPLITS: [2, 4, 8, 16], WARPS: [4, 8], DEPTH: [1, 2], WARM: [0, 1, 2]}
where:
  - sm >= 90 && batch * kv_heads * SPLITS <= sm_count && batch <= 8
  - SPLITS == 8 || batch * kv_heads * 16 > sm_count && SPLITS < 8 ||
    SPLITS == 4 && num_kv_indices * page_size <= 256 || SPLITS == 16 && batch * kv_heads <= 4
  - (WARM == 0 || WARM == DEPTH) && (DEPTH == 1 || num_kv_indices * page_size > 256)
  - head_dim <= 256 && head_dim % 16 == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: [SPLITS * kv_heads * ceil_div(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)), batch]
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
/* A cluster splits each sequence and merges in shared memory: for a few sequences. */
#include "exchange.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, resident_blocks)
    kernel(PARAMETERS, int mean_pages)
{
    attend_in_cluster(OPERANDS, OneCrew<SPLITS>{int(blockIdx.y)}, mean_pages);
}
