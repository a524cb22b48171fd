/* The half of an RMSNorm that comes before a product of many rows, as a launch of its own. */
#pragma once
#include "common/reduce.cuh"
#include "gemm/product.cuh"

/* A block of 256 writes a row times the norm's weight, Count elements at a time, and its scale. */
template <int Count>
__global__ void __launch_bounds__(256)
    weigh(const T *x, const T *norm, T *weighted, float *scales, float eps, long long x_stride)
{
    x += blockIdx.x * x_stride;
    weighted += blockIdx.x * (long long)K;
    chain_signal();
    chain_wait();
    constexpr int batch = 4, stride = 256 * Count;
    float squares = 0;
    for (int start = threadIdx.x * Count; start < K; start += batch * stride) {
        Pack<Count> values[batch], weights[batch];
#pragma unroll
        for (int i = 0; i < batch && start + i * stride < K; i++) {
            values[i] = load_pack<Count>(x + start + i * stride);
            weights[i] = load_pack<Count>(norm + start + i * stride);
        }
#pragma unroll
        for (int i = 0; i < batch && start + i * stride < K; i++) {
            squares += values[i].sum([](float v) { return v * v; });
            store_pack(weighted + start + i * stride, values[i] * weights[i]);
        }
    }
    squares = BlockTeam<256>::reduce<0>(Sum{squares}).total;
    if (threadIdx.x == 0)
        scales[blockIdx.x] = norm_scale(squares, eps);
}
