/* ako
params: {ALIGNED: [1, 0]}
where: m <= 1 << 30 && ALIGNED == ((x.align | norm.align | b.align) % 16 == 0)
scratch: {weighted: 2 * m * k, scales: 4 * m}
chains: true
launches:
  - {kernel: "weigh<ALIGNED ? 8 : 1>", grid: m, block: 256, args: [x, norm, weighted, scales, eps, x.stride0]}
  - grid: ceil_div(m, 64) * ceil_div((q_heads + 2 * kv_heads) * head_dim, 64)
    block: 128
    args: [weighted, b, k, k, m, scales, positions, cos_table, sin_table, slots, q, k_out, v_out]
*/
/* Small tiles on any tensor cores: for sizes, layouts and cards that nothing else takes. */
#include "ending.cuh"
#include "gemm/norm.cuh"
#include "gemm/plain.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, long long a_stride, long long b_stride, int m,
           const float *scales, const long long *positions, const float *cos_table,
           const float *sin_table, const long long *slots, T *q, T *k_cache, T *v_cache)
{
    plain_product({a, a_stride}, {b, b_stride}, m,
                  RotateAndAppend{positions, cos_table, sin_table, slots, q, k_cache, v_cache},
                  scales);
}
