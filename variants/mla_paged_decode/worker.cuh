/* A block's whole course: its pieces of the schedule, then its share of the merging. */
#pragma once
#include "common/memory.cuh"
#include "schedule.cuh"
#include "strips.cuh"
#if CLUSTER > 1
#include "inbox.cuh"
#endif

__device__ __forceinline__ void prefetch_key(const T *latent, const T *extra)
{
#pragma unroll
    for (int line = 0; line < key_width; line += 64)
        prefetch(line < Op::width ? latent + line : extra + line - Op::width);
}

/* The blocks of a cluster are neighbouring workers for one unit. */
struct Worker {
    const Op &op;
    int count;
    int index = blockIdx.x / (CLUSTER * Unit::count) * CLUSTER + blockIdx.x % CLUSTER;
    /* The shuffle tells the compiler that a warp's lanes branch alike. */
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    Unit unit = {int(blockIdx.x / CLUSTER % Unit::count)};

    /* Where this worker starts, if the lengths are equal and fill the list. */
    struct Guess {
        int b, slot, tokens;
    };
    __device__ __forceinline__ Guess guess(int fair) const
    {
        const PageTable &table = op.table;
        float per_way = quick_reciprocal(fair ? fair * table.batch : count);
        float share = int(table.listed * PAGE_SIZE) * per_way;
        return {min(int((index + 0.5f) * per_way * table.batch), table.batch - 1),
                int(index * share), int(share) + 1};
    }

    /* Starts moving to L2 what this worker will probably read first, so that the page table and the
     * cache arrive side by side. It is safe before chain_wait: the table is read around L1, and
     * whatever it holds then only picks addresses to prefetch. */
    __device__ __forceinline__ void warm(Guess guess) const
    {
        const PageTable &table = op.table;
        int own = threadIdx.x - 2 * team_threads, slot = guess.slot + own, page = -1, end = 0;
        if (own < min(guess.tokens, WARM) && slot < table.listed * int(PAGE_SIZE))
            page = __ldcg(table.index(slot)), end = __ldcg(table.indptr + table.batch);
        if (own < unit.rows())
            prefetch_key(op.query.row(guess.b, unit.head(own)),
                         op.extra_query.row(guess.b, unit.head(own)));
        if (slot / int(PAGE_SIZE) < end && unsigned(page) < table.pool)
            prefetch_key(op.keys.slot(page, slot), op.extra_keys.slot(page, slot));
    }

    /* Sets up the block's barriers, and waits for the kernel before. */
    __device__ __forceinline__ void start(int fair) const
    {
        const PageTable &table = op.table;
        Guess likely = guess(fair);
        const int *pages = table.index(
            max(min(likely.slot - 8 + int(threadIdx.x), table.listed * int(PAGE_SIZE) - 1), 0));
        if (int b = 32 * lane(); warp == 0 && b <= table.batch) {
            prefetch(table.indptr + b);
            if (PAGE_SIZE > 1)
                prefetch(table.last_page_len + min(b, table.batch - 1));
        }
        if (warp < 4 && lane() == 0)
            prefetch(pages);
        Ring::open(warp - 4);
#if CLUSTER > 1
        if (threadIdx.x == 2 * team_threads)
            Inbox::own().mailbox.open();
        Mailbox::announce();
#endif
        __syncthreads();
        if (warp >= 8)
            warm(likely);
        chain_wait();
        chain_signal();
#ifndef AKO_CPU
        /* This brings the likely pages' numbers to L1, while the lengths are on their way. */
        __shared__ int unused[team_threads];
        if (warp < 4)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                             shared_offset(unused + threadIdx.x)),
                         "l"(pages));
#endif
    }

    /* Calls keep(summer, crew) after each piece of a sequence that has others. */
    template <class Schedule, class Keep>
    __device__ __forceinline__ void attend(const Schedule &schedule, Keep keep) const
    {
        auto each_piece = [&](auto visit) { schedule.each_piece(op.table, index, visit); };
        if (warp < 4) {
            Loader loader{op};
            each_piece([&](Crew crew, Span span) { loader.run(crew.b, unit, span); });
        } else if (warp < 8) {
            Scorer scorer;
            each_piece([&](Crew, Span span) { scorer.run(unit, span, op.scale); });
        } else {
            Summer summer;
            each_piece([&](Crew crew, Span span) {
                if (index >= crew.first + crew.count)
                    return;
                summer.run(span);
                if (crew.count > 1)
                    keep(summer, crew);
                else
                    store_whole(op, crew.b, unit, summer);
            });
        }
    }

#if CLUSTER > 1
    __device__ __forceinline__ void merge_in_cluster(Crew crew) const
    {
        if (crew.count == 1 || crew.b >= op.table.batch)
            return;
        __syncthreads();
        Inbox::own().merge(op, crew.b, unit, crew.count);
    }
#endif
};
