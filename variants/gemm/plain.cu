/* ako
params: {ALIGNED: [1, 0]}
where: m <= 1 << 30 && ALIGNED == (k % 8 == 0 && (a.align | b.align) % 16 == 0)
chains: true
grid: ceil_div(m, 64) * ceil_div(n, 64)
block: 128
args: [a, b, a.stride0, b.stride0, m, c, c.stride0]
*/
/* Small tiles on any tensor cores: for sizes, layouts and cards that nothing else takes. */
#include "gemm/plain.cuh"

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *a, const T *b, long long a_stride, long long b_stride, int m, T *c,
           long long c_stride)
{
    plain_product({a, a_stride}, {b, b_stride}, m, Store<N>{{}, {c, c_stride}});
}
