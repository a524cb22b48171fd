/* A * B' for up to TOKENS rows of A on sm_90, in which a block takes in all of its weights before it
 * waits for the kernel before. Memory then stays busy across the wait, and only A is loaded after it.
 *
 * A stage is 8 pairs of B's rows over a step of 512 along K, of which each warp multiplies 64. The
 * first few stages move on to registers, and the rest stay in shared memory. That takes half of a
 * multiprocessor, so the next kernel can load in the other half.
 *
 * The copy engine has only WINDOW boxes of 8 KB in flight. More would not raise the rate, and would
 * make every other load, even one that hits in L2, queue behind them. */
#pragma once
#include "common/hopper.cuh"
#define WARPS 8
#include "gemm/share.cuh"

constexpr int step_size = 64 * WARPS, steps = divide_up(K, step_size *SPLIT);
constexpr int stages = steps * TILES, most_held = TILES == 1 ? 5 : 4;
constexpr int held_stages = stages < most_held ? stages : most_held;
constexpr int shared_bytes = 113 * 1024;

/* Eight rows of a step: the firsts of a stage's pairs, or their seconds. */
using Box = uint4[WARPS][8][8];

__device__ __forceinline__ unsigned first_k()
{
    return blockIdx.x % SPLIT * steps * step_size;
}

/* The stages that stay have the first slots. Those that are held land in the last, which A's rows
 * and then the sums take over. */
template <bool Normed> struct Shared {
    struct Rest {
        uint4 norm[Normed ? steps * step_size / 8 : 1];
        Barrier landed[2 * stages];
        Exchange<Shared, Normed> exchange;
    };
    static constexpr int room = (shared_bytes - sizeof(Rest)) / 1024 * 1024;
    static constexpr int slots = room / sizeof(Box[2]), kept = stages - held_stages;
    static constexpr int warp_room = (room - kept * int(sizeof(Box[2]))) / WARPS;
    static constexpr int depth =
        warp_room / (TOKENS * 128) < steps ? warp_room / (TOKENS * 128) : steps;
    static_assert(kept <= slots && held_stages <= slots && depth > 0 &&
                      sizeof(WarpSums) <= warp_room,
                  "the block's weights must fit");
    union Own {
        uint4 tokens[depth][TOKENS][8];
        WarpSums sums;
    };

    __device__ static char *base()
    {
        extern __shared__ __align__(1024) char dynamic_shared[];
        return dynamic_shared;
    }
    __device__ static Box *boxes() { return (Box *)base(); }
    __device__ static Own &of(int warp)
    {
        return *(Own *)(base() + kept * sizeof(Box[2]) + warp * warp_room);
    }
    __device__ static Rest &rest() { return *(Rest *)(base() + room); }
    __device__ static constexpr int slot_of(int stage)
    {
        return stage < held_stages ? slots - held_stages + stage : stage - held_stages;
    }
};

/* A warp's part of a stage, as the tensor cores' 16-row operand. */
struct Weights {
    unsigned quarters[4][4];

    template <class Shared> __device__ __forceinline__ void load(int stage)
    {
        unsigned lane = threadIdx.x % 32, row = lane % 8;
        auto &cells = Shared::boxes()[lane / 8 % 2][threadIdx.x / 32][row];
#pragma unroll
        for (int i = 0; i < 4; i++)
            load_matrices(quarters[i], &cells[(2 * i + lane / 16) ^ row],
                          Shared::slot_of(stage) * sizeof(Box[2]));
    }
};

template <class Shared, class Ending>
__device__ __forceinline__ void ask_box(const TensorMap &b, const Share<Ending> &share, int box)
{
    int stage = box / 2, side = box % 2;
    int row = column_of<Ending>(share.first + stage % TILES * 8) + side * Ending::span;
    Barrier &landed = Shared::rest().landed[box];
    landed.arrive_expecting(sizeof(Box));
    stream_box(Shared::boxes()[2 * Shared::slot_of(stage) + side], b, landed, 0, row,
               first_k() / 64 + stage / TILES * WARPS);
}

template <class Shared, class Ending>
__device__ __forceinline__ void ask_first(const TensorMap &b, const Share<Ending> &share)
{
    b.prefetch();
#pragma unroll
    for (Barrier &landed : Shared::rest().landed)
        landed.open(1);
    barriers_publish();
#pragma unroll
    for (int box = 0; box < WINDOW && box < 2 * stages; box++)
        ask_box<Shared>(b, share, box);
}

/* As each box from First to before Last lands, asks for another. Held stages go to registers. */
template <class Shared, int First, int Last, class Ending>
__device__ __forceinline__ void take_in(const TensorMap &b, const Share<Ending> &share,
                                        bool is_first_warp, Weights *held)
{
    constexpr int boxes = 2 * stages, reused = stages - Shared::slots;
    static_assert(WINDOW < 2 * Shared::slots, "a slot must be free before it is asked for again");
#pragma unroll
    for (int box = First; box < Last; box++) {
        int stage = box / 2;
        bool is_held = stage < held_stages, asks = box + WINDOW < boxes;
        if (is_held || (asks && is_first_warp))
            Shared::rest().landed[box].wait(0);
        if (is_held && box % 2)
            held[stage].load<Shared>(stage);
        if (stage < reused && box % 2) {
            shared_publish();
            __syncthreads();
        }
        if (asks && is_first_warp && is_elected_lane())
            ask_box<Shared>(b, share, box + WINDOW);
    }
}

