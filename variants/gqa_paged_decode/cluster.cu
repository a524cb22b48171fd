/* ako
params: {WARPS: [4, 8], DEPTH: [1, 2, 4], SPLITS: [8, 16]}
where:
  - sm >= 90 && batch <= 2 && head_dim % (4 * SPLITS) == 0
  - SPLITS == 8 || batch * kv_heads <= 4
  - DEPTH == 2 || DEPTH == 1 && WARPS == 8 || DEPTH == 4 && head_dim <= 64
  - head_dim <= 256 && head_dim % (16 * ceil_div(head_dim, 128)) == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: batch * (kv_heads * ceil_div(q_heads / kv_heads, 16)) * SPLITS
cluster: SPLITS
block: 32 * WARPS
shared: WARPS * DEPTH * 64 * (head_dim / ceil_div(head_dim, 128) + 4) +
  WARPS / ceil_div(head_dim, 128) * min(q_heads / kv_heads, 16) * (head_dim + 8) * 4 +
  min(q_heads / kv_heads, 16) * head_dim * 4
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A cluster splits each sequence and merges in shared memory: for one or two sequences. */
#include "common/decode/clustered.cuh"
#include "gqa.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, 1) kernel(PARAMETERS)
{
    attend_clustered<Block<Op, WARPS / slices, slices, DEPTH>, SPLITS>(OPERANDS);
}
