/* ako
params: {WARPS: [2, 4, 8, 16], DEPTH: [1, 2, 4], WARM: [0, 1, 2, 4]}
where:
  - "num_kv_indices * page_size <= (batch > 4 ? 16384 : 1024)"
  - WARM == 0 || WARM == DEPTH
  - (WARPS > 2 || head_dim > 128) && (WARPS < 16 && DEPTH < 4 || head_dim <= 64 && batch > 4)
  - WARPS * DEPTH <= 32
  - head_dim <= 256 && head_dim % 16 == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: batch * kv_heads * ceil_div(q_heads / kv_heads, 16 / ceil_div(head_dim, 128))
block: 32 * WARPS
shared: WARPS * (DEPTH * (4096 * ceil_div(head_dim, 64) + 64) + 128 +
  min(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)) * 6 * (head_dim + 8))
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale, num_kv_indices / batch]
*/
/* A block for each sequence and unit of heads, with nothing to merge between blocks: for short
 * sequences, or many of much the same length. */
#include "block.cuh"

extern "C" __global__ void __launch_bounds__(32 * WARPS, resident_blocks)
    kernel(PARAMETERS, int mean_pages)
{
    Op op = OPERANDS;
    Block<Sequence<1>> block{
        op, {int(blockIdx.x / Unit::count), 0}, Unit(blockIdx.x % Unit::count)};
    if (!WARM)
        block.stream.warm_query(block.schedule.b);
    block.start(mean_pages);
    block.stream.finish(block.walk);
    block.merge([&](Item item, Part part) { block.store(item, part); });
}
