/* Hands a warpgroup's sums to an ending. They are 64 rows of the weight, 32 firsts and then their
 * seconds, by some tokens; an ending wants neighbours of one token. So they turn in shared memory. */
#pragma once
#include "common/hopper.cuh"
#include "gemm/product.cuh"
#include "gemm/tiling.cuh"

/* Stores each 64 columns as 32 pairs, so that a band is 64 neighbouring rows of the weight. */
template <int Columns> struct StoreBands {
    static constexpr int columns = Columns, span = 32;
    Matrix<T> y;

    template <int Count> __device__ Nothing fetch(int, int) const { return {}; }
    template <class P> __device__ void store(int row, int column, P first, P second, Nothing) const
    {
        store_pack(y.at(row, column), first);
        if (columns % 64 == 0 || column + span < columns)
            store_pack(y.at(row, column + span), second);
    }
};

/* Each warpgroup has its own, and meets at the named barrier with its number, from 1 to 3. */
union alignas(128) Turntable {
    static constexpr int tokens = 32;
    T sides[2][tokens][8][8];
    float scales[256];
    float4 partials[4][128];

    /* Neither eight tokens' same eighth, nor two tokens' same half, share a bank. */
    __device__ T *at(int side, unsigned token, unsigned eighth)
    {
        return sides[side][token][eighth ^ (token % 2 * 4 + token / 2 % 4)];
    }

    __device__ static void meet() { named_sync(threadIdx.x / 128, 128); }

    /* Takes the warp's 16 rows of a turn's tokens. */
    __device__ __forceinline__ void put(int side, const unsigned *words)
    {
        unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4;
        unsigned row = shared_offset(at(side, lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2));
#pragma unroll
        for (int half = 0; half < 2; half++, words += 4)
            asm volatile(
                "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                    row + half * 16 * 128),
                "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                : "memory");
    }

    /* Gives this thread's eight firsts, or eight seconds, of a token. */
    __device__ __forceinline__ Pack<8> take(int side, int half)
    {
        return load_pack<8>(at(side, threadIdx.x % 128 / 4, 4 * half + threadIdx.x % 4));
    }

    /* Multiplies each token's sums by its scale. Thread i brings those of tokens 2i and 2i + 1. */
    template <int Count> __device__ __forceinline__ void scale(float (&sums)[Count], float2 own)
    {
        meet();
        ((float2 *)scales)[threadIdx.x % 128] = own;
        meet();
#pragma unroll
        for (int i = 0; i < Count; i++)
            sums[i] *= scales[i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2];
    }
};

/* Four threads take a token a turn. What the ending fetches is asked for several turns at a time;
 * outside the tile that repeats a fetch from inside, so that no branch keeps the loads apart. */
template <int Count, class Ending>
__device__ __forceinline__ void finish(const float (&sums)[Count], Turntable &table,
                                       const Ending &ending, Tile tile)
{
    constexpr int turns = divide_up(2 * Count, Turntable::tokens), batch = 4;
    unsigned words[turns * 8] = {};
#pragma unroll
    for (int i = 0; i < Count / 2; i++)
        words[i] = Pair<T>::of(sums[2 * i], sums[2 * i + 1]).bits;
    int column = column_of<Ending>(tile.band * 32 + threadIdx.x % 4 * 8);
    bool has_column = column < Ending::columns;
    auto token_of = [](int turn) { return int(turn * Turntable::tokens + threadIdx.x % 128 / 4); };
    decltype(ending.template fetch<8>(0, 0)) fetched[batch];
    table.meet();
    table.put(0, words);
#pragma unroll
    for (int turn = 0; turn < turns; turn++) {
        if (turn * Turntable::tokens >= tile.width)
            break;
#pragma unroll
        for (int i = 0; turn % batch == 0 && i < batch; i++)
            fetched[i] = ending.template fetch<8>(
                tile.token + min(token_of(turn + i), tile.width - 1), has_column ? column : 0);
        table.meet();
        Pack<8> first = table.take(turn % 2, 0), second = table.take(turn % 2, 1);
        if (turn + 1 < turns)
            table.put((turn + 1) % 2, words + 8 * (turn + 1));
        if (has_column && token_of(turn) < tile.width)
            ending.store(tile.token + token_of(turn), column, first, second, fetched[turn % batch]);
    }
}

/* Adds the second warpgroup's sums to the first's, through their two turntables. */
template <int Count>
__device__ __forceinline__ void join(float (&sums)[Count], Turntable *tables, int group, int width)
{
    constexpr int both = 4;
    named_sync(both, 256);
#pragma unroll
    for (int turn = 0; turn < divide_up(Count, 16) && turn * Turntable::tokens < width; turn++) {
        auto &partials = tables[turn % 2].partials;
#pragma unroll
        for (int i = turn * 16; group == 1 && i < min(turn * 16 + 16, Count); i += 4)
            partials[i / 4 % 4][threadIdx.x % 128] = {sums[i], sums[i + 1], sums[i + 2],
                                                      sums[i + 3]};
        named_sync(both, 256);
#pragma unroll
        for (int i = turn * 16; i < min(turn * 16 + 16, Count); i += 4) {
            float4 more = partials[i / 4 % 4][threadIdx.x % 128];
            sums[i] += more.x, sums[i + 1] += more.y, sums[i + 2] += more.z, sums[i + 3] += more.w;
        }
    }
}
