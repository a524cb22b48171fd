/* A * B' for up to TOKENS rows of A, at the speed at which B can be read.
 *
 * A block takes 8 * TILES pairs of B's rows, and its WARPS warps, in each of the SPLIT blocks of a
 * cluster, take turns along K in steps of 64. B is the tensor cores' 16-row operand. A lane loads 16
 * bytes at a time and uses them as fragments unchanged: that permutes K, but alike in A and B. Each
 * warp keeps DEPTH steps in flight, and asks for its first weights before the dependent-launch wait. */
#pragma once
#include "gemm/product.cuh"
#if SPLIT > 1
#include "common/cluster.cuh"
#endif

constexpr int step_size = 64, token_tiles = divide_up(TOKENS, 8), block_pairs = 8 * TILES;
constexpr int steps = divide_up(K, step_size *WARPS *SPLIT), depth = DEPTH < steps ? DEPTH : steps;

constexpr int early = EARLY ? (depth + 1) / 2 : 0,
              signal_step = steps - depth - 1 - LEAD * depth / 2;

struct Operands {
    Matrix<const T> a;
    const T *b;
    int rows;
    const T *norm; /* the weight of an RMSNorm that A goes through first, and its epsilon */
    float eps;
};

/* A lane's place along K, in two parts, so that one address serves all its loads. */
struct Place {
    unsigned own;
    long long shared;

    __device__ Place(int step, unsigned lane_offset, int offset = 0)
        : own((blockIdx.x % SPLIT * steps * WARPS + threadIdx.x / 32) * step_size + lane_offset),
          shared((long long)step * WARPS * step_size + offset)
    {
    }
    __device__ bool is_within() const
    {
        return K % (step_size * WARPS * SPLIT) == 0 || own + shared < K;
    }
    __device__ const T *in(const T *row) const { return row + own + shared; }
};

/* The block's pairs. With SPREAD there are more blocks than needed, and they share evenly. */
template <class Ending> struct Share {
    static constexpr unsigned pairs = pair_count<Ending>;
    unsigned first = SPREAD ? blockIdx.x / SPLIT * pairs / (gridDim.x / SPLIT)
                            : blockIdx.x / SPLIT * block_pairs;
    unsigned count =
        SPREAD ? (blockIdx.x / SPLIT + 1) * pairs / (gridDim.x / SPLIT) - first : block_pairs;

    /* Row `row + below` of the block's rows of B, which are in tiles of 8 firsts and their 8 seconds. */
    __device__ __forceinline__ long long weight_row(int row, unsigned below) const
    {
        long long pair = row / 16 * 8 + row % 8, side = row / 8 % 2 * Ending::span;
        if (pairs == Ending::span)
            return (long long)(first + below) + (pair + side);
        return column_of<Ending>(first + below + pair) + side;
    }
    __device__ __forceinline__ bool has_row(int row, unsigned below) const
    {
        if (!SPREAD && 2 * pairs == Ending::columns && pairs % block_pairs == 0)
            return true;
        return row / 16 * 8 + row % 8 + below < count && weight_row(row, below) < Ending::columns;
    }
};

/* A lane's share of half a step: 8 elements of each of its rows. */
struct Slice {
    uint4 weights[TILES][2], tokens[token_tiles], norm;
};

template <bool Normed> struct Sums {
    float products[TILES][token_tiles][4] = {};
    float squares[token_tiles][4] = {}; /* A * A', for its diagonal */

    __device__ __forceinline__ void add(const Slice &slice)
    {
#pragma unroll
        for (int j = 0; j < token_tiles; j++) {
            uint4 x = slice.tokens[j];
            if constexpr (Normed) {
                mma(squares[j], {x.x, 0, x.y, 0}, x.x, x.y);
                mma(squares[j], {x.z, 0, x.w, 0}, x.z, x.w);
                x = same_bits<uint4>(same_bits<Pack<8>>(x) * same_bits<Pack<8>>(slice.norm));
            }
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                uint4 first = slice.weights[i][0], second = slice.weights[i][1];
                mma(products[i][j], {first.x, second.x, first.y, second.y}, x.x, x.y);
                mma(products[i][j], {first.z, second.z, first.w, second.w}, x.z, x.w);
            }
        }
    }
};

