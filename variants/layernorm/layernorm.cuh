/* LayerNorm, for any way to share a row. The variance is taken about the mean, in a second
 * reduction, so that rows far from zero lose nothing. */
#pragma once
#include "common/row.cuh"

template <class Row>
__device__ __forceinline__ void layernorm(const T *x, const T *w, const T *b, T *y, int rows,
                                          float eps, long long x_stride, long long y_stride)
{
    Row row(rows);
    x = row.own(x, x_stride);
    y = row.own(y, y_stride);
    auto weight = row.weight(w), bias = row.weight(b);
    row.wait(x, y);
    auto input = row.read(x);
    row.warm_later(x, x_stride);
    constexpr float share = 1.0f / Row::width;
    float mean = share * row.template sum<0>(
                             [&](auto at) { return input[at].sum([](float v) { return v; }); });
    float squares = row.template sum<1>(
        [&](auto at) { return input[at].sum([&](float v) { return (v - mean) * (v - mean); }); });
    float scale = quick_rsqrt(squares * share + eps);
    row.write(y, [&](auto at) {
        auto values = input[at], factors = weight[at], terms = bias[at];
        return Row::Values::of(
            [&](int i) { return (values[i] - mean) * scale * factors[i] + terms[i]; });
    });
}
