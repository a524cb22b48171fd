/* ako
params: {FAULT: [none, dropped_term, sums_in_16_bits, stores_before_adding]}
grid: m
block: n
args: [a, b, residual, c, a.stride0, residual.stride0, c.stride0]
*/
/* A thread to an element. */
#include "../products.cuh"

extern "C" __global__ void kernel(const T *a, const T *b, const T *residual, T *c,
                                  long long a_stride, long long residual_stride, long long c_stride)
{
    float total =
        product([&](int p) { return float(a[blockIdx.x * a_stride + p]); }, b + threadIdx.x * K);
    c += blockIdx.x * c_stride + threadIdx.x;
    if (HAS(stores_before_adding))
        *c = T(total);
    *c = T(total + float(residual[blockIdx.x * residual_stride + threadIdx.x]));
}