/* One warp's sums, on their way to the block's. The padding spreads the stores over the banks. */
struct alignas(16) WarpSums {
    float2 pairs[8 * token_tiles][block_pairs + 2];
    float squares[8 * token_tiles];

    template <bool Normed> __device__ __forceinline__ void take(const Sums<Normed> &sums)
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

/* Steps in flight wait in a ring of shared memory that is the warp's own, which holds more. */
template <class Ending, bool Normed> struct RingFeed {
    static constexpr int first_token = 16 * TILES, norm_row = first_token + TOKENS;
    using Stage = uint4[norm_row + Normed][8];
    union Ring {
        Stage stages[depth];
        WarpSums sums;
    };
    static_assert(sizeof(Ring) <= DEPTH * sizeof(Stage), "the sums must fit in the ring");

    __device__ static Ring &ring(int warp)
    {
        extern __shared__ uint4 rings[];
        return ((Ring *)rings)[warp];
    }
    __device__ static WarpSums &sums_of(int warp) { return ring(warp).sums; }
    /* Each of eight rows has its own order, so that a matrix load meets no bank twice. */
    __device__ static uint4 &cell(int slot, int row, int column)
    {
        return ring(threadIdx.x / 32).stages[slot][row][column ^ (row & 7)];
    }
    template <bool Weight>
    __device__ __forceinline__ static void copy(int slot, int row, const T *from, int step,
                                                bool present = true)
    {
        Place at(step, threadIdx.x % 8 * 8);
        void *to = &cell(slot, row, threadIdx.x % 8);
        copy_async(to, at.in(from), present && at.is_within());
    }
    __device__ __forceinline__ static void ask_weights(const Operands &in, int slot, int step)
    {
#pragma unroll
        for (int i = 0; i < first_token; i += 4) {
            int row = i + threadIdx.x % 32 / 8;
            copy<true>(slot, row, in.b + K * Share<Ending>().weight_row(i, threadIdx.x % 32 / 8),
                       step, Share<Ending>().has_row(i, threadIdx.x % 32 / 8));
        }
        if (Normed && threadIdx.x % 32 < 8)
            copy<false>(slot, norm_row, in.norm, step);
    }
    __device__ __forceinline__ static void ask_tokens(const Operands &in, int slot, int step)
    {
#pragma unroll
        for (int i = 0; i < TOKENS; i += 4) {
            int row = i + threadIdx.x % 32 / 8;
            if (TOKENS % 4 == 0 || row < TOKENS)
                copy<false>(slot, first_token + row, in.a.at(row, 0), step, row < in.rows);
        }
    }
    __device__ static void close_step()
    {
        copies_commit();
    }
    __device__ __forceinline__ static uint4 matrices(int slot, int row, int column)
    {
        unsigned words[4];
        load_matrices(words, &cell(slot, row, column));
        return {words[0], words[1], words[2], words[3]};
    }
    __device__ __forceinline__ static void use(int slot, Sums<Normed> &sums)
    {
        copies_wait<depth - 1>();
        __syncwarp();
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Slice slice;
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                int row = 16 * i + threadIdx.x % 16, column = 4 * half + threadIdx.x % 32 / 16;
                uint4 low = matrices(slot, row, column), high = matrices(slot, row, column + 2);
                slice.weights[i][0] = {low.x, low.z, high.x, high.z};
                slice.weights[i][1] = {low.y, low.w, high.y, high.w};
            }
            int column = 4 * half + threadIdx.x % 32 / 8;
#pragma unroll
            for (int j = 0; j < token_tiles; j++)
                slice.tokens[j] =
                    matrices(slot, first_token + 8 * j + threadIdx.x % 8 % TOKENS, column);
            if constexpr (Normed)
                slice.norm = matrices(slot, norm_row, column);
            sums.add(slice);
        }
        __syncwarp();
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

template <class Feed, bool Normed> __device__ __forceinline__ Total block_total(int item)
{
    Total total = {-0.0f, -0.0f, -0.0f};
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) {
        const WarpSums &sums = Feed::sums_of(warp);
        total.add(sums.pairs[item / block_pairs][item % block_pairs],
                  Normed ? sums.squares[item / block_pairs] : 0);
    }
    return total;
}

