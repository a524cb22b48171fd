/* ako
params: {ROWS: [128, 64], COLUMNS: [256, 224, 192, 128, 96, 64, 32], BLOCKS: [1, 2]}
where:
  - sm == 90 && n % 8 == 0 && k % 8 == 0 && (a.align | b.align | residual.align | c.align) % 16 == 0
  - "m > 16 && m <= 1 << 24 && (ROWS == 64 ? m <= 512 : m > 64) && (BLOCKS == 1 || m > 256 && ROWS == 128)"
  - COLUMNS == 32 || ceil_div(m, ROWS) * ceil_div(n, COLUMNS) >= sm_count / 8
  - COLUMNS >= 128 || ceil_div(m, ROWS) * ceil_div(n, COLUMNS) <= 4 * sm_count
tensor_maps:
  a_tiles: {of: a, box: [min(ROWS, m), 64], swizzle: 128}
  b_tiles: {of: b, box: [COLUMNS / 2, 64], swizzle: 128}
chains: true
grid: BLOCKS * min(sm_count / BLOCKS, ceil_div(m, ROWS * BLOCKS) * ceil_div(n, COLUMNS))
block: 128 + 2 * ROWS
cluster: BLOCKS
shared: 232448
args: [a_tiles, b_tiles, m, residual, c, residual.stride0, c.stride0]
*/
/* The copy engine feeds warpgroups that multiply whole tiles: for many rows on sm_90. */
#include "ending.cuh"
#include "gemm/tiles.cuh"

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, int m,
           const T *residual, T *c, long long residual_stride, long long c_stride)
{
    tiled_product(a, b, m, AddResidual{{}, {residual, residual_stride}, {c, c_stride}});
}
