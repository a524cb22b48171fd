/* ako
params: {TALLEST: [2, 3]}
where:
  - sm == 90 && head_dim % 32 == 0 && (x.align | norm.align | b.align | cos_table.align | sin_table.align | q.align | k_out.align | v_out.align) % 16 == 0
  - m > 16 && max(m, (q_heads + 2 * kv_heads) * head_dim) <= 1 << 23 && m * (q_heads + 2 * kv_heads) * head_dim <= 1 << 33
scratch: {weighted: 2 * m * k, scales: 4 * m}
tensor_maps:
  a_by_64: {of: weighted, sizes: [m, k], strides: [k], box: [64, 64], swizzle: 128}
  a_by_32: {of: weighted, sizes: [m, k], strides: [k], box: [32, 64], swizzle: 128}
  a_by_16: {of: weighted, sizes: [m, k], strides: [k], box: [16, 64], swizzle: 128}
  b_tiles: {of: b, box: ["head_dim % 64 ? 16 : 32", 64], swizzle: 128}
chains: true
launches:
  - {kernel: "weigh<8>", grid: m, block: 256, args: [x, norm, weighted, scales, eps, x.stride0]}
  - grid: sm_count
    block: 128 + 128 * TALLEST
    shared: 232448
    args: [a_by_64, a_by_32, a_by_16, b_tiles, m, scales, positions, cos_table, sin_table, slots, q, k_out, v_out]
*/
/* The copy engine feeds warpgroups that multiply whole tiles: for many rows on sm_90. */
#include "ending.cuh"
#include "gemm/norm.cuh"
#include "gemm/tiles.cuh"

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a_by_64, const __grid_constant__ TensorMap a_by_32,
           const __grid_constant__ TensorMap a_by_16, const __grid_constant__ TensorMap b, int m,
           const float *scales, const long long *positions, const float *cos_table,
           const float *sin_table, const long long *slots, T *q, T *k_cache, T *v_cache)
{
    tiled_product<true, HEAD_DIM % 64 ? 16 : 32>(
        {a_by_64, a_by_32, a_by_16, m, scales}, b,
        RotateAndAppend{positions, cos_table, sin_table, slots, q, k_cache, v_cache});
}
