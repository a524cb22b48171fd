/* ako
params: {TALLEST: [2, 3]}
where:
  - sm == 90 && n % 8 == 0 && k % 8 == 0 && (a.align | b.align | c.align) % 16 == 0
  - m > 16 && max(m, n) <= 1 << 23 && m * n <= 1 << 33
  # Two bands can tie at the size that is timed, yet leave a fifth of the card idle at smaller ones.
  - TALLEST == 3 || m > 1024 || n > 128 * sm_count || sm_count % ceil_div(n, 128) <= sm_count / 5
tensor_maps:
  a_by_64: {of: a, box: [64, 64], swizzle: 128}
  a_by_32: {of: a, box: [32, 64], swizzle: 128}
  a_by_16: {of: a, box: [16, 64], swizzle: 128}
  b_tiles: {of: b, box: [64, 64], swizzle: 128}
chains: true
grid: sm_count
block: 128 + 128 * TALLEST
shared: 232448
args: [a_by_64, a_by_32, a_by_16, b_tiles, m, c, c.stride0]
*/
/* The copy engine feeds warpgroups that multiply whole tiles: for many rows on sm_90. */
#include "gemm/tiles.cuh"

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a_by_64, const __grid_constant__ TensorMap a_by_32,
           const __grid_constant__ TensorMap a_by_16, const __grid_constant__ TensorMap b, int m,
           T *c, long long c_stride)
{
    tiled_product<false, 64>({a_by_64, a_by_32, a_by_16, m}, b, StoreBands<N>{{c, c_stride}});
}
