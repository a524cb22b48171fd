/* ako
params: {ALIGNED: [1, 0]}
where: m <= 1 << 30 && ALIGNED == (k % 8 == 0 && (a.align | b.align) % 16 == 0)
chains: true
grid: ceil_div(m, 64) * ceil_div(n, 64)
block: 128
args: [a, b, a.stride0, b.stride0, m, residual, c, residual.stride0, c.stride0]
*/
/* Small tiles on any tensor cores: for sizes, layouts and cards that nothing else takes. */
#include "ending.cuh"
#include "gemm/plain.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, long long a_stride, long long b_stride, int m, const T *residual,
           T *c, long long residual_stride, long long c_stride)
{
    plain_product({a, a_stride}, {b, b_stride}, m,
                  AddResidual{{}, {residual, residual_stride}, {c, c_stride}});
}
