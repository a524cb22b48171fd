/* How a product for few rows adds up its warps' sums, within a block and then over the SPLIT blocks of a cluster. */
#pragma once
#include "gemm/product.cuh"
#if SPLIT > 1
#include "common/cluster.cuh"
#endif

constexpr int token_tiles = divide_up(TOKENS, 8), block_pairs = 8 * TILES;

struct LaneSums {
    float products[TILES][token_tiles][4] = {};
    float squares[token_tiles][4] = {}; /* A * A', for its diagonal */
};

/* One warp's sums, on their way to the block's. The padding spreads the stores over the banks. */
struct alignas(16) WarpSums {
    float2 pairs[8 * token_tiles][block_pairs + 2];
    float squares[8 * token_tiles];

    template <bool Normed> __device__ __forceinline__ void take(const LaneSums &sums)
    {
        int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll
        for (int j = 0; j < token_tiles; j++) {
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                const float(&d)[4] = sums.products[i][j];
                pairs[8 * j + 2 * t][8 * i + g] = {d[0], d[2]};
                pairs[8 * j + 2 * t + 1][8 * i + g] = {d[1], d[3]};
            }
            if (Normed && t == g / 2)
                squares[8 * j + g] = g % 2 ? sums.squares[j][1] : sums.squares[j][0];
        }
    }
};

/* A pair of results and its row's sum of squares. */
struct Total {
    float first, second, squares;

    __device__ void add(float2 pair, float more_squares)
    {
        first += pair.x;
        second += pair.y;
        squares += more_squares;
    }
};

/* A block's results are items, row by row, and each block of a cluster finishes a run of them. */
constexpr int items = TOKENS * block_pairs, own_items = items / SPLIT, threads = 32 * WARPS;

/* Memory::of(warp).sums is where a warp has left its sums. */
template <class Memory, bool Normed> __device__ __forceinline__ Total block_total(int item)
{
    Total total = {-0.0f, -0.0f, -0.0f};
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) {
        const WarpSums &sums = Memory::of(warp).sums;
        total.add(sums.pairs[item / block_pairs][item % block_pairs],
                  Normed ? sums.squares[item / block_pairs] : 0);
    }
    return total;
}

#if SPLIT > 1
/* Each block sends its totals to the block that finishes them. */
template <class Memory, bool Normed> struct Exchange {
    float2 pairs[SPLIT][own_items];
    float squares[SPLIT][Normed ? own_items : 1];
    Mailbox mailbox;

    __device__ void start()
    {
        if (threadIdx.x == 0) {
            mailbox.open();
            mailbox.expect(items * (Normed ? 12 : 8));
        }
        Mailbox::announce();
    }
    __device__ __forceinline__ void gather()
    {
        Mailbox::await_announcements();
#pragma unroll
        for (int item = threadIdx.x; item < items; item += threads) {
            Total total = block_total<Memory, Normed>(item);
            int rank = blockIdx.x % SPLIT, owner = item / own_items;
            mailbox.send(owner, &pairs[rank][item % own_items], float2{total.first, total.second});
            if (Normed)
                mailbox.send(owner, &squares[rank][item % own_items], total.squares);
        }
        mailbox.wait();
    }
    __device__ __forceinline__ Total total(int own_item) const
    {
        Total total = {-0.0f, -0.0f, -0.0f};
#pragma unroll
        for (int rank = 0; rank < SPLIT; rank++)
            total.add(pairs[rank][own_item], Normed ? squares[rank][own_item] : 0);
        return total;
    }
};
#else
template <class Memory, bool Normed> struct Exchange {
    __device__ static void start() {}
    __device__ static void gather() {}
    __device__ static Total total(int item) { return block_total<Memory, Normed>(item); }
};
#endif
