/* ako
params: {TALLEST: [2, 3]}
where:
  - sm == 90 && (x.align | norm.align | b.align | y.align) % 16 == 0
  - m > 16 && max(m, n) <= 1 << 23 && m * n <= 1 << 33
scratch: {weighted: 2 * m * k, scales: 4 * m}
tensor_maps:
  a_by_64: {of: weighted, sizes: [m, k], strides: [k], box: [64, 64], swizzle: 128}
  a_by_32: {of: weighted, sizes: [m, k], strides: [k], box: [32, 64], swizzle: 128}
  a_by_16: {of: weighted, sizes: [m, k], strides: [k], box: [16, 64], swizzle: 128}
  b_tiles: {of: b, box: [32, 64], swizzle: 128}
chains: true
launches:
  - {kernel: "weigh<8>", grid: m, block: 256, args: [x, norm, weighted, scales, eps, x.stride0]}
  - grid: sm_count
    block: 128 + 128 * TALLEST
    shared: 232448
    args: [a_by_64, a_by_32, a_by_16, b_tiles, m, scales, y, y.stride0]
*/
/* The copy engine feeds warpgroups that multiply whole tiles: for many rows on sm_90. */
#include "ending.cuh"
#include "gemm/norm.cuh"
#include "gemm/tiles.cuh"

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a_by_64, const __grid_constant__ TensorMap a_by_32,
           const __grid_constant__ TensorMap a_by_16, const __grid_constant__ TensorMap b, int m,
           const float *scales, T *y, long long y_stride)
{
    tiled_product<true>({a_by_64, a_by_32, a_by_16, m, scales}, b, SiluMul{{}, {y, y_stride}});
}
