/* ako
params: {TOKENS: [1, 8, 16, 32], TILES: [1, 2, 3], SPLIT: [1, 2], WINDOW: [3, 4, 5]}
where:
  - sm == 90 && k % 64 == 0 && (a.align | b.align) % 16 == 0
  - m <= TOKENS && m > TOKENS / 2 - 3 * (TOKENS == 8)
  - k >= 512 * SPLIT && ceil_div(k, 512 * SPLIT) * TILES <= 8 && TILES * TOKENS <= 64
  - SPLIT * n >= 8 * TILES * sm_count || TILES == 1 && n >= 16
  - SPLIT * n <= 16 * TILES * sm_count || TILES < 3 && ceil_div(k, 512 * SPLIT) * TILES > 2 * SPLIT
tensor_maps:
  b_boxes: {of: b, sizes: [k / 64, n, 64], strides: [64, b.stride0], box: [8, 8, 64], swizzle: 128}
grid: max(ceil_div(n, 16 * TILES), sm_count / SPLIT) * SPLIT
block: 256
cluster: SPLIT
shared: 113 * 1024
chains: true
args: [b_boxes, a, a.stride0, m, residual, c, residual.stride0, c.stride0]
*/
/* A block holds all of its weights before the kernel before it ends: for few rows, chained, on sm_90. */
#include "ending.cuh"
#include "gemm/resident.cuh"

extern "C" __global__ void __launch_bounds__(threads, 2)
    kernel(const __grid_constant__ TensorMap b, const T *a, long long a_stride, int m,
           const T *residual, T *c, long long residual_stride, long long c_stride)
{
    resident_product(b, {{a, a_stride}, m},
                     AddResidual{{}, {residual, residual_stride}, {c, c_stride}});
}
