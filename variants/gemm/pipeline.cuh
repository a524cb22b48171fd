/* A * W' on sm_90 for many rows of A, at the speed of the tensor cores, for any form of W.
 *
 * The weight is wgmma's 64-row operand, so that a tile can have any multiple of 8 tokens. Blocks stay,
 * and take tiles in turn. Four warps feed a ring through the copy engine: two with tokens, and two with
 * the weight, which need not wait for the kernel before. A warpgroup multiplies each of a tile's bands.
 *
 * Weights is a Shape of tiling.cuh, and has
 *   depth                            columns of A in a step: 64 or 128
 *   shares_lone_band                 whether two warpgroups take alternate steps of a tile of one band
 *   room(height), bytes(height)      a step's weights in a stage, and what is copied of that
 *   warm(band, step)                 fetches its maps, and moves a step to L2
 *   load(to, full, band, height, step)
 *   multiply(sums, ring)             a warpgroup's steps of a tile, as wide as `sums` says
 *   row_scales(band)                 the factors of a thread's two rows of finished sums */
#pragma once
#include "gemm/stages.cuh"
#include "gemm/turning.cuh"

constexpr int threads = 128 * (TALLEST + 1);

template <class Weights, class Ending, bool Scales = false> struct Pipeline {
    static constexpr int steps = divide_up(K, Weights::depth), parts = Weights::depth / 64;
    static constexpr int sum_count = Weights::widest / 2;
    static constexpr int feeding_registers = TALLEST == 3 ? 32 : 40;
    static constexpr int multiplying_registers = TALLEST == 3 ? 160 : 232;
    static constexpr int drained = 5; /* a named barrier, after those of turning.cuh */
    using Plan = Tiling<Weights>;

    struct Shared {
        Stages stages;
        Turntable turntables[TALLEST];
        Plan plans[TALLEST];

        __device__ __forceinline__ const Plan &best_plan() const
        {
            int best = 0;
            float least = plans[0].cycles;
#pragma unroll
            for (int i = 1; i < TALLEST; i++)
                if (plans[i].cycles < least)
                    best = i, least = plans[i].cycles;
            return plans[uniform(best)];
        }
    };
    static_assert(sizeof(Shared) + 1024 <= 232448, "the most that a block can have");

    Tokens tokens;
    Weights weights;
    Ending ending;

    __device__ static bool is_shared(int height)
    {
        return Weights::shares_lone_band && height == 1;
    }
    __device__ static int groups_of(int height)
    {
        return is_shared(height) ? 2 : height;
    }

    /* Whether this tile is its block's first narrow one, after wide ones. */
    __device__ static bool narrows(const Plan &plan, int index)
    {
        int before = index - gridDim.x, wide = plan.wide_tiles();
        return before >= 0 && before < wide && index >= wide;
    }

    __device__ __forceinline__ static void enter(Ring &ring, const Plan &plan, int index)
    {
        bool is_narrow = index >= plan.wide_tiles();
        unsigned width = Tokens::loaded(uniform(is_narrow ? plan.narrow.width : plan.wide.width));
        if (index == blockIdx.x || narrows(plan, index))
            ring.restart(is_narrow, width * parts * 128, is_shared(ring.height));
        else
            ring.step -= steps;
    }

    /* Two warps take alternate steps, since one cannot start a small tile's copies fast enough. */
    template <bool Waits, class Load>
    __device__ __forceinline__ void feed(Shared &shared, unsigned first, Load load) const
    {
        const Plan &plan = shared.best_plan();
        unsigned height = uniform(plan.height);
        Ring ring = {shared.stages, height, Weights::room(height), first, 2};
#pragma unroll 1
        for (int index = blockIdx.x, end = plan.tiles(); index < end; index += gridDim.x) {
            Tile tile = plan.tile(index, tokens.count);
            enter(ring, plan, index);
            if (narrows(plan, index))
                named_sync(drained, 128 * (groups_of(height) + 1));
            if (Waits)
                chain_wait();
#pragma unroll 1
            for (; ring.step < steps; ring.advance())
                if (is_elected_lane())
                    load(ring, tile);
        }
    }

    __device__ __forceinline__ void feed_weights(Shared &shared, int first) const
    {
        feed<false>(shared, first, [&](const Ring &ring, Tile tile) {
            ring.claim(Weights::bytes(ring.height));
            weights.load(ring.weights(), ring.full(), tile.band, ring.height, ring.step);
        });
    }

    __device__ __forceinline__ void feed_tokens(Shared &shared, int first) const
    {
        feed<true>(shared, first, [&](const Ring &ring, Tile tile) {
            unsigned width = Tokens::loaded(tile.width);
            ring.claim(width * parts * 128);
#pragma unroll
            for (int part = 0; part < parts; part++)
                tokens.load(ring.tokens() + part * width * 128, ring.full(), tile.token, width,
                            (ring.step * parts + part) * 64);
        });
    }

    /* An instruction's width is fixed, so each has a loop of its own. */
    template <int Least, int Most>
    __device__ __forceinline__ void multiply(float (&sums)[sum_count], Ring &ring, int width) const
    {
        constexpr int middle = (Least + Most) / (2 * Weights::grain) * Weights::grain;
        if constexpr (Least == Most)
            weights.multiply((float(&)[Least / 2]) sums, ring);
        else if (width <= middle)
            multiply<Least, middle>(sums, ring, width);
        else
            multiply<middle + Weights::grain, Most>(sums, ring, width);
    }

    __device__ __forceinline__ float scale_of(Tile tile, int token) const
    {
        return Scales && token < tile.width ? tokens.scales[tile.token + token] : 0;
    }

    __device__ __forceinline__ void compute(Shared &shared, Ring &ring, Tile tile, int group,
                                            bool drains) const
    {
        float2 row_scales = weights.row_scales(tile.band);
        float sums[sum_count] = {};
        wgmma_pin(sums);
        chain_wait();
        int token = threadIdx.x % 128 * 2;
        float2 scales = {scale_of(tile, token), scale_of(tile, token + 1)};
        if (steps > 1 || ring.step < steps)
            multiply<Weights::grain, Weights::widest>(sums, ring, tile.width);
        if (drains)
            named_arrive(drained, 128 * (groups_of(ring.height) + 1));
        if (is_shared(ring.height)) {
            join(sums, shared.turntables, group, tile.width);
            if (group == 1)
                return;
        }
        if (Scales)
            shared.turntables[group].scale(sums, scales);
#pragma unroll
        for (int i = 0; i < sum_count; i++)
            sums[i] *= i / 2 % 2 ? row_scales.y : row_scales.x;
        finish(sums, shared.turntables[group], ending, tile);
    }

    __device__ __forceinline__ void consume(Shared &shared, unsigned group) const
    {
        const Plan &plan = shared.best_plan();
        unsigned height = uniform(plan.height), first = is_shared(height) ? group : 0;
        Ring ring = {shared.stages,          height,       Weights::room(height), first,
                     1u + is_shared(height), group - first};
        if (group >= groups_of(height))
            return;
#pragma unroll 1
        for (int index = blockIdx.x, end = plan.tiles(); index < end; index += gridDim.x) {
            Tile tile = plan.tile(index, tokens.count);
            int next = index + gridDim.x;
            tile.band += ring.band;
            enter(ring, plan, index);
            compute(shared, ring, tile, group, next < end && narrows(plan, next));
        }
    }

    /* What comes before the first copy is done side by side. */
    __device__ __forceinline__ void open(Shared &shared, int warp) const
    {
        if (warp < TALLEST) {
            shared.plans[warp].choose(tokens.count, warp + 1);
        } else if (warp == 3 && is_elected_lane()) {
            weights.warm(blockIdx.x % Weights::bands, min(blockIdx.x / Weights::bands, steps - 1));
            tokens.prefetch();
        } else if (warp >= 4 && warp < 12 && is_elected_lane()) {
            shared.stages.open(warp - 4);
        }
        __syncthreads();
    }

    __device__ __forceinline__ void run() const
    {
        Shared &shared = aligned_shared<Shared>();
        int warp = uniform(threadIdx.x / 32);
        open(shared, warp);
        chain_signal();
        if (warp < 4) {
            registers_shrink<feeding_registers>();
            if (warp < 2)
                feed_weights(shared, warp);
            else
                feed_tokens(shared, warp - 2);
        } else {
            registers_grow<multiplying_registers>();
            consume(shared, warp / 4 - 1);
        }
    }
};