template <class Shared> __device__ __forceinline__ void ask_tokens(const Operands &in, int step)
{
    unsigned below = threadIdx.x % 32 / 8, cell = threadIdx.x % 8;
    unsigned k = first_k() + threadIdx.x / 32 * 64 + cell * 8;
    bool present = K % (step_size * SPLIT) == 0 || k + step * step_size < K;
    auto &tokens = Shared::of(threadIdx.x / 32).tokens[0];
#pragma unroll
    for (int row = 0; row < TOKENS && step < steps; row += 4)
        if (TOKENS % 4 == 0 || row + below < TOKENS)
            copy_async(&tokens[below + (row & 4)][cell ^ (below + (row & 4))],
                       in.a.at(below, k) + row * in.a.stride + step * step_size,
                       present && row + below < in.rows,
                       (step % Shared::depth * TOKENS + (row & ~4)) * 128);
    copies_commit();
}

template <class Shared> __device__ __forceinline__ void wait_and_ask_tokens(const Operands &in)
{
    chain_wait();
#pragma unroll
    for (int step = 0; step < Shared::depth; step++)
        ask_tokens<Shared>(in, step);
}

/* Whether this is one of the last blocks of a grid of several waves. They start too late to wait
 * long, and the kernel ends with them, so they ask for A before their last weights. */
__device__ __forceinline__ bool is_late_block()
{
    unsigned multiprocessors;
    asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
    return gridDim.x > multiprocessors && blockIdx.x + 2 * multiprocessors >= gridDim.x;
}

/* Goes along K, and leaves the warp's sums in place of its rows of A. */
template <bool Normed>
__device__ __forceinline__ void multiply_all(const Operands &in, const Weights *held)
{
    using Shared = Shared<Normed>;
    unsigned warp = threadIdx.x / 32;
    LaneSums totals;
#pragma unroll
    for (int step = 0; step < steps; step++) {
        Tokens tokens;
        copies_wait<Shared::depth - 1>();
        __syncwarp();
        tokens.load(Shared::of(warp).tokens[0], step % Shared::depth * TOKENS * 128);
        __syncwarp();
        ask_tokens<Shared>(in, step + Shared::depth);
        if constexpr (Normed)
            tokens.weigh(&Shared::rest().norm[8 * warp], 0, step * step_size * 2, totals);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            int stage = step * TILES + tile;
            Weights weights;
            if (stage < held_stages) {
                weights = held[stage];
            } else {
                Shared::rest().landed[2 * stage].wait(0);
                Shared::rest().landed[2 * stage + 1].wait(0);
                weights.load<Shared>(stage);
            }
            tokens.multiply(weights.quarters, totals.products[tile]);
        }
    }
    Shared::of(warp).sums.template take<Normed>(totals);
}

/* The blocks share out moving A to L2, and each loads its part of the norm's weight. */
template <bool Normed> __device__ __forceinline__ void warm(const Operands &in)
{
    constexpr unsigned lines = K / 64;
    unsigned line = threadIdx.x * gridDim.x + blockIdx.x;
    if (line < in.rows * lines)
        prefetch(in.a.at(line / lines, line % lines * 64));
    if constexpr (Normed) {
#pragma unroll
        for (unsigned cell = threadIdx.x; cell < steps * step_size / 8; cell += threads)
            copy_async(&Shared<Normed>::rest().norm[cell], in.norm + first_k() + 8 * cell,
                       first_k() + 8 * cell < K);
        copies_commit();
    }
}

/* With `Normed`, A goes through an RMSNorm on its way in. Blocks past the last share repeat another's
 * and store nothing: a multiprocessor left empty would get two blocks of the next kernel. */
template <bool Normed = false, class Ending>
__device__ __forceinline__ void resident_product(const TensorMap &b, const Operands &in,
                                                 const Ending &ending)
{
    using Shared = Shared<Normed>;
    constexpr unsigned shares = divide_up(pair_count<Ending>, block_pairs);
    Share<Ending> share{blockIdx.x / SPLIT % shares};
    auto &rest = Shared::rest();
    bool is_first_warp = __shfl_sync(~0u, threadIdx.x / 32, 0) == 0;
    chain_signal();
    if (is_first_warp && is_elected_lane())
        ask_first<Shared>(b, share);
    __syncwarp();
    warm<Normed>(in);
    rest.exchange.start();
    __syncthreads();
    Weights held[held_stages];
    take_in<Shared, 0, 2 * held_stages>(b, share, is_first_warp, held);
    copies_wait<0>();
    __syncthreads();

    bool is_late = is_late_block();
    if (is_late)
        wait_and_ask_tokens<Shared>(in);
    take_in<Shared, 2 * held_stages, 2 * stages>(b, share, is_first_warp, held);
    if (!is_late)
        wait_and_ask_tokens<Shared>(in);
    finish<Normed>(share, blockIdx.x / SPLIT < shares ? in.rows : 0, in.eps, ending, rest.exchange,
                   [&] { multiply_all<Normed>(in, held); });
}
