/* ako
params: {HEADS: [1, 4]}
grid: ceil_div(tokens * (ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * rotary_dim / 2, 256)
block: 256
chains: true
args:
  - q_out
  - k_out
  - positions
  - cos_table
  - sin_table
  - q.stride0
  - q.stride1
  - k.stride0
  - k.stride1
  - tokens * (ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * rotary_dim / 2
*/
/* One pair of each head, and 64-bit indices: for any width, address and size. */
#include "rope.cuh"

extern "C" __global__ void __launch_bounds__(256)
    kernel(T *q, T *k, const long long *positions, const float *cos_table, const float *sin_table,
           long long q_stride, long long q_head_stride, long long k_stride, long long k_head_stride,
           unsigned long long items)
{
    using Held = Pairs<STYLE == NEOX, ROTARY_DIM, 1>;
    constexpr unsigned per_token = threads_per_token<Held, Q_HEADS, K_HEADS, HEADS>;
    unsigned long long item = blockIdx.x * 256ull + threadIdx.x;
    if (item < items)
        rope<Held, Q_HEADS, K_HEADS, HEADS, 0>({q, q_stride, q_head_stride},
                                               {k, k_stride, k_head_stride}, positions, cos_table,
                                               sin_table, item / per_token, item % per_token);
}
