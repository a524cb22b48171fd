/* ako
where: ckv_dim <= 1024
grid: batch * heads
block: 256
chains: true
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       q_nope.stride0, q_nope.stride1, q_pe.stride0, q_pe.stride1, ckv_cache.stride0,
       ckv_cache.stride1, kpe_cache.stride0, kpe_cache.stride1, batch, num_kv_indices, sm_scale]
*/
/* A block for each head, with single-element loads: for any sizes and alignment. */
#include "common/decode/plain.cuh"
#include "mla.cuh"

struct Plain : Mla {
    __device__ float product(int b, int h, int page, int slot) const
    {
        return lane_product<CKV_DIM>(q_nope.row(b, h), ckv.slot(page, slot)) +
               lane_product<KPE_DIM>(q_pe.row(b, h), kpe.slot(page, slot));
    }
    __device__ const T *value(int, int page, int slot) const { return ckv.slot(page, slot); }
};

extern "C" __global__ void __launch_bounds__(256) kernel(PARAMETERS)
{
    attend_plainly<8>(Plain{OPERANDS});
}
