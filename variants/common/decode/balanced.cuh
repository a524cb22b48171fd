/* Decode attention on a fixed grid that shares out the tokens itself, whatever the lengths are.
 * Block i is worker i / units for unit i % units. */
#pragma once
#include "common/decode/block.cuh"

/* The workers, from `first` on, that serve one sequence. Each has a range of tokens, in the first of
 * which the sequence starts at `lead`. Counted from there, its last token is at `reach`. */
struct Crew {
    int first, range, lead, reach;

    __device__ bool is_alone() const { return reach < range; }
    __device__ bool reaches(int worker) const { return (worker - first) * range <= reach; }
    __device__ int count() const { return unsigned(reach) / unsigned(range) + 1; }
    __device__ Span span_of(int worker, Span sequence) const
    {
        int start = sequence.first + (worker - first) * range - lead;
        return {max(start, sequence.first), min(start + range, sequence.end)};
    }
};

/* Every warp works out the same schedule. The sequences lie end to end, with a gap of Gap tokens for
 * the cost of starting one, and that line is cut into equal ranges of at least Least. Where it is
 * no slower, each sequence has `fair` workers to itself instead. Warm tokens are prefetched. */
template <int Least, int Gap, int Warm> struct Schedule {
    static constexpr int warm_tokens = Warm;
    int worker, fair; /* workers / batch */
    float per_worker, per_fair;
    int first_sequence, range;
    bool is_fair;

    __device__ __forceinline__ Schedule(int worker, int workers, int fair)
        : worker(worker), fair(fair), per_worker(quick_reciprocal(workers)),
          per_fair(quick_reciprocal(max(fair, 1))), first_sequence((worker + 0.5f) * per_fair)
    {
    }

    __device__ static int place(int b, Span sequence) { return sequence.first + b * Gap; }

    __device__ __forceinline__ void read(const PageTable &table)
    {
        int lane = threadIdx.x % 32, longest = 0, started = 0;
        int line = table.indptr[table.batch] * PAGE_SIZE + (table.batch - 1) * Gap + 1;
        Span sequence = table.sequence(min(lane, table.batch - 1));
        __syncwarp(); /* or the compiler makes these loads take turns */
        range = max(share_of(line, per_worker), Least);
        for (int b = lane;; sequence = table.sequence(min(b, table.batch - 1))) {
            longest = max(longest, sequence.end - sequence.first);
            started += b < table.batch && place(b, sequence) <= worker * range;
            if ((b += 32) - lane >= table.batch)
                break;
        }
        is_fair = __all_sync(~0u, longest * per_fair <= range + Gap) && fair;
        if (!is_fair)
            first_sequence = __reduce_add_sync(~0u, started) - 1;
    }

    __device__ __forceinline__ Crew crew(int b, Span sequence) const
    {
        int length = sequence.end - sequence.first, last = max(length - 1, 0);
        if (is_fair)
            return {b * fair, max(share_of(length, per_fair), Least), 0, last};
        int start = place(b, sequence), first = unsigned(start) / unsigned(range),
            lead = start - first * range;
        return {first, range, lead, lead + last};
    }
};

/* Scratch for sequences that several workers share: 8 * rows * (width + 2) bytes for each block. A
 * worker has at most two parts, of a sequence that it joins and of one that it starts. */
template <class Op> struct Parts {
    float4 *sums;
    int unit, blocks;

    __device__ unsigned place(int first_worker, int member) const
    {
        return 2 * ((first_worker + member) * Unit<Op>::count + unit) + (member == 0);
    }
    __device__ float4 *sums_at(unsigned place, Item<Op> item) const
    {
        return sums + (place * Item<Op>::count + item.index());
    }
    __device__ float2 *weights_at(unsigned place, Item<Op> item) const
    {
        return (float2 *)sums_at(2 * blocks, {}) + (place * Op::rows + item.row);
    }
    __device__ __forceinline__ void store(int first_worker, int member, Item<Op> item,
                                          Part part) const
    {
        *sums_at(place(first_worker, member), item) = part.sums;
        if (item.quad == 0)
            *weights_at(place(first_worker, member), item) = same_bits<float2>(part.weights);
    }
    /* Merges the parts of members `from`, from + stride, ... below `count`, Batch at a time. */
    template <int Batch>
    __device__ __forceinline__ Part merged(int first_worker, int count, Item<Op> item, int from = 0,
                                           int stride = 1) const
    {
        Part all = Part::none();
        for (; from < count; from += Batch * stride) {
            Part parts[Batch];
#pragma unroll
            for (int i = 0; i < Batch; i++) {
                unsigned at = place(first_worker, from + i * stride);
                parts[i] = Part::none();
                if (from + i * stride < count)
                    parts[i] = {same_bits<Weights>(__ldcg(weights_at(at, item))),
                                __ldcg(sums_at(at, item))};
            }
            __syncwarp(__activemask()); /* or the compiler makes the loads take turns */
            all = Part::of<Batch + 1>([&](int i) { return i < Batch ? parts[i] : all; });
        }
        return all;
    }
};

