/* How warps are shared among sequences. Each sequence has a crew of neighbouring warps, which take
 * turns at its tiles. The two schedules here have the same interface. */
#pragma once
#include "stream.cuh"

/* Sequence b has the warps from `start` up to `stop`. */
struct Crew {
    int b, start, stop;
};

/* Whatever the table holds, a walk stays within its list of pages. */
__device__ __forceinline__ unsigned within_list(const PageTable &table, unsigned slot)
{
    return min(slot, table.listed * unsigned(PAGE_SIZE));
}

/* One sequence's entries in the page table. */
struct Entry {
    int first, end, last_length;

    template <bool Early> __device__ __forceinline__ static Entry of(const PageTable &table, int b)
    {
        return {read_entry<Early>(table.indptr + b), read_entry<Early>(table.indptr + b + 1),
                PAGE_SIZE > 1 ? read_entry<Early>(table.last_page_len + b) : 1};
    }
    __device__ Span span() const { return Span::of_pages(first, end, last_length); }
    __device__ bool differs_from(Entry other) const
    {
        return (first ^ other.first) | (end ^ other.end) | (last_length ^ other.last_length);
    }
};

/* All the warps of Blocks blocks serve sequence b. Neighbouring tiles go to different blocks. */
template <int Blocks> struct OneCrew {
    static constexpr int warps = Blocks * WARPS;
    static constexpr bool is_one_crew = true, reads_at_once = true;
    int b;
    Entry entry;

    template <bool Early> __device__ __forceinline__ void read(const PageTable &table)
    {
        entry = Entry::of<Early>(table, b);
    }
    __device__ bool differs_from(const OneCrew &other) const
    {
        return entry.differs_from(other.entry);
    }

    __device__ static unsigned lead(int warp)
    {
        return (unsigned(warp) % WARPS * Blocks + unsigned(warp) / WARPS) * tile_tokens;
    }
    /* What a warp does if every sequence has so many slots. */
    __device__ Walk likely_walk(const PageTable &, unsigned slots, int warp) const
    {
        return {b, b * slots + lead(warp), warps * tile_tokens};
    }
    __device__ __forceinline__ Walk walk(const PageTable &table, int warp)
    {
        Span span = entry.span();
        return {b, __shfl_sync(~0u, span.first + lead(warp), 0), warps * tile_tokens,
                __shfl_sync(~0u, within_list(table, span.end), 0)};
    }

    __device__ int index_of(int) const { return 0; }
    __device__ Crew crew(int) const { return {b, 0, warps}; }
    template <class Term> __device__ int sum(Term term) const { return term(crew(0)); }
};
