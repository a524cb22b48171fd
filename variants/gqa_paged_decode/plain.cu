/* ako
where: head_dim <= 1024
grid: batch * q_heads
block: 256
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A block for each query head, with single-element loads: for any head size and alignment. */
#include "common/decode/plain.cuh"
#include "gqa.cuh"

extern "C" __global__ void __launch_bounds__(256) kernel(PARAMETERS)
{
    attend_plainly<8>(OPERANDS);
}
