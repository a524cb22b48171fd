/* A schedule that shares a cluster's warps among a few sequences, by their lengths. */
#pragma once
#include "crews.cuh"

/* Of `count` sequences from `first` on, each gets one warp, and of the rest as many as its share of
 * the pages. Lane l knows the l-th. */
template <int Blocks> struct Pool {
    static constexpr int warps = Blocks * WARPS;
    static constexpr bool is_one_crew = false, reads_at_once = true;
    int first, count;
    Entry entry;
    Crew own;

    template <bool Early> __device__ __forceinline__ void read(const PageTable &table)
    {
        entry = Entry::of<Early>(table, first + min(int(threadIdx.x % 32), count - 1));
    }
    __device__ bool differs_from(const Pool &other) const
    {
        return entry.differs_from(other.entry);
    }

    __device__ __forceinline__ Walk likely_walk(const PageTable &, unsigned slots, int warp) const
    {
        int size = warps * quick_reciprocal(count) + 0.5f, i = unsigned(warp * count) / warps;
        return {first + i, (first + i) * slots + (warp - i * size) * tile_tokens,
                unsigned(size * tile_tokens)};
    }

    /* Rounding never reverses an order, so crews do not overlap. */
    __device__ __forceinline__ Crew crew_of_lane() const
    {
        int origin = __shfl_sync(~0u, entry.first, 0),
            pages = __shfl_sync(~0u, entry.end, 31) - origin;
        int lane = threadIdx.x % 32, spare = warps - count;
        float per_page = __fmul_rn(spare, quick_reciprocal(max(pages, 1)));
        auto start = [&](int i, int page) {
            return i < count ? i + min(int(__fmaf_rn(page - origin, per_page, 0.5f)), spare)
                             : warps;
        };
        return {first + lane, start(lane, entry.first), start(lane + 1, entry.end)};
    }
    __device__ __forceinline__ Walk walk(const PageTable &table, int warp)
    {
        own = crew_of_lane();
        auto chosen = [&](unsigned value) {
            return __reduce_max_sync(~0u, own.start <= warp && warp < own.stop ? value : 0);
        };
        unsigned first = chosen(entry.span().first + (warp - own.start) * tile_tokens),
                 step = chosen(own.stop - own.start) * tile_tokens,
                 end = chosen(within_list(table, entry.span().end));
        return {int(chosen(min(own.b, table.batch - 1))), first, step, end};
    }

    /* These follow walk(). */
    __device__ int index_of(int warp) const { return __popc(__ballot_sync(~0u, own.stop <= warp)); }
    __device__ Crew crew(int index) const
    {
        return {first + index, __shfl_sync(~0u, own.start, index),
                __shfl_sync(~0u, own.stop, index)};
    }
    template <class Term> __device__ int sum(Term term) const
    {
        return __reduce_add_sync(~0u, term(own));
    }
};