#if SPLIT > 1
/* Each block sends its totals to the block that finishes them. */
template <class Feed, bool Normed> struct Exchange {
    float2 pairs[SPLIT][own_items];
    float squares[SPLIT][Normed ? own_items : 1];
    Mailbox mailbox;

    __device__ void start()
    {
        if (threadIdx.x == 0) {
            mailbox.open();
            mailbox.expect(items * (Normed ? 12 : 8));
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }
    __device__ __forceinline__ void gather()
    {
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#pragma unroll
        for (int item = threadIdx.x; item < items; item += threads) {
            Total total = block_total<Feed, Normed>(item);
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
template <class Feed, bool Normed> struct Exchange {
    __device__ static void start() {}
    __device__ static void gather() {}
    __device__ static Total total(int item) { return block_total<Feed, Normed>(item); }
};
#endif

/* Calls visit(turn, own item, row, column) for each result that this thread finishes. */
template <class Ending, class Visit>
__device__ __forceinline__ void each_result(int rows, Visit visit)
{
#pragma unroll
    for (int turn = 0; turn * threads < own_items; turn++) {
        unsigned own_item = turn * threads + threadIdx.x,
                 item = blockIdx.x % SPLIT * own_items + own_item;
        int row = item / block_pairs;
        int column = column_of<Ending>(Share<Ending>().first + item % block_pairs);
        if (own_item < own_items && row < rows && item % block_pairs < Share<Ending>().count &&
            column < Ending::columns)
            visit(turn, own_item, row, column);
    }
}

template <class Feed>
__device__ __forceinline__ void ask_first_steps(Feed &feed, const Operands &in)
{
#pragma unroll
    for (int step = 0; step < depth; step++) {
        if (step >= early)
            feed.ask_weights(in, step, step);
        feed.ask_tokens(in, step, step);
        feed.close_step();
    }
}

template <class Feed, bool Normed>
__device__ __forceinline__ void use_all_steps(Feed &feed, const Operands &in, Sums<Normed> &sums)
{
#pragma unroll 1
    for (int lap = 0; lap < steps; lap += depth) {
#pragma unroll
        for (int slot = 0; slot < depth; slot++) {
            if (steps % depth && lap + slot >= steps)
                break;
            feed.use(slot, sums);
            if (lap + slot + depth < steps) {
                feed.ask_weights(in, slot, lap + slot + depth);
                feed.ask_tokens(in, slot, lap + slot + depth);
            }
            feed.close_step();
            if (lap + slot == signal_step)
                chain_signal();
        }
    }
}

/* With `Normed`, A is multiplied by the norm's weight on its way in, and each row's scale, which
 * the same pass yields, is applied to the sums. */
template <template <class, bool> class FeedOf, bool Normed = false, class Ending>
__device__ __forceinline__ void stream_product(const Operands &in, const Ending &ending)
{
    using Feed = FeedOf<Ending, Normed>;
    __shared__ Exchange<Feed, Normed> exchange;
    Feed feed;

#pragma unroll
    for (int step = 0; step < early; step++)
        feed.ask_weights(in, step, step);
    exchange.start();
    chain_wait();

    ask_first_steps(feed, in);
    if (signal_step < 0)
        chain_signal();
    decltype(ending.template fetch<1>(0, 0)) fetched[divide_up(own_items, threads)];
    each_result<Ending>(in.rows, [&](int turn, int, int row, int column) {
        fetched[turn] = ending.template fetch<1>(row, column);
    });

    Sums<Normed> sums;
    use_all_steps(feed, in, sums);
    Feed::sums_of(threadIdx.x / 32).take(sums);
    __syncthreads();
    exchange.gather();
    each_result<Ending>(in.rows, [&](int turn, int own_item, int row, int column) {
        Total total = exchange.total(own_item);
        float scale = Normed ? norm_scale(total.squares, in.eps) : 1;
        ending.store(row, column, Pack<1>{{T(total.first * scale)}},
                     Pack<1>{{T(total.second * scale)}}, fetched[turn]);
    });
}
