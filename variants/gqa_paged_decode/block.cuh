/* A block's part of decode attention, for one unit of heads. Its warps take turns at the tiles. */
#pragma once
#include "parts.cuh"
#include "sequence.cuh"

constexpr int quads = Op::width / 4;
/* Where 128 registers do, a block takes no more, which leaves room for the kernels around it. */
constexpr int resident_blocks = Op::rows <= 4 && Op::width <= 128 ? 16 / WARPS : 1;

/* Four elements of one head's output. */
struct Item {
    static constexpr unsigned count = Op::rows * quads;
    unsigned row, quad;

    __device__ static Item at(unsigned index) { return {index / quads, index % quads}; }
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
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    unsigned lead = warp * (Schedule::step / WARPS);
    Stream<Schedule::step> stream = {op, unit, warp_memories()[warp]};
    Walk walk;
    Pages<DEPTH> pages;

    /* Whatever the table held, it stays within the list of pages. The shuffles tell the compiler that
     * the lanes agree, which spares each later shuffle a test for divergence. */
    __device__ __forceinline__ Walk own_walk(const Schedule &of) const
    {
        Walk first = of.walk(op.table);
        return {first.b, __shfl_sync(~0u, first.first + lead, 0),
                __shfl_sync(~0u, min(first.end, op.table.listed * unsigned(PAGE_SIZE)), 0)};
    }

    /* The likely pages are read beside the lengths. If they are the wrong ones, some other warp's
     * guess has at least brought the right ones to L2. Returns where the first tile is. */
    template <bool Early> __device__ __forceinline__ Sources plan(unsigned mean_slots)
    {
        unsigned likely = schedule.likely_start(op.table, mean_slots) + lead;
        pages = stream.template look_up<Early>(likely);
        schedule.template read<Early>(op.table);
        walk = own_walk(schedule);
        if (walk.first != likely)
            pages = stream.template look_up<Early>(walk.first);
        return stream.locate(pages.at[0], walk.first, walk.end);
    }

    /* Plans while the kernel before is running, and moves WARM tiles to L2. That kernel may yet
     * change the table, so it is read again beside the first tiles. Returns whether it was the same. */
    __device__ __forceinline__ bool start_early(unsigned mean_slots)
    {
        Sources first_tile = plan<true>(mean_slots);
        stream.warm(walk, first_tile);
        chain_wait();
        chain_signal();
        stream.start(walk, first_tile, pages);
        Schedule fresh = schedule;
        auto fresh_pages = stream.template look_up<false>(walk.first);
        fresh.template read<false>(op.table);
        return !__any_sync(~0u, fresh.differs_from(schedule) | fresh_pages.differ_from(pages));
    }

    /* Waits for the kernel before, and starts the first copies. */
    __device__ __forceinline__ void start(int mean_pages)
    {
        unsigned mean_slots = mean_pages * unsigned(PAGE_SIZE);
        if (WARM == 0) {
            chain_wait();
            chain_signal();
        } else if (start_early(mean_slots)) {
            return;
        } else {
            copies_wait<0>();
            __syncwarp();
        }
        Sources first_tile = plan<false>(mean_slots);
        stream.start(walk, first_tile, pages);
    }

    /* Follows stream.finish(). Calls emit(item, part) with the warps' results merged. */
    template <class Emit> __device__ __forceinline__ void merge(Emit emit) const
    {
        __syncthreads();
#pragma unroll
        for (unsigned base = 0; base < Item::count; base += 32 * WARPS) {
            Item item = Item::at(base + threadIdx.x);
            if (item.row < Op::rows)
                emit(item, Part::of<WARPS>([&](int i) {
                         const SumsRow &row = warp_memories()[i].results[item.row];
                         return Part{row.weights, ((const float4 *)row.sums)[item.quad]};
                     }));
        }
    }

    __device__ __forceinline__ void store(Item item, Part part) const
    {
        if (unit.has_row(item.row))
            part.store(op, (long long)walk.b * Op::heads + unit.head + item.row, item.quad);
    }
};
