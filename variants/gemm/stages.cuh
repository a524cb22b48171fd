/* The ring in shared memory through which pipeline.cuh's copies reach its warpgroups. A stage holds a
 * step's weights, and then its tokens in parts of 64 columns. The smaller a tile, the more stages. */
#pragma once
#include "common/hopper.cuh"
#include "gemm/tiling.cuh"

/* The maps of A, whose boxes are 64 columns by 64, 32 and 16 tokens. */
struct Tokens {
    const TensorMap &by_64, &by_32, &by_16;
    int count;
    const float *scales = nullptr; /* a factor for each token's sums */

    __device__ static unsigned loaded(unsigned width) { return (width + 15) / 16 * 16; }

    __device__ void prefetch() const
    {
        by_64.prefetch();
        by_32.prefetch();
        by_16.prefetch();
    }

    __device__ __forceinline__ void load(unsigned char *to, Barrier &full, int first, int width,
                                         int column) const
    {
        int at = 0;
#pragma unroll 1
        for (; at + 64 <= width; at += 64)
            load_box(to + at * 128, by_64, full, column, first + at);
#pragma unroll 1
        for (; at + 32 <= width; at += 32)
            load_box(to + at * 128, by_32, full, column, first + at);
        if (at < width)
            load_box(to + at * 128, by_16, full, column, first + at);
    }
};

struct Stages {
    static constexpr int bytes = 200 * 1024, most = 12;
    static constexpr int releases = 24; /* whole shares for 4, 8 or 12 warps */

    alignas(1024) unsigned char memory[bytes];
    /* Wide and narrow tiles divide the memory differently, and each have their own barriers. */
    struct Signals {
        Barrier full, empty;
    } signals[2 * most];
    Barrier turns[2];

    /* One thread of each of eight warps calls it. */
    __device__ __forceinline__ void open(int warp)
    {
#pragma unroll
        for (int i = 0; i < 2 * most; i += 8) {
            signals[i + warp].full.open(2);
            signals[i + warp].empty.open(releases);
        }
        if (warp < 2)
            turns[warp].open(4);
        barriers_publish();
    }
};

/* A warp's place in the ring. It takes every `stride`-th step, from `first`. */
struct Ring {
    Stages &stages;
    unsigned height, weight_bytes, first, stride, band;
    unsigned stage_bytes, count, signals, step, stage, parity, turn = 0;

    /* A barrier tells only two laps apart, so if warpgroups take alternate steps, `is_even` keeps each
     * to its own stages. */
    __device__ __forceinline__ void restart(bool is_narrow, unsigned token_bytes, bool is_even)
    {
        stage_bytes = weight_bytes + token_bytes;
        count =
            uniform(fminf(quotient(Stages::bytes, stage_bytes), Stages::most)) & ~unsigned(is_even);
        signals = is_narrow * Stages::most;
        step = stage = first;
        parity = 0;
    }

    __device__ void advance()
    {
        step += stride;
        if ((stage += stride) >= count) {
            stage -= count;
            parity ^= 1;
        }
    }

    __device__ unsigned char *weights() const { return stages.memory + stage * stage_bytes; }
    __device__ unsigned char *tokens() const { return weights() + weight_bytes; }
    /* Of the tile that lies this far into the stage. */
    __device__ unsigned long long descriptor(unsigned offset) const
    {
        unsigned long long start = tile_descriptor(stages.memory);
        return start >> 32 << 32 | (unsigned(start) + offset / 16 + stage * (stage_bytes / 16));
    }

    __device__ Barrier &full() const { return stages.signals[signals + stage].full; }
    __device__ void await() const { full().wait(parity); }
    __device__ void claim(unsigned bytes) const
    {
        stages.signals[signals + stage].empty.wait(parity ^ 1);
        full().arrive_expecting(bytes);
    }
    /* Each warp that has read a stage calls it. */
    __device__ void release(unsigned done) const
    {
        unsigned share = height == 1 ? 6 : height == 2 ? 3 : 2;
        if (threadIdx.x % 32 == 0)
            stages.signals[signals + done].empty.arrive(share);
    }

    /* Two warpgroups may use the tensor cores in turn, so that one's other work hides behind them. */
    __device__ void await_turn()
    {
        stages.turns[band].wait(turn ^ !band);
        turn ^= 1;
    }
    __device__ void pass_turn() const
    {
        if (threadIdx.x % 32 == 0)
            stages.turns[!band].arrive();
    }
};
