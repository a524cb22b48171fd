/* The maths that the RMS norms share. */
#pragma once
#include "common/row.cuh"

/* Rounds to T before the weight, as Hugging Face's models do, which lets the product be packed. */
template <class Row, class Input, class Weight>
__device__ __forceinline__ void write_rms_normed(const Row &row, const Input &x, const Weight &w,
                                                 T *y, float eps)
{
    float squares =
        row.template sum<0>([&](auto at) { return x[at].sum([](float v) { return v * v; }); });
    float scale = quick_rsqrt(squares * (1.0f / Row::width) + eps);
    row.write(y, [&](auto at) { return x[at].map([&](float v) { return v * scale; }) * w[at]; });
}
