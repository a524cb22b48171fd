/* What the products for few rows have in common: a block's share of the columns, a warp's operands
 * from A, and the way from the warps' sums to the ending. */
#pragma once
#include "gemm/totals.cuh"

struct Operands {
    Matrix<const T> a;
    int rows;
    const T *norm; /* the weight of an RMSNorm that A goes through first, and its epsilon */
    float eps;
};

/* The block's pairs. */
template <class Ending> struct Share {
    static constexpr unsigned pairs = pair_count<Ending>;
    unsigned index, first = index * block_pairs, count = block_pairs;

    /* For more blocks than are needed. The product needs 64 bits only for the widest weights. */
    __device__ static Share even()
    {
        typename Choose<pairs <= 1 << 16, unsigned, unsigned long long>::Type index =
            blockIdx.x / SPLIT;
        unsigned shares = gridDim.x / SPLIT, first = index * pairs / shares;
        return {unsigned(index), first, unsigned((index + 1) * pairs / shares) - first};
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
    template <bool Even> __device__ __forceinline__ bool has(int row, unsigned below) const
    {
        if (!Even && 2 * pairs == Ending::columns && pairs % block_pairs == 0)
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

/* A warp's 64 elements along K of each row of A, as the tensor cores' 8-column operands. */
struct Tokens {
    unsigned halves[token_tiles][2][4];

    __device__ static uint2 quarter(const unsigned (&halves)[2][4], int i)
    {
        return {halves[i / 2][i % 2 * 2], halves[i / 2][i % 2 * 2 + 1]};
    }
    /* From `skip` bytes after `rows`, in each of which cell c is at c ^ row % 8. */
    __device__ __forceinline__ void load(const uint4 (*rows)[8], unsigned skip)
    {
        unsigned lane = threadIdx.x % 32, row = lane % 8 % TOKENS;
#pragma unroll
        for (int i = 0; i < 2 * token_tiles; i++)
            load_matrices(halves[i / 2][i % 2], &rows[row][(i % 2 * 4 + lane / 8) ^ row],
                          skip + i / 2 * sizeof(uint4[8][8]));
    }
    /* Adds up the squares, and multiplies by the norm's weight, whose cell c is at c ^ order. */
    __device__ __forceinline__ void weigh(const uint4 *cells, unsigned order, unsigned skip,
                                          LaneSums &totals)
    {
        unsigned norm[2][4];
#pragma unroll
        for (int half = 0; half < 2; half++)
            load_matrices(norm[half], cells + ((4 * half + threadIdx.x % 32 / 8) ^ order), skip);
#pragma unroll
        for (int i = 0; i < 4; i++) {
#pragma unroll
            for (int j = 0; j < token_tiles; j++) {
                uint2 x = quarter(halves[j], i);
                mma(totals.squares[j], {x.x, 0, x.y, 0}, x.x, x.y);
                x = same_bits<uint2>(same_bits<Pack<4>>(x) * same_bits<Pack<4>>(quarter(norm, i)));
                halves[j][i / 2][i % 2 * 2] = x.x;
                halves[j][i / 2][i % 2 * 2 + 1] = x.y;
            }
        }
    }
    __device__ __forceinline__ void multiply(const unsigned (&weights)[4][4],
                                             float (&sums)[token_tiles][4]) const
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
#pragma unroll
            for (int j = 0; j < token_tiles; j++)
                mma(sums[j], weights[i], quarter(halves[j], i).x, quarter(halves[j], i).y);
        }
    }
};

/* Calls multiply(), which leaves each warp's sums where the exchange finds them, and ends the first
 * `rows` rows of the block's results. With `Normed`, each row's scale is applied to its sums. */
template <bool Normed, class Ending, class Exchange, class Multiply>
__device__ __forceinline__ void finish(const Share<Ending> &share, int rows, float eps,
                                       const Ending &ending, Exchange &exchange, Multiply multiply)
{
    decltype(ending.template fetch<1>(0, 0)) fetched[divide_up(own_items, threads)];
    share.each_result(rows, [&](int turn, int, int row, int column) {
        fetched[turn] = ending.template fetch<1>(row, column);
    });
    multiply();
    __syncthreads();

    exchange.gather();
    share.each_result(rows, [&](int turn, int own_item, int row, int column) {
        Total total = exchange.total(own_item);
        float scale = Normed ? norm_scale(total.squares, eps) : 1;
        ending.store(row, column, Pack<1>{{T(total.first * scale)}},
                     Pack<1>{{T(total.second * scale)}}, fetched[turn]);
    });
}
