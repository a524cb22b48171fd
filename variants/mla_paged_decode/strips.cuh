/* A unit's output in the form that the tensor cores leave it. A strip is 16 columns of 8 heads, of
 * which place 4g + t has head g, and columns 2t, 2t + 1, 2t + 8 and 2t + 9. */
#pragma once
#include "ring.cuh"

constexpr int strip_count = Op::width / 16 * halves,
              strip_places = Op::rows < 8 ? 4 * Op::rows : 32;
using Strip = float4[strip_places];
using UnitWeights = Weights[8 * halves];

__device__ __forceinline__ int row_in(unsigned strip, unsigned place = lane())
{
    return strip % halves * 8 + place / 4;
}

__device__ __forceinline__ void add_share(float4 &sums, float share, float4 part)
{
    sums = {sums.x + share * part.x, sums.y + share * part.y, sums.z + share * part.z,
            sums.w + share * part.w};
}

/* Stores one place of strip `first`, and of later strips of the same heads. */
struct Outlet {
    T *to;
    float scale;
    bool is_odd, is_live;

    __device__ __forceinline__ Outlet(const Op &op, int b, Unit unit, unsigned first,
                                      Weights weights, unsigned place = lane(), bool stores = true)
        : scale(weights.normaliser()), is_odd(place & 1),
          is_live(stores && row_in(first, place) < unit.rows())
    {
        long long head = (long long)b * Op::heads + unit.head(row_in(first, place));
        unsigned column = first / halves * 16 + is_odd * 8 + (place & 2) * 2;
        to = op.output + head * Op::width + column;
        if (is_live && column == 0)
            op.lse[head] = weights.lse();
    }
    /* The whole warp calls it. Neighbours trade pairs, so that each stores four columns in a row. */
    __device__ __forceinline__ void store(int strips_on, float4 sums, bool wanted = true) const
    {
        unsigned low = same_bits<unsigned>(Pair<T>::of(sums.x * scale, sums.y * scale)),
                 high = same_bits<unsigned>(Pair<T>::of(sums.z * scale, sums.w * scale));
        unsigned traded = __shfl_xor_sync(~0u, is_odd ? low : high, 1);
        if (is_live && wanted)
            *(uint2 *)(to + strips_on / halves * 16) = {is_odd ? traded : low,
                                                        is_odd ? high : traded};
    }
};

/* For a block that had the whole sequence. */
__device__ __forceinline__ void store_whole(const Op &op, int b, Unit unit, const Summer &summer)
{
#pragma unroll
    for (int half = 0; half < halves; half++) {
        Outlet outlet(op, b, unit, summer.first_strip() + half, summer.weights[half]);
#pragma unroll
        for (int i = 0; i < Summer::strips; i += halves)
            outlet.store(i, summer.strip(i + half));
    }
}
