/* A * B' for up to TOKENS rows of A, at the speed at which B can be read.
 *
 * A block takes 8 * TILES pairs of B's rows. Its WARPS warps, in each of the SPLIT blocks of a
 * cluster, take turns along K in steps of 64, with B as the tensor cores' 16-row operand. Each warp
 * keeps DEPTH steps in flight in a ring of shared memory that is its own, so no warp waits for
 * another until the end.
 *
 * A multiprocessor's loads come back in order. So with EARLY only half the ring is filled before the
 * dependent-launch wait, which leaves requests to queue behind A's; and the next kernel is let in
 * only as the last weights are asked for, so that its requests queue behind them. */
#pragma once
#include "gemm/share.cuh"

constexpr int step_size = 64, steps = divide_up(K, step_size *WARPS *SPLIT);
constexpr int depth = DEPTH < steps ? DEPTH : steps, early_steps = EARLY ? (depth + 1) / 2 : 0;
constexpr int blocks_at_once = EARLY ? 2 : 1;
constexpr bool chains = EARLY || TOKENS > 16;
constexpr int signal_step = steps - depth - 1 - depth / 2, unrolled_laps = steps <= 8 ? steps : 1;

/* A warp's stages, each with a step of B's rows, of A's, and of the norm's weight. Each of eight rows
 * has its own order of 16-byte cells, so that a matrix load meets no bank twice. */
template <bool Normed> union alignas(128) Ring {
    static constexpr int first_token = 16 * TILES, norm_row = first_token + TOKENS;
    uint4 stages[depth][norm_row + Normed][8];
    WarpSums sums;

    __device__ static Ring &of(int warp)
    {
        extern __shared__ __align__(128) uint4 rings[];
        return ((Ring *)rings)[warp];
    }
    /* A cell of the first stage, and the bytes from there to its like in a later stage and row. */
    __device__ static uint4 *cell(unsigned row, unsigned column)
    {
        return &of(threadIdx.x / 32).stages[0][row][column ^ row % 8];
    }
    __device__ static unsigned skip(int slot, int rows)
    {
        return slot * sizeof(stages[0]) + rows * sizeof(stages[0][0]);
    }
};

/* Eight lanes copy a step of one row, so a warp takes four rows at a time. */
template <class Ending, bool Normed> struct Copier {
    using Stages = Ring<Normed>;
    static constexpr int stride = WARPS * step_size;
    const T *all_b;
    const Operands &in;
    const Share<Ending> &share;
    unsigned below = threadIdx.x % 32 / 8, cell = threadIdx.x % 8;
    unsigned k = (blockIdx.x % SPLIT * steps * WARPS + threadIdx.x / 32) * step_size + cell * 8;
    const T *b = all_b + k, *a = in.a.at(below, k), *norm = in.norm + k;

    /* Steps count from the start of the lap. */
    __device__ __forceinline__ void copy(int step, int row, const T *from, bool present) const
    {
        present &= K % (stride * SPLIT) == 0 || k + step * stride < K;
        copy_async(Stages::cell(below + (row & 4), cell), from + step * stride, present,
                   Stages::skip(step, row & ~4));
    }
    __device__ __forceinline__ void ask_weights(int step) const
    {
#pragma unroll
        for (int row = 0; row < Stages::first_token; row += 4)
            copy(step, row, b + K * share.column(row, below),
                 share.template has<SPREAD>(row, below));
        if (Normed && below == 0)
            copy(step, Stages::norm_row, norm, true);
    }
    __device__ __forceinline__ void ask_tokens(int step) const
    {
#pragma unroll
        for (int row = 0; row < TOKENS; row += 4)
            if (TOKENS % 4 == 0 || row + below < TOKENS)
                copy(step, Stages::first_token + row, a + row * in.a.stride, row + below < in.rows);
    }
    __device__ __forceinline__ void next_lap()
    {
        constexpr int lap = depth * stride;
        k += lap, a += lap, b += lap, norm += lap;
    }
};

/* A step in registers, whose stage can be filled again while it is multiplied. */
template <bool Normed> struct Fragments {
    unsigned weights[TILES][4][4];
    Tokens tokens;

    __device__ __forceinline__ void load(int slot, LaneSums &totals)
    {
        using Stages = Ring<Normed>;
        auto &first = Stages::of(threadIdx.x / 32).stages[0];
        unsigned lane = threadIdx.x % 32;
        tokens.load(first, Stages::skip(slot, Stages::first_token));
#pragma unroll
        for (int i = 0; i < 4 * TILES; i++)
            load_matrices(weights[i / 4][i % 4], Stages::cell(lane % 16, i % 4 * 2 + lane / 16),
                          Stages::skip(slot, i / 4 * 16));
        if constexpr (Normed)
            tokens.weigh(first[0], Stages::norm_row & 4, Stages::skip(slot, Stages::norm_row),
                         totals);
    }
    __device__ __forceinline__ void multiply(LaneSums &totals) const
    {
#pragma unroll
        for (int i = 0; i < TILES; i++)
            tokens.multiply(weights[i], totals.products[i]);
    }
};

/* Asks for all of the first lap that is not on its way yet. */
template <class Copier> __device__ __forceinline__ void fill(const Copier &copier)
{
#pragma unroll
    for (int step = 0; step < depth; step++) {
        if (step >= early_steps)
            copier.ask_weights(step);
        copier.ask_tokens(step);
        copies_commit();
    }
}

/* Goes round until K is done, and leaves the warp's sums in place of its stages. */
template <bool Normed, class Copier> __device__ __forceinline__ void drain(Copier &copier)
{
    LaneSums totals;
#pragma unroll unrolled_laps
    for (int lap = 0; lap < steps; lap += depth) {
        copier.next_lap();
#pragma unroll
        for (int slot = 0; slot < depth && (steps % depth == 0 || lap + slot < steps); slot++) {
            Fragments<Normed> fragments;
            copies_wait<depth - 1>();
            __syncwarp();
            fragments.load(slot, totals);
            __syncwarp();
            if (lap + slot + depth < steps) {
                copier.ask_weights(slot);
                copier.ask_tokens(slot);
            }
            copies_commit();
            if (chains && lap + slot == signal_step)
                chain_signal();
            fragments.multiply(totals);
        }
    }
    Ring<Normed>::of(threadIdx.x / 32).sums.template take<Normed>(totals);
}

/* With `Normed`, A goes through an RMSNorm on its way in. */
template <bool Normed = false, class Ending>
__device__ __forceinline__ void ring_product(const T *b, const Operands &in, const Ending &ending)
{
    static_assert(sizeof(WarpSums) <= DEPTH * sizeof(Ring<Normed>::stages[0]), "the sums must fit");
    __shared__ Exchange<Ring<Normed>, Normed> exchange;
    auto share = SPREAD ? Share<Ending>::even() : Share<Ending>{blockIdx.x / SPLIT};
    Copier<Ending, Normed> copier{b, in, share};
#pragma unroll
    for (int step = 0; step < early_steps; step++)
        copier.ask_weights(step);
    exchange.start();
    if (chains)
        chain_wait();

    fill(copier);
    if (chains && signal_step < 0)
        chain_signal();
    finish<Normed>(share, in.rows, in.eps, ending, exchange, [&] { drain<Normed>(copier); });
}
