/* The simplest schedule. A schedule reads the page table, and gives each warp of a block its walk. */
#pragma once
#include "stream.cuh"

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

/* This block is the rank-th of Blocks that serve sequence b. Neighbouring tiles go to different
 * blocks, so that even a short sequence has all their links to L2. */
template <int Blocks> struct Sequence {
    static constexpr unsigned step = Blocks * WARPS * tile_tokens;
    int b, rank;
    Entry entry;

    template <bool Early> __device__ __forceinline__ void read(const PageTable &table)
    {
        entry = Entry::of<Early>(table, b);
    }
    __device__ bool differs_from(const Sequence &other) const
    {
        return entry.differs_from(other.entry);
    }

    /* Where the block's first warp would start if every sequence had so many slots. */
    __device__ unsigned likely_start(const PageTable &, unsigned slots) const
    {
        return b * slots + rank * tile_tokens;
    }
    /* That of the block's first warp. */
    __device__ __forceinline__ Walk walk(const PageTable &) const
    {
        return {b, unsigned(entry.span().first + rank * tile_tokens), unsigned(entry.span().end)};
    }
};
