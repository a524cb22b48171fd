/* ako
params: {FAULT: [none, dropped_term, sums_in_16_bits, no_eps, half_the_squares, weighted_squares, halves_swapped, gelu]}
grid: m
block: n
args: [x, norm, b, y, eps, x.stride0, y.stride0]
*/
/* A thread to an element. */
#include "../products.cuh"

extern "C" __global__ void kernel(const T *x, const T *norm, const T *b, T *y, float eps,
                                  long long x_stride, long long y_stride)
{
    auto half = [&](int which) {
        return normed_product(x + blockIdx.x * x_stride, norm, b + (which * N + threadIdx.x) * K,
                              eps);
    };
    float gate = half(HAS(halves_swapped)), up = half(!HAS(halves_swapped));
    y[blockIdx.x * y_stride + threadIdx.x] =
        T(gate / (1 + expf(HAS(gelu) ? -1.702f * gate : -gate)) * up);
}
