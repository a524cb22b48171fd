/* ako
params: {TOKENS: [1, 8, 16, 32], TILES: [1, 2, 3], SPLIT: [1, 2], WINDOW: [3, 4, 5]}
where:
  - sm == 90 && k % 64 == 0 && (x.align | norm.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - 3 * (TOKENS == 8)
  - k >= 512 * SPLIT && ceil_div(k, 512 * SPLIT) * TILES <= 8 && TILES * TOKENS <= 64
  - SPLIT * 2 * n >= 8 * TILES * sm_count || TILES == 1 && 2 * n >= 16
  - SPLIT * 2 * n <= 16 * TILES * sm_count || TILES < 3 && ceil_div(k, 512 * SPLIT) * TILES > 2 * SPLIT
tensor_maps:
  b_boxes: {of: b, sizes: [k / 64, 2 * n, 64], strides: [64, b.stride0], box: [8, 8, 64], swizzle: 128}
grid: max(ceil_div(2 * n, 16 * TILES), sm_count / SPLIT) * SPLIT
block: 256
cluster: SPLIT
shared: 113 * 1024
chains: true
args: [b_boxes, x, x.stride0, m, norm, eps, y, y.stride0]
*/
/* A block holds all of its weights before the kernel before it ends: for few rows, chained, on sm_90. */
#include "ending.cuh"
#include "gemm/resident.cuh"

extern "C" __global__ void __launch_bounds__(threads, 2)
    kernel(const __grid_constant__ TensorMap b, const T *x, long long x_stride, int m,
           const T *norm, float eps, T *y, long long y_stride)
{
    resident_product<true>(b, {{x, x_stride}, m, norm, eps}, SiluMul{{}, {y, y_stride}});
}
