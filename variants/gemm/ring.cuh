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
#include "gemm/totals.cuh"

constexpr int step_size = 64, steps = divide_up(K, step_size *WARPS *SPLIT);
constexpr int depth = DEPTH < steps ? DEPTH : steps, early_steps = EARLY ? (depth + 1) / 2 : 0;
constexpr bool chains = EARLY || TOKENS > 16;
constexpr int signal_step = steps - depth - 1 - depth / 2;

struct Operands {
    Matrix<const T> a;
    const T *b;
    int rows;
    const T *norm; /* the weight of an RMSNorm that A goes through first, and its epsilon */
    float eps;
};

/* The block's pairs. With SPREAD there are more blocks than needed, and they share evenly. */
template <class Ending> struct Share {
    static constexpr unsigned pairs = pair_count<Ending>;
    unsigned index = blockIdx.x / SPLIT, shares = gridDim.x / SPLIT;
    unsigned first = SPREAD ? start_of(index) : index * block_pairs;
    unsigned count = SPREAD ? start_of(index + 1) - first : block_pairs;

    /* The product needs 64 bits only for the widest weights. */
    __device__ unsigned
    start_of(typename Choose<pairs <= 1 << 16, unsigned, unsigned long long>::Type block) const
    {
        return block * pairs / shares;
    }

    /* The column of a stage's row `row + below`. Those rows are 8 firsts, their 8 seconds, and so on.
     * `row` is known when compiling, and kept apart so that one address serves all of them. */
    __device__ __forceinline__ long long column(int row, unsigned below) const
    {
        long long pair = row / 16 * 8 + row % 8, side = row / 8 % 2 * Ending::span;
        if (pairs == Ending::span)
            return (long long)(first + below) + (pair + side);
        return column_of<Ending>(first + below + pair) + side;
    }
    __device__ __forceinline__ bool has(int row, unsigned below) const
    {
        if (!SPREAD && 2 * pairs == Ending::columns && pairs % block_pairs == 0)
            return true;
        return row / 16 * 8 + row % 8 + below < count && column(row, below) < Ending::columns;
    }
    /* Calls visit(turn, own item, row, column) for each result that this thread finishes. */
    template <class Visit> __device__ __forceinline__ void each_result(int rows, Visit visit) const
    {
#pragma unroll
        for (int turn = 0; turn * threads < own_items; turn++) {
            unsigned own_item = turn * threads + threadIdx.x,
                     item = blockIdx.x % SPLIT * own_items + own_item;
            int row = item / block_pairs, column = column_of<Ending>(first + item % block_pairs);
            if (own_item < own_items && row < rows && item % block_pairs < count &&
                column < Ending::columns)
                visit(turn, own_item, row, column);
        }
    }
};

