/* ako
where: head_dim <= 1024
grid: batch * q_heads
block: 256
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       q.stride0, q.stride1, k_cache.stride0, k_cache.stride1, k_cache.stride2,
       v_cache.stride0, v_cache.stride1, v_cache.stride2, batch, num_kv_indices, sm_scale]
*/
/* A block for each query head, with single-element loads: for any head size and alignment. */
#include "common/decode/plain.cuh"
#include "gqa.cuh"

struct Plain : Gqa {
    __device__ float product(int b, int h, int page, int slot) const
    {
        return lane_product<HEAD_DIM>(q.row(b, h), k.slot(page, slot) + h / group * k_head_stride);
    }
    __device__ const T *value(int h, int page, int slot) const
    {
        return v.slot(page, slot) + h / group * v_head_stride;
    }
};

extern "C" __global__ void __launch_bounds__(256) kernel(PARAMETERS)
{
    attend_plainly<8>(Plain{OPERANDS});
}