/* Runs this block's share, and calls finish(b, crew, parts) after each sequence that it took part in. */
template <class Block, class Schedule, class Op, class Finish>
__device__ __forceinline__ void attend_balanced(const Op &op, int fair, float4 *scratch,
                                                Finish finish)
{
    constexpr int units = Unit<Op>::count;
    int worker = blockIdx.x / units, workers = gridDim.x / units;
    Parts<Op> parts = {scratch, int(blockIdx.x % units), int(gridDim.x)};
    Unit<Op> unit(parts.unit);
    Schedule schedule(worker, workers, fair);
    warm(op, unit, worker, workers, Schedule::warm_tokens);
    chain_wait();
    chain_signal();
    schedule.read(op.table);
    for (int b = schedule.first_sequence; b < op.table.batch; b++) {
        Span sequence = op.table.sequence(b);
        Crew crew = schedule.crew(b, sequence);
        if (crew.first > worker)
            return;
        if (!crew.reaches(worker))
            continue;
        Block::attend(op, b, unit, crew.span_of(worker, sequence), [&](Item<Op> item, Part part) {
            if (crew.is_alone())
                store_result(op, b, unit, item, part);
            else
                parts.store(crew.first, worker - crew.first, item, part);
        });
        finish(b, crew, parts);
        if (schedule.is_fair)
            return;
        __syncthreads();
    }
}

/* Whether this block is the last of `count` to get here. The last leaves the counter at zero, and
 * sees what all of them wrote. */
__device__ __forceinline__ bool is_last_to_arrive(unsigned *counter, unsigned count)
{
    unsigned before = count;
    __syncthreads();
    if (threadIdx.x == 0) {
#ifdef AKO_CPU
        before = atomicInc(counter, count - 1);
#else
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(counter), "r"(count - 1)
                     : "memory");
#endif
    }
    return __syncthreads_or(before == count - 1);
}

/* The last worker of a crew merges its parts. There is a zeroed counter for each block. */
template <class Block, class Schedule, class Op>
__device__ __forceinline__ void attend_and_merge(const Op &op, int fair, float4 *scratch,
                                                 unsigned *counters)
{
    attend_balanced<Block, Schedule>(op, fair, scratch, [&](int b, Crew crew, Parts<Op> parts) {
        if (crew.is_alone() ||
            !is_last_to_arrive(counters + crew.first * Unit<Op>::count + parts.unit, crew.count()))
            return;
        int count = crew.count();
        for (unsigned i = threadIdx.x; i < Item<Op>::count; i += Block::threads) {
            auto item = Item<Op>::at(i);
            store_result(op, b, Unit<Op>(parts.unit), item,
                         count <= 4 ? parts.template merged<4>(crew.first, count, item)
                                    : parts.template merged<16>(crew.first, count, item));
        }
    });
}

/* Notes each sequence's first worker and their count in `crews`, for merge_parts. */
template <class Block, class Schedule, class Op>
__device__ __forceinline__ void attend_in_parts(const Op &op, int fair, float4 *scratch,
                                                int2 *crews)
{
    attend_balanced<Block, Schedule>(op, fair, scratch, [&](int b, Crew crew, Parts<Op>) {
        if (blockIdx.x == crew.first * Unit<Op>::count && threadIdx.x == 0)
            crews[b] = {crew.first, crew.count()};
    });
}

/* A second launch, of 256 threads a block, in which Lanes threads merge each item, Batch parts at a time. */
template <int Lanes, int Batch, class Op>
__device__ __forceinline__ void merge_parts(const Op &op, int workers, float4 *scratch,
                                            const int2 *crews)
{
    constexpr int units = Unit<Op>::count, pieces = divide_up(Item<Op>::count * Lanes, 256),
                  per_warp = 32 / Lanes;
    int b = blockIdx.x / (units * pieces), lane = threadIdx.x % 32;
    unsigned index = (blockIdx.x % pieces * 8 + threadIdx.x / 32) * per_warp + lane % per_warp;
    auto item = Item<Op>::at(min(index, Item<Op>::count - 1));
    Parts<Op> parts = {scratch, int(blockIdx.x / pieces % units), workers * units};
    chain_signal();
    chain_wait();
    int2 crew = __ldcg(crews + b);
    if (crew.y == 1)
        return;
    Part part = parts.template merged<Batch>(crew.x, crew.y, item, lane / per_warp, Lanes);
#pragma unroll
    for (int distance = per_warp; distance < 32; distance *= 2) {
        auto other = [&](float own) { return __shfl_xor_sync(~0u, own, distance); };
        Part theirs = {
            {other(part.weights.top), other(part.weights.total)},
            {other(part.sums.x), other(part.sums.y), other(part.sums.z), other(part.sums.w)}};
        part = Part::of<2>([&](int i) { return i ? theirs : part; });
    }
    if (lane < per_warp && index < Item<Op>::count)
        store_result(op, b, Unit<Op>(parts.unit), item, part);
}
