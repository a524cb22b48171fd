/* Merges the pieces of split sequences within a cluster of SPLITS blocks, for sm_90 and up. Each
 * block is sent some columns of every piece, so that no block's links carry them all. */
#pragma once
#include "block.cuh"
#include "common/cluster.cuh"

/* In dynamic shared memory, after the warps'. */
struct Exchange {
    static constexpr unsigned share = divide_up(quads, SPLITS);
    float4 sums[2 * SPLITS][Op::rows][share];
    Weights weights[2 * SPLITS][Op::rows];
    Mailbox mailbox;

    __device__ static Exchange &own() { return *(Exchange *)(warp_memories() + WARPS); }
    __device__ static int quads_of(int rank)
    {
        return quads % SPLITS ? max(min(quads - rank * int(share), int(share)), 0) : share;
    }

    __device__ __forceinline__ void open()
    {
        if (threadIdx.x == 0)
            mailbox.open();
        Mailbox::announce();
        if (WARM)
            Mailbox::await_announcements();
    }

    template <class Schedule> __device__ __forceinline__ void expect(const Block<Schedule> &block)
    {
        int rank = block.rank, pieces = block.schedule.sum([](Crew crew) {
            Ranks ranks = Ranks::of(crew);
            return ranks.is_split() ? ranks.last - ranks.first + 1 : 0;
        });
        int bytes = quads_of(rank) ? quads_of(rank) * sizeof(float4) + sizeof(Weights) : 0;
        if (threadIdx.x == 0)
            mailbox.expect(pieces * Op::rows * bytes);
        if (!WARM)
            Mailbox::await_announcements();
    }

    __device__ __forceinline__ void send(int place, Item item, Part part)
    {
        mailbox.send(item.quad / share, &sums[place][item.row][item.quad % share], part.sums);
        if (item.quad % share == 0)
            mailbox.send(item.quad / share, &weights[place][item.row], part.weights);
    }

    __device__ __forceinline__ Part merged(Ranks ranks, Item item) const
    {
        return Part::of<SPLITS>([&](int i) {
            int place = 2 * (ranks.first + i) + (i == 0);
            return ranks.first + i <= ranks.last
                       ? Part{weights[place][item.row], sums[place][item.row][item.quad]}
                       : Part::none();
        });
    }

    /* Each block but the last can start one split sequence. */
    template <class Schedule> __device__ __forceinline__ void merge(const Block<Schedule> &block)
    {
        constexpr unsigned items = Op::rows * share, turns = divide_up(items, 32),
                           starters = Schedule::is_one_crew ? 1 : SPLITS - 1;
#pragma unroll 1
        for (unsigned task = block.warp; task < starters * turns; task += WARPS) {
            int rank = starters == 1 ? 0 : task / turns;
            Crew crew = block.schedule.crew(block.schedule.index_of((rank + 1) * WARPS - 1));
            Ranks ranks = Ranks::of(crew);
            unsigned index = task % turns * 32 + threadIdx.x % 32;
            Item item = {index / share, index % share};
            if (ranks.first == rank && ranks.is_split() && index < items &&
                item.quad < quads_of(block.rank)) {
                mailbox.wait();
                block.store(crew.b, {item.row, block.rank * share + item.quad},
                            merged(ranks, item));
            }
        }
    }
};

/* The grid's x counts the blocks of a cluster, and then the units. */
template <class Schedule>
__device__ __forceinline__ void attend_in_cluster(const Op &op, Schedule schedule, int mean_pages)
{
    Block<Schedule> block{op, schedule, Unit(blockIdx.x / SPLITS), int(blockIdx.x % SPLITS),
                          mean_pages};
    Exchange &exchange = Exchange::own();
    exchange.open();
    block.start();
    exchange.expect(block);
    block.finish([&](int place, Item item, Part part) { exchange.send(place, item, part); }, [] {});
    exchange.merge(block);
}
