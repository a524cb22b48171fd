/* Softmax in one reduction: a thread sums exponentials below its own maximum, and sums are rescaled
 * as they merge. */
#pragma once
#include "common/row.cuh"

/* The sum of exp(x - top) over some x. `top` stays finite, so that -inf alone sums to 0, not NaN. */
struct alignas(8) Exponentials {
    static constexpr int batch = 1;
    float top, total;

    __device__ static Exponentials none() { return {-3.402823466e38f, 0.0f}; }
    __device__ float below(float higher) const { return total * quick_exp(top - higher); }
    __device__ Exponentials merge(Exponentials other) const
    {
        float higher = fmaxf(top, other.top);
        return {higher, below(higher) + other.below(higher)};
    }
    template <int Lanes> __device__ Exponentials across() const
    {
        float highest = lanes_max<Lanes>(top);
        return Lanes == 1 ? *this : Exponentials{highest, lanes_sum<Lanes>(below(highest))};
    }
    template <class Values> __device__ __forceinline__ void add(const Values &values)
    {
        total += values.sum([&](float v) { return quick_exp(v - top); });
    }
};

/* Of this thread's part of a row in registers. */
template <class Row>
__device__ __forceinline__ Exponentials exponentials(const Row &row, const typename Row::Held &x)
{
    Exponentials own = Exponentials::none();
    row.each([&](int at) { own.top = fmaxf(own.top, x[at].largest()); });
    row.each([&](int at) { own.add(x[at]); });
    return own;
}

/* Of its part of a row in memory, in one pass. */
template <class Row>
__device__ __forceinline__ Exponentials exponentials(const Row &row, const typename Row::Input &x)
{
    Exponentials own = Exponentials::none();
    row.each([&](auto at) {
        auto values = x[at];
        float higher = fmaxf(own.top, values.largest());
        own = {higher, own.below(higher)};
        own.add(values);
    });
    return own;
}

template <class Row, class Input>
__device__ __forceinline__ void write_shares(const Row &row, const Input &x, T *y, float top,
                                             float scale)
{
    row.write(
        y, [&](auto at) { return x[at].map([&](float v) { return quick_exp(v - top) * scale; }); });
}

/* With Reuse, the exponentials of the sum stay in registers as fp32 and are only rescaled. Without,
 * they are taken again, and a 16-bit row needs half the registers. */
template <class Row, bool Reuse>
__device__ __forceinline__ void softmax(const T *x, T *y, int rows, long long x_stride,
                                        long long y_stride)
{
    Row row(rows);
    x = row.own(x, x_stride);
    y = row.own(y, y_stride);
    row.wait(x, y);
    auto input = row.read(x);
    row.warm_later(x, x_stride);
    Exponentials own = exponentials(row, input), all = Row::Team::template reduce<0>(own);
    float top = Reuse ? own.top : all.top;
    float scale = quick_reciprocal(all.total) * (Reuse ? quick_exp(own.top - all.top) : 1.0f);
    write_shares(row, input, y, top, scale);
}
