/* A schedule that gives every block the same amount of work, whatever the lengths are. */
#pragma once
#include "sequence.cuh"

/* The ranges that a sequence lies in. Where there are several, each leaves a piece to be merged. */
struct Ranks {
    int first, last;

    __device__ bool is_split() const { return first < last; }
    /* A range has two places for pieces: of a sequence that it joins, and of one that it starts. */
    __device__ int place(int rank) const { return 2 * rank + (rank == first); }
};

/* The slots of all sequences lie end to end, each followed by a gap for the cost of starting one,
 * and that line is cut into equal ranges. Sequences of equal length are thus not split, if there are
 * as many for each range. */
struct Line {
    static constexpr unsigned gap = 128, least = WARPS * tile_tokens;
    static constexpr unsigned grain = PAGE_SIZE % tile_tokens ? 1 : tile_tokens;
    unsigned range;

    __device__ static unsigned place(int b, int page)
    {
        return page * unsigned(PAGE_SIZE) + b * gap;
    }
    __device__ static Line of(int batch, int pages, unsigned ranks)
    {
        return {max((place(batch, pages) / grain + ranks - 1) / ranks * grain, least)};
    }
    /* A sequence reaches to the first place of its gap, so an empty one has a rank too. */
    __device__ Ranks ranks(int b, Entry entry) const
    {
        return {int(place(b, entry.first) / range), int(place(b, entry.end) / range)};
    }
};

/* All of a block's warps serve each sequence of its range in turn. */
struct Range {
    static constexpr unsigned step = WARPS * tile_tokens;
    unsigned rank, ranks;
    Line line;
    int b;
    Entry entry;

    /* Finds the first sequence that reaches this range, among 32 at a time. */
    template <bool Early> __device__ __forceinline__ void read(const PageTable &table)
    {
        int pages = read_entry<Early>(table.indptr + table.batch), stride = table.batch;
        b = 0;
        do {
            stride = (stride + 31) / 32;
            int next = min(b + int(threadIdx.x % 32 + 1) * stride, table.batch);
            int page = read_entry<Early>(table.indptr + next);
            line = Line::of(table.batch, pages, ranks);
            b += __popc(__ballot_sync(~0u, Line::place(next - 1, page) < rank * line.range)) *
                 stride;
        } while (stride > 1);
        entry = Entry::of<Early>(table, min(b, table.batch - 1));
    }
    __device__ __forceinline__ void advance(const PageTable &table)
    {
        entry = Entry::of<false>(table, min(++b, table.batch - 1));
    }
    __device__ bool differs_from(const Range &other) const
    {
        return entry.differs_from(other.entry) | (b != other.b) | (line.range != other.line.range);
    }
    __device__ __forceinline__ bool has_work(const PageTable &table) const
    {
        return __any_sync(~0u,
                          b < table.batch && Line::place(b, entry.first) < (rank + 1) * line.range);
    }

    __device__ __forceinline__ unsigned likely_start(const PageTable &table, unsigned slots) const
    {
        return float(rank) * (table.batch * slots) * quick_reciprocal(ranks) + 0.5f;
    }
    /* It is empty unless has_work(). */
    __device__ __forceinline__ Walk walk(const PageTable &table) const
    {
        int from = rank * line.range - b * Line::gap;
        int end = min(entry.span().end, from + int(line.range));
        return {min(b, table.batch - 1), unsigned(max(entry.span().first, from)),
                b < table.batch ? unsigned(max(end, 0)) : 0};
    }
};
