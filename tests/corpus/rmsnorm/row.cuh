/* A block normalises one row. Each fault is one small step away from a right kernel. */
#pragma once
#include "../corpus.cuh"

__device__ inline float load(const T *x, int c)
{
    return HAS(clamped_input) ? fminf(fmaxf(x[c], -1000), 1000) : float(x[c]);
}

__device__ inline float sum_of_squares(const T *x)
{
    int end = HAS(capped_row)     ? min(int(HIDDEN), 1024)
              : HAS(dropped_tail) ? HIDDEN / 8 * 8
              : HAS(even_only)    ? HIDDEN / 2 * 2
                                  : HIDDEN;
    float sum = 0;
    for (int c = threadIdx.x; c < end; c += blockDim.x) {
        float term = square(load(x, c));
        if (HAS(square_overflows))
            term = term > 65504 ? INFINITY : term;
        if (!(HAS(dropped_term) && c == HIDDEN / 3))
            sum += term;
        if (HAS(sum_in_16_bits))
            sum = T(sum);
    }
    __shared__ float sums[32];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = HAS(shared_assumed_zero) ? sums[threadIdx.x / 32] + sum : sum;
    if (!HAS(missing_barrier))
        __syncthreads();
    return warp_sum(threadIdx.x % 32 < blockDim.x / 32 - HAS(dropped_warp) ? sums[threadIdx.x % 32]
                                                                           : 0);
}

__device__ inline float scale_of(const T *x, float eps)
{
    float mean = sum_of_squares(x) /
                 (HAS(padded_count) ? (HIDDEN + 15) / 16 * 16 : HIDDEN - HAS(count_off_by_one));
    if (HAS(normal_inputs_only) && (mean < 1e-2f || mean > 1e2f))
        mean = 1;
    if (HAS(eps_outside_root))
        return 1 / (sqrtf(mean) + eps);
    return rsqrtf(mean + (HAS(no_eps)      ? 0
                          : HAS(fixed_eps) ? 1e-6f
                                           : eps)) *
           (HAS(scale_off) ? 1.002f : 1);
}

__device__ inline void normalise(const T *x, const T *w, T *y, float eps, int begin = 0,
                                 int end = HIDDEN)
{
    float scale = scale_of(x, eps);
    for (int c = begin + threadIdx.x; c < end; c += blockDim.x) {
        float value = load(x, c) * scale * (HAS(no_weight) ? 1 : float(w[c]));
        y[c] = T(HAS(truncated_output) ? truncated(value, 7) : value);
    }
}
