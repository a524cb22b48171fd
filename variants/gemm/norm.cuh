/* The RMSNorm before a product of many rows, as a launch of its own: a block of 256 to a row. */
#pragma once
#include "rmsnorm/rmsnorm.cuh"

/* It loads Count elements at a time. */
template <int Count>
__global__ void __launch_bounds__(256)
    normalise(const T *x, const T *norm, T *normed, int m, float eps, long long x_stride)
{
    using Row =
        typename Choose<Count == full_pack && K <= 16384, HeldRow<K, full_pack, BlockTeam<256>, 0>,
                        LoopedRow<K, Count, 256, 0>>::Type;
    rmsnorm<Row>(x, norm, normed, m, eps, x_stride, K);
}
