/* A block's part of decode attention, for one unit of heads. It is the rank-th of the blocks whose
 * warps a schedule shares out. */
#pragma once
#include "crews.cuh"
#include "parts.cuh"

constexpr int quads = Op::width / 4;
/* Where 128 registers do, a block takes no more, which leaves room for the kernels around it. */
constexpr int resident_blocks = Op::rows <= 4 && Op::width <= 128 ? 16 / WARPS : 1;

/* Four elements of one head's output. */
struct Item {
    static constexpr unsigned count = Op::rows * quads;
    unsigned row, quad;

    __device__ static Item at(unsigned index) { return {index / quads, index % quads}; }
};

/* The blocks that a crew's warps are in. Where there are several, each leaves a piece to be merged. */
struct Ranks {
    int first, last;

    __device__ static Ranks of(Crew crew)
    {
        return {int(unsigned(crew.start) / WARPS), int(unsigned(crew.stop - 1) / WARPS)};
    }
    __device__ bool is_split() const { return first < last; }
    /* A block has two places for pieces: of a crew that it joins, and of one that it starts. */
    __device__ int place(int rank) const { return 2 * rank + (rank == first); }
};

__device__ __forceinline__ WarpMemory *warp_memories()
{
    extern __shared__ WarpMemory memories[];
    return memories;
}

template <class Schedule> struct Block {
    const Op &op;
    Schedule schedule;
    Unit unit;
    int rank, mean_pages;
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), member = rank * WARPS + warp;
    Stream stream = {op, unit, warp_memories()[warp]};
    Walk walk;
    Pages<DEPTH> pages;

    /* The likely pages are read beside the lengths. If they are the wrong ones, some other warp's
     * guess has at least brought the right ones to L2. Returns where the first tile is. */
    template <bool Early> __device__ __forceinline__ Stream::Sources plan()
    {
        Walk likely = schedule.likely_walk(op.table, mean_pages * unsigned(PAGE_SIZE), member);
        pages = Pages<DEPTH>::of<Early>(op.table, likely);
        schedule.template read<Early>(op.table);
        walk = schedule.walk(op.table, member);
        if (walk.first != likely.first || walk.step != likely.step)
            pages = Pages<DEPTH>::of<Early>(op.table, walk);
        return stream.locate(pages.at[0], walk.first, walk.end);
    }

    __device__ __forceinline__ void warm(const Stream::Sources &first_tile) const
    {
        auto later = Pages<WARM + !WARM>::of<true>(op.table, walk);
        stream.warm(first_tile);
        if (threadIdx.x % 32 < 2 * unit.rows)
            prefetch(op.query.row(walk.b, unit.head + threadIdx.x % 32 / 2) +
                     threadIdx.x % 2 * (Op::width - 1));
#pragma unroll
        for (int i = 1; i < WARM; i++)
            stream.warm(stream.locate(later.at[i], walk.first + i * walk.step, walk.end));
    }

    /* Plans while the kernel before is running, and moves WARM tiles to L2. That kernel may yet
     * change the table, so it is read again beside the first tiles. Returns whether it was the same. */
    __device__ __forceinline__ bool start_early()
    {
        auto first_tile = plan<true>();
        warm(first_tile);
        chain_wait();
        chain_signal();
        if (!Schedule::reads_at_once)
            stream.start(walk, first_tile, pages);
        Schedule fresh = schedule;
        auto fresh_pages = Pages<DEPTH>::of<false>(op.table, walk);
        fresh.template read<false>(op.table);
        if (Schedule::reads_at_once)
            stream.start(walk, first_tile, pages);
        return !__any_sync(~0u, fresh.differs_from(schedule) | fresh_pages.differ_from(pages));
    }

    __device__ __forceinline__ void start()
    {
        if (WARM == 0) {
            chain_wait();
            chain_signal();
        }
        if (WARM == 0 || !start_early()) {
            if (WARM) {
                copies_wait<0>();
                __syncwarp();
            }
            auto first_tile = plan<false>();
            stream.start(walk, first_tile, pages);
        }
    }

    __device__ __forceinline__ void store(int b, Item item, Part part) const
    {
        if (Op::group % Op::rows == 0 || item.row < unit.rows)
            part.store(op, (long long)b * Op::heads + unit.head + item.row, item.quad);
    }

    /* Merges the results of this block's warps from `from` up to `to`. */
    __device__ __forceinline__ static Part merged(int from, int to, Item item)
    {
        return Part::of<WARPS>([&](int i) {
            const SumsRow &row = warp_memories()[i].results[item.row];
            return i >= from && i < to ? Part{row.weights, ((const float4 *)row.sums)[item.quad]}
                                       : Part::none();
        });
    }

    /* Stores the sequences that lie within this block, and calls leave(place, item, part) for the
     * pieces of others. */
    template <class Leave, class Then>
    __device__ __forceinline__ void finish(Leave leave, Then then) const
    {
        constexpr unsigned turns = divide_up(Item::count, 32);
        int first = schedule.index_of(rank * WARPS),
            last = schedule.index_of((rank + 1) * WARPS - 1);
        auto hand_over = [&](Crew crew, Item item, Part part) {
            if (Ranks::of(crew).is_split())
                leave(Ranks::of(crew).place(rank), item, part);
            else
                store(crew.b, item, part);
        };
        Crew only = schedule.crew(first);
        stream.finish(walk);
        then();
        __syncthreads();
        if (first == last) {
#pragma unroll
            for (unsigned base = 0; base < Item::count; base += 32 * WARPS)
                if (unsigned index = base + threadIdx.x; index < Item::count)
                    hand_over(only, Item::at(index), merged(0, WARPS, Item::at(index)));
            return;
        }
#pragma unroll 1
        for (unsigned task = warp; task < (last - first + 1) * turns; task += WARPS) {
            Crew crew = schedule.crew(first + task / turns);
            if (unsigned index = task % turns * 32 + threadIdx.x % 32; index < Item::count)
                hand_over(
                    crew, Item::at(index),
                    merged(crew.start - rank * WARPS, crew.stop - rank * WARPS, Item::at(index)));
        }
    }
};
