/* ako
where: ckv_dim <= 1024
grid: batch * heads
block: 256
chains: true
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
       2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A block for each head, with single-element loads: for any sizes and alignment. */
#include "common/decode/plain.cuh"
#include "mla.cuh"

extern "C" __global__ void __launch_bounds__(256) kernel(PARAMETERS)
{
    attend_plainly<8>(OPERANDS);
}
