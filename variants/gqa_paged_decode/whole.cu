/* ako
params: {WARPS: [4, 8], DEPTH: [2]}
where:
  - num_kv_indices * page_size <= 1024
  - head_dim <= 256 && head_dim % (16 * ceil_div(head_dim, 128)) == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: batch * (kv_heads * ceil_div(q_heads / kv_heads, 16))
block: 32 * WARPS
shared: WARPS * DEPTH * 64 * (head_dim / ceil_div(head_dim, 128) + 4) +
  WARPS / ceil_div(head_dim, 128) * min(q_heads / kv_heads, 16) * (head_dim + 8) * 4
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A block for each sequence and head of the cache: for so few tokens that sharing them out would
 * take longer than any imbalance. */
#include "common/decode/block.cuh"
#include "gqa.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, 1) kernel(PARAMETERS)
{
    attend_whole<Block<Op, WARPS / slices, slices, DEPTH>>(OPERANDS);
}