/* A warp's stages, each with a step of B's rows, of A's, and of the norm's weight. */
template <bool Normed> union Ring {
    static constexpr int first_token = 16 * TILES, norm_row = first_token + TOKENS;
    uint4 stages[depth][norm_row + Normed][8];
    WarpSums sums;

    __device__ static Ring &of(int warp)
    {
        extern __shared__ uint4 rings[];
        return ((Ring *)rings)[warp];
    }
    /* Each of eight rows has its own order, so that a matrix load meets no bank twice. */
    __device__ uint4 *cell(int slot, int row, int column)
    {
        return &stages[slot][row][column ^ (row & 7)];
    }
    /* Eight lanes copy a step of one row. */
    __device__ __forceinline__ void copy(int slot, int row, const T *from, int step, bool present)
    {
        unsigned own = (blockIdx.x % SPLIT * steps * WARPS + threadIdx.x / 32) * step_size +
                       threadIdx.x % 8 * 8;
        long long common = (long long)step * WARPS * step_size;
        present &= K % (step_size * WARPS * SPLIT) == 0 || own + common < K;
        copy_async(cell(slot, row, threadIdx.x % 8), from + own + common, present);
    }
    template <class Share>
    __device__ __forceinline__ void ask_weights(const Operands &in, const Share &share, int slot,
                                                int step)
    {
        unsigned below = threadIdx.x % 32 / 8;
#pragma unroll
        for (int row = 0; row < first_token; row += 4)
            copy(slot, row + below, in.b + K * share.column(row, below), step,
                 share.has(row, below));
        if (Normed && below == 0)
            copy(slot, norm_row, in.norm, step, true);
    }
    __device__ __forceinline__ void ask_tokens(const Operands &in, int slot, int step)
    {
#pragma unroll
        for (int i = 0; i < TOKENS; i += 4) {
            int row = i + threadIdx.x % 32 / 8;
            if (TOKENS % 4 == 0 || row < TOKENS)
                copy(slot, first_token + row, in.a.at(row, 0), step, row < in.rows);
        }
    }
    /* Multiplies 32 elements along K, from 16-byte cell `start` on. */
    __device__ __forceinline__ void multiply(int slot, int start, LaneSums &totals)
    {
        unsigned lane = threadIdx.x % 32, weights[TILES][2][4], norm[4], x[4];
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            load_matrices(weights[i / 2][i % 2],
                          cell(slot, i / 2 * 16 + lane % 16, start + i % 2 * 2 + lane / 16));
        if constexpr (Normed)
            load_matrices(norm, cell(slot, norm_row, start + lane / 8));
#pragma unroll
        for (int j = 0; j < token_tiles; j++) {
            load_matrices(x, cell(slot, first_token + 8 * j + lane % 8 % TOKENS, start + lane / 8));
#pragma unroll
            for (int half = 0; half < 2; half++) {
                uint2 words = {x[2 * half], x[2 * half + 1]};
                if constexpr (Normed) {
                    mma(totals.squares[j], {words.x, 0, words.y, 0}, words.x, words.y);
                    words = same_bits<uint2>(
                        same_bits<Pack<4>>(words) *
                        same_bits<Pack<4>>(uint2{norm[2 * half], norm[2 * half + 1]}));
                }
#pragma unroll
                for (int i = 0; i < TILES; i++)
                    mma(totals.products[i][j], weights[i][half], words.x, words.y);
            }
        }
    }
    /* Asks for all of the first lap that is not on its way yet. */
    template <class Share>
    __device__ __forceinline__ void fill(const Operands &in, const Share &share)
    {
#pragma unroll
        for (int step = 0; step < depth; step++) {
            if (step >= early_steps)
                ask_weights(in, share, step, step);
            ask_tokens(in, step, step);
            copies_commit();
        }
        if (chains && signal_step < 0)
            chain_signal();
    }
    template <class Share>
    __device__ __forceinline__ void take_step(const Operands &in, const Share &share, int slot,
                                              int step, LaneSums &totals)
    {
        copies_wait<depth - 1>();
        __syncwarp();
        multiply(slot, 0, totals);
        multiply(slot, 4, totals);
        __syncwarp();
        if (step + depth < steps) {
            ask_weights(in, share, slot, step + depth);
            ask_tokens(in, slot, step + depth);
        }
        copies_commit();
        if (chains && step == signal_step)
            chain_signal();
    }
    /* Goes round until K is done, and leaves the warp's sums in place of its stages. */
    template <class Share>
    __device__ __forceinline__ void drain(const Operands &in, const Share &share)
    {
        LaneSums totals;
#pragma unroll 1
        for (int lap = 0; lap < steps; lap += depth) {
#pragma unroll
            for (int slot = 0; slot < depth && (steps % depth == 0 || lap + slot < steps); slot++)
                take_step(in, share, slot, lap + slot, totals);
        }
        sums.take<Normed>(totals);
    }
};

/* With `Normed`, A is multiplied by the norm's weight on its way in, and each row's scale, which
 * the same pass yields, is applied to the sums. */
template <bool Normed = false, class Ending>
__device__ __forceinline__ void ring_product(const Operands &in, const Ending &ending)
{
    static_assert(sizeof(WarpSums) <= DEPTH * sizeof(Ring<Normed>::stages[0]), "the sums must fit");
    __shared__ Exchange<Ring<Normed>, Normed> exchange;
    Ring<Normed> &ring = Ring<Normed>::of(threadIdx.x / 32);
    Share<Ending> share;
#pragma unroll
    for (int step = 0; step < early_steps; step++)
        ring.ask_weights(in, share, step, step);
    exchange.start();
    if (chains)
        chain_wait();

    ring.fill(in, share);
    decltype(ending.template fetch<1>(0, 0)) fetched[divide_up(own_items, threads)];
    share.each_result(in.rows, [&](int turn, int, int row, int column) {
        fetched[turn] = ending.template fetch<1>(row, column);
    });
    ring.drain(in, share);
    __syncthreads();

    exchange.gather();
    share.each_result(in.rows, [&](int turn, int own_item, int row, int column) {
        Total total = exchange.total(own_item);
        float scale = Normed ? norm_scale(total.squares, in.eps) : 1;
        ending.store(row, column, Pack<1>{{T(total.first * scale)}},
                     Pack<1>{{T(total.second * scale)}}, fetched[turn]);
    });
}
