/* ako
params: {ALIGNED: [1, 0]}
where: m <= 1 << 30 && ALIGNED == ((x.align | norm.align | b.align) % 16 == 0)
scratch: {weighted: 2 * m * k, scales: 4 * m}
chains: true
launches:
  - {kernel: "weigh<ALIGNED ? 8 : 1>", grid: m, block: 256, args: [x, norm, weighted, scales, eps, x.stride0]}
  - grid: ceil_div(m, 64) * ceil_div(2 * n, 64)
    block: 128
    args: [weighted, b, k, k, m, scales, y, y.stride0]
*/
/* Small tiles on any tensor cores: for sizes, layouts and cards that nothing else takes. */
#include "ending.cuh"
#include "gemm/norm.cuh"
#include "gemm/plain.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, long long a_stride, long long b_stride, int m,
           const float *scales, T *y, long long y_stride)
{
    plain_product({a, a_stride}, {b, b_stride}, m, SiluMul{{}, {y, y_stride}}, scales);
}
