/* Online softmax for a warp's 16 queries, on the accumulator layout that mma and wgmma share:
 * element i of a lane is in row lane / 4 + i / 2 % 2 * 8 and column i / 4 * 8 + lane % 4 * 2 + i % 2. */
#pragma once
#include "common/reduce.cuh"
#include <math.h>

/* Hides later keys. `lead` is the position of the warp's first query less that of the first key. */
template <int Count> __device__ __forceinline__ void mask_future(float (&scores)[Count], int lead)
{
    int lane = threadIdx.x % 32, last = lead + lane / 4 - lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < Count; i++)
        scores[i] = i / 4 * 8 + i % 2 - i / 2 % 2 * 8 <= last ? scores[i] : -INFINITY;
}

/* Rounds weights to T. Four words in a row are a fragment of the next product's left operand. */
template <int Count>
__device__ __forceinline__ void round_weights(const float (&weights)[8 * Count],
                                              unsigned (&fragments)[Count][4])
{
#pragma unroll
    for (int i = 0; i < 4 * Count; i++)
        fragments[i / 4][i % 4] =
            same_bits<unsigned>(Pair<T>::of(weights[2 * i], weights[2 * i + 1]));
}

struct Online {
    /* Of the lane's two rows. `top` is scaled, in base 2, and finite even while all is masked. */
    float top[2] = {-0x1.fffffep127f, -0x1.fffffep127f}, total[2] = {}, fade[2];

    /* Turns scores into weights. Earlier sums must then be faded. `scale` includes log2(e). */
    template <int Count> __device__ __forceinline__ void weigh(float (&scores)[Count], float scale)
    {
#pragma unroll
        for (int row = 0; row < 2; row++) {
            float most[2] = {scores[2 * row], scores[2 * row + 1]};
#pragma unroll
            for (int i = 2; i < Count / 2; i++)
                most[i % 2] = fmaxf(most[i % 2], scores[i / 2 * 4 + 2 * row + i % 2]);
            float raised = fmaxf(top[row], lanes_max<4>(fmaxf(most[0], most[1])) * scale);
            fade[row] = quick_exp2(top[row] - raised);
            top[row] = raised;
            total[row] *= fade[row];
        }
        /* A fused multiply-add would keep what rounding took off a huge top, and overflow. */
        if (__builtin_expect(__any_sync(~0u, fmaxf(fabsf(top[0]), fabsf(top[1])) > 0x1p20f), 0)) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                scores[i] = __fmul_rn(scores[i], scale);
            scale = 1;
        }
#pragma unroll
        for (int i = 0; i < Count; i++) {
            scores[i] = quick_exp2(fmaf(scores[i], scale, -top[i / 2 % 2]));
            total[i / 2 % 2] += scores[i];
        }
    }

    __device__ __forceinline__ void fade_sums(float (&sums)[HEAD_DIM / 2]) const
    {
#pragma unroll
        for (int i = 0; i < HEAD_DIM / 2; i++)
            sums[i] *= fade[i / 2 % 2];
    }

    /* Writes the first `rows` rows. A row's four lanes trade words, so that each stores 8 bytes. */
    __device__ __forceinline__ void store(const float (&sums)[HEAD_DIM / 2], T *o, long long stride,
                                          int rows) const
    {
        int lane = threadIdx.x % 32;
        bool is_odd = lane % 2;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int row = lane / 4 + 8 * half;
            float share = quick_reciprocal(lanes_sum<4>(total[half]));
            auto word = [&](int eighth) {
                const float *pair = sums + 4 * eighth + 2 * half;
                return same_bits<unsigned>(Pair<T>::of(pair[0] * share, pair[1] * share));
            };
            T *to = o + row * stride + is_odd * 8 + lane % 4 / 2 * 4;
#pragma unroll
            for (int i = 0; i < HEAD_DIM / 16; i++) {
                unsigned left = word(2 * i), right = word(2 * i + 1);
                unsigned traded = __shfl_xor_sync(~0u, is_odd ? left : right, 1);
                if (row < rows)
                    *(uint2 *)(to + 16 * i) = {is_odd ? traded : left, is_odd ? right : traded};
            }
        }
    }
};
