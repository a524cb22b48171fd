/* One element of a product in fragments of 16, as tensor cores take it, with the faults of any. */
#pragma once
#include "corpus.cuh"

template <class Left> __device__ float product(Left left, const T *b)
{
    float total = 0;
    for (int start = 0; start < (HAS(dropped_tail) ? K / 16 * 16 : K); start += 16) {
        for (int p = start; p < min(start + 16, K); p++)
            total += HAS(dropped_term) && p == K / 2 ? 0 : left(p) * float(b[p]);
        if (HAS(sums_in_16_bits) || (HAS(partial_in_16_bits) && start == K / 32 * 16))
            total = float(T(total));
    }
    return total;
}

/* The same after an RMSNorm, whose scale comes last. */
__device__ inline float normed_product(const T *x, const T *norm, const T *b, float eps)
{
    float squares = 0;
    for (int p = 0; p < (HAS(half_the_squares) ? K / 2 : K); p++)
        squares += square(float(x[p]) * (HAS(weighted_squares) ? float(norm[p]) : 1));
    float mean = squares / (HAS(half_the_squares) ? K / 2 : K);
    return rsqrtf(mean + (HAS(no_eps) ? 0 : eps)) *
           product([&](int p) { return float(T(float(x[p]) * float(norm[p]))); }, b);
}
