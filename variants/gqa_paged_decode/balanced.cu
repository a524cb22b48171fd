/* ako
params: {WARPS: [4, 8], BLOCKS: [1, 2], DEPTH: [1, 2, 4], WARM: [0, 128, 256]}
where:
  - WARPS * BLOCKS <= 8 && batch <= 1 << 20
  - DEPTH == 2 || DEPTH == 1 && WARPS * BLOCKS == 8 || DEPTH == 4 && head_dim <= 64
  - WARM == 128 || WARM <= 32 * WARPS && DEPTH > 1 && num_kv_indices * page_size > 2048
  - head_dim <= 256 && head_dim % (16 * ceil_div(head_dim, 128)) == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
scratch:
  parts: 8 * min(q_heads / kv_heads, 16) * (head_dim + 2) *
    max(sm_count * BLOCKS, kv_heads * ceil_div(q_heads / kv_heads, 16))
  counters:
    bytes: 4 * max(sm_count * BLOCKS, kv_heads * ceil_div(q_heads / kv_heads, 16))
    zeroed: true
grid: max(sm_count * BLOCKS / (kv_heads * ceil_div(q_heads / kv_heads, 16)), 1) *
  (kv_heads * ceil_div(q_heads / kv_heads, 16))
block: 32 * WARPS
shared: WARPS * DEPTH * 64 * (head_dim / ceil_div(head_dim, 128) + 4) +
  WARPS / ceil_div(head_dim, 128) * min(q_heads / kv_heads, 16) * (head_dim + 8) * 4
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale,
       max(sm_count * BLOCKS / (kv_heads * ceil_div(q_heads / kv_heads, 16)), 1) / batch,
       parts, counters]
*/
/* BLOCKS blocks on each multiprocessor share out the tokens evenly, and the last to finish a
 * sequence merges it: for any batch. Each prefetches WARM tokens before it reads the lengths. */
#include "common/decode/balanced.cuh"
#include "gqa.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, BLOCKS)
    kernel(PARAMETERS, int fair, float4 *parts, unsigned *counters)
{
    attend_and_merge<Block<Op, WARPS / slices, slices, DEPTH>, Schedule<128, 128, WARM>>(
        OPERANDS, fair, parts, counters);
}
