/* How a fixed number of workers share out the tokens, whatever the lengths are. */
#pragma once
#include "mla.cuh"

/* The `count` workers from `first` on, which serve sequence b. Each has a range of tokens, in the
 * first of which the sequence starts at `lead`. */
struct Crew {
    int b, first, count, range, lead;

    __device__ Span span_of(int worker, Span sequence) const
    {
        int start = sequence.first + (worker - first) * range - lead;
        return {max(start, sequence.first), min(start + range, sequence.end)};
    }
};

/* At least count / ways. It spares a division where latency counts. */
__device__ __forceinline__ int share_of(int count, int ways, int least)
{
    return max(int((count - 0.5f) * quick_reciprocal(ways) * 1.000001f) + 1, least);
}

/* Tells the compiler that all lanes have the same. */
__device__ __forceinline__ Span for_warp(Span span)
{
    return {__shfl_sync(~0u, span.first, 0), __shfl_sync(~0u, span.end, 0)};
}

/* Each sequence has `fair` workers to itself. A short one is not worth merging. */
__device__ __forceinline__ Crew fair_crew(int b, Span sequence, int fair)
{
    constexpr int short_length = 48;
    int length = sequence.end - sequence.first;
    if (length <= short_length)
        return {b, b * fair, 1, short_length, 0};
    /* Workers at the end can be left without tokens, and still count. */
    return {b, b * fair, min(fair, (length + 15) / 16), share_of(length, fair, 16), 0};
}

struct FairSchedule {
    Span sequence;
    Crew first_crew;

    __device__ __forceinline__ FairSchedule(const PageTable &table, int b, int fair)
        : sequence(for_warp(table.sequence(b))), first_crew(fair_crew(b, sequence, fair))
    {
    }
    /* Calls visit(crew, span) for the worker's sequence, even if the crew ends before it. */
    template <class Visit>
    __device__ __forceinline__ void each_piece(const PageTable &, int worker, Visit visit) const
    {
        visit(first_crew, first_crew.span_of(worker, sequence));
    }
};

/* The sequences lie end to end, with a gap for the cost of starting one, and that line is cut into
 * equal ranges. Where a fair schedule is no slower, it is that. Every warp works out the same. */
struct BalancedSchedule {
    static constexpr int gap = 32;
    int fair, range;
    bool is_fair;
    Span sequence;
    Crew first_crew;

    __device__ static int place(int b, Span sequence) { return sequence.first + b * gap; }

    __device__ __forceinline__ BalancedSchedule(const PageTable &table, int worker, int workers,
                                                int fair)
        : fair(fair)
    {
        int first = (worker + 0.5f) * quick_reciprocal(max(fair, 1));
        sequence = table.sequence(min(first, table.batch - 1));
        int lane = threadIdx.x % 32, longest = 0, started = 0;
        int line = table.indptr[table.batch] * PAGE_SIZE + (table.batch - 1) * gap + 1;
        auto sequence_at = [&](int b) { return table.sequence(min(b, table.batch - 1)); };
        int b = lane;
#pragma unroll 1
        do {
            Span pair[] = {sequence_at(b), sequence_at(b + 32)};
            __syncwarp(); /* or the compiler makes these loads take turns */
            range = share_of(line, workers, 32);
#pragma unroll
            for (int i = 0; i < 2; i++, b += 32) {
                longest = max(longest, pair[i].end - pair[i].first);
                started += b < table.batch && place(b, pair[i]) <= worker * range;
            }
        } while (b - lane < table.batch);
        /* A cluster saves the second launch's work, and a lone block can outrun its share. */
        int slack = CLUSTER > 1 ? 96 + range / 4 : gap;
        is_fair = __all_sync(~0u, longest <= float(range + slack) * fair) && fair;
        if (is_fair) {
            sequence = for_warp(sequence);
            first_crew = fair_crew(first, sequence, fair);
            return;
        }
        first = __reduce_add_sync(~0u, started) - 1;
        range = __shfl_sync(~0u, range, 0);
        sequence = for_warp(table.sequence(first));
        first_crew = crew(first, sequence);
    }

    __device__ __forceinline__ Crew crew(int b, Span sequence) const
    {
        if (is_fair)
            return fair_crew(b, sequence, fair);
        unsigned start = place(b, sequence), first = start / range, lead = start - first * range;
        unsigned reach = lead + max(sequence.end - sequence.first - 1, 0);
        return {b, int(first), int(reach / range + 1), range, int(lead)};
    }
    template <class Visit>
    __device__ __forceinline__ void each_piece(const PageTable &table, int worker,
                                               Visit visit) const
    {
        Span whole = sequence;
        for (Crew own = first_crew; own.b < table.batch && own.first <= worker;) {
            Span next = table.sequence(min(own.b + 1, table.batch - 1));
            visit(own, own.span_of(worker, whole));
            if (is_fair)
                return;
            whole = for_warp(next);
            own = crew(own.b + 1, whole);
        }
    }
};
