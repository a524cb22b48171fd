/* Outputs over some of a sequence's tokens, which can be merged in any order. */
#pragma once
#include "common/decode/pages.cuh"
#include "common/memory.cuh"

/* Four neighbouring elements of one head's output, not yet normalised. */
struct Part {
    Weights weights;
    float4 sums;

    __device__ static Part none() { return {{no_score, 0}, {0, 0, 0, 0}}; }

    /* Merges part(0) to part(Count - 1), which are all fetched first. */
    template <int Count, class Fetch> __device__ __forceinline__ static Part of(Fetch part)
    {
        if (Count == 1)
            return part(0);
        Part parts[Count], all = none();
#pragma unroll
        for (int i = 0; i < Count; i++)
            parts[i] = part(i);
#pragma unroll
        for (const Part &each : parts)
            all.weights.top = fmaxf(all.weights.top, each.weights.top);
#pragma unroll
        for (const Part &each : parts) {
            float share = each.weights.share_at(all.weights.top);
            all.weights.total += share * each.weights.total;
            all.sums = {all.sums.x + share * each.sums.x, all.sums.y + share * each.sums.y,
                        all.sums.z + share * each.sums.z, all.sums.w + share * each.sums.w};
        }
        return all;
    }

    /* Merges the parts of the lanes that are a multiple of `least` apart. */
    __device__ __forceinline__ Part across(int least) const
    {
        Part own = *this;
#pragma unroll
        for (int distance = least; distance < 32; distance *= 2) {
            auto other = [&](float x) { return __shfl_xor_sync(~0u, x, distance); };
            Part theirs = {
                {other(own.weights.top), other(own.weights.total)},
                {other(own.sums.x), other(own.sums.y), other(own.sums.z), other(own.sums.w)}};
            own = of<2>([&](int i) { return i ? theirs : own; });
        }
        return own;
    }

    /* Stores a part that is over all the tokens. Heads are counted through the batch. */
    template <class Op>
    __device__ __forceinline__ void store(const Op &op, long long head, unsigned quad) const
    {
        float elements[] = {sums.x, sums.y, sums.z, sums.w}, normaliser = weights.normaliser();
        store_pack(op.output + head * Op::width + 4 * quad,
                   Pack<4>::of([&](int i) { return elements[i] * normaliser; }));
        if (quad == 0)
            op.lse[head] = weights.lse();
    }
};
