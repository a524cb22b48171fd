/* ako
params: {FAULT: [none, dropped_term, dropped_tail, sums_in_16_bits, partial_in_16_bits, dense_b]}
grid: m
block: n
args: [a, b, c, a.stride0, b.stride0, c.stride0]
*/
/* A thread to an element. */
#include "../products.cuh"

extern "C" __global__ void kernel(const T *a, const T *b, T *c, long long a_stride,
                                  long long b_stride, long long c_stride)
{
    auto left = [&](int p) { return float(a[blockIdx.x * a_stride + p]); };
    c[blockIdx.x * c_stride + threadIdx.x] =
        T(product(left, b + threadIdx.x * (HAS(dense_b) ? K : b_stride)));
}
