/* Products with a packed integer weight, on tensor cores. The weight is the 16-row operand.
 *
 * It is stored in units of 1 KB, each 16 rows (a tile) by Format::depth columns. A lane's two 16-byte
 * loads from a unit are its part of the unit's fragments. A sum's order is free, so the fragments'
 * columns are those that make a lane's activations 16 neighbouring bytes too.
 *
 * A Format has
 *   depth, note_chunks            columns in a unit, and 16-byte chunks of other data that it needs
 *   note_source(unit, chunk)      where such a chunk is
 *   read_note(chunks)             a lane's Note
 *   add(sums, bits, note, activations)
 *   row_scale(row)                what a finished sum is multiplied by */
#pragma once
#include "common/chain.cuh"
#include "common/maths.cuh"
#include "common/mma.cuh"

template <class E> constexpr bool has_fp16_bits = false;
template <> constexpr bool has_fp16_bits<__half> = true;

/* The low byte of a T is linear: alone, n means n times the least subnormal. So a mask turns a pair of
 * integers into T, and one multiply-add moves them to the normal range, exactly, as n / shrinkage. */
constexpr float shrinkage = has_fp16_bits<T> ? 512 : 64;

/* A pair of the T that is 2^-Down times the largest power of two. */
template <int Down>
constexpr unsigned lift = 0x10001u * (has_fp16_bits<T> ? (30 - Down) << 10 : (254 - Down) << 7);
constexpr unsigned both_signs = 0x80008000;

/* a * b + c, on pairs of T. */
__device__ __forceinline__ unsigned pairs_multiply_add(unsigned a, unsigned b, unsigned c)
{
#ifdef AKO_CPU
    auto x = same_bits<Pair<T>>(a), y = same_bits<Pair<T>>(b), z = same_bits<Pair<T>>(c);
    return same_bits<unsigned>(Pair<T>::of(x[0] * y[0] + z[0], x[1] * y[1] + z[1]));
#else
    return Pair<T>{a}.multiply_add(b, c).bits;
#endif
}

/* A lane's part of one unit's columns, for Sets of 8 tokens. */
template <int Depth, int Sets> struct Activations {
    unsigned words[Sets][Depth / 8];

    __device__ __forceinline__ void multiply(float (&sums)[Sets][4], const unsigned (&weights)[4],
                                             int step) const
    {
#pragma unroll
        for (int set = 0; set < Sets; set++)
            mma(sums[set], weights, words[set][2 * step], words[set][2 * step + 1]);
    }
};

/* How a kernel overlaps its neighbours. The last two fill the rings with weights before they wait, and
 * the last lets the next kernel start only once it has asked for all of its own. */
enum { waits_first, fetches_first, signals_late };

/* A block takes Tiles tiles and Tokens rows of a, and each of its Split warps every Split-th unit.
 * A warp has a ring of Depth stages to itself, so the loop has no barrier. */
template <class Format, int Tokens, int Tiles, int Split, int Depth> struct Streamer {
    static constexpr int sets = divide_up(Tokens, 8), spans = Format::depth / 32;
    static constexpr int units = K / Format::depth, tiles = N / 16,
                         rounds = divide_up(units, Split);
    static constexpr int fragments = Tiles * sets, owned = divide_up(fragments, Split);
    static constexpr int activation_chunks = Tokens * spans * 4;
    static constexpr int note_chunks = Tiles * Format::note_chunks;

    struct Stage {
        uint4 weights[Tiles][2][32];
        uint4 activations[Tokens][4 * spans];
        uint4 notes[Tiles][4];
    };
    union Ring {
        Stage stages[Depth];
        float4 sums[fragments][32];
    };
    static_assert(sizeof(Ring) == Depth * sizeof(Stage) && note_chunks <= 32, "too many tiles");

    Format format;
    const T *a;
    const uint4 *w;
    T *y;
    long long a_stride, y_stride;
    int m;
    int lane, warp, first_tile, first_token;
    Ring *rings;
    float sums[Tiles][sets][4];

    /* Past the last tile or token, the last is read again, and the result dropped. */
    __device__ __forceinline__ long long first_unit(int tile) const
    {
        tile += first_tile;
        return (long long)(tiles % Tiles ? min(tile, tiles - 1) : tile) * units;
    }
    __device__ __forceinline__ bool has_round(int round) const
    {
        return units % Split ? round * Split + warp < units : round < rounds;
    }

    /* Blocks start at different columns, so that they do not all ask L2 for the same activations. */
    __device__ __forceinline__ int unit_of(int round) const
    {
        constexpr bool rotates = Tokens >= 8 && Tiles > 2 && units % Split == 0;
        return (rotates ? unsigned(round + first_tile / Tiles) % rounds : round) * Split + warp;
    }

    /* The notes of all tiles come with the first. */
    __device__ __forceinline__ void fetch_weights(Stage &stage, int round, int tile) const
    {
        if constexpr (note_chunks > 0)
            if (tile == 0 && lane < note_chunks) {
                int own = lane / Format::note_chunks, chunk = lane % Format::note_chunks;
                copy_async(&stage.notes[own][chunk],
                           format.note_source(first_unit(own) + unit_of(round), chunk));
            }
        const uint4 *from = w + (first_unit(tile) + unit_of(round)) * 64 + lane;
        copy_async(&stage.weights[tile][0][lane], from);
        copy_async(&stage.weights[tile][1][lane], from + 32);
    }

    /* Odd tokens swap their spans in pairs, so that two tokens' reads fall in different banks. */
    __device__ __forceinline__ static uint4 &activation(Stage &stage, unsigned token,
                                                        unsigned chunk)
    {
        return stage.activations[token][chunk ^ token % 2 * 4];
    }

    __device__ __forceinline__ void fetch_activations(Stage &stage, int round) const
    {
#pragma unroll
        for (int i = 0; i < divide_up(activation_chunks, 32); i++) {
            int token = i * 8 / spans + lane / (4u * spans), chunk = lane % (4u * spans);
            if (activation_chunks % 32 == 0 || lane < activation_chunks)
                copy_async(&activation(stage, token, chunk),
                           a + min(first_token + token, m - 1) * a_stride +
                               unit_of(round) * Format::depth + chunk * 8);
        }
    }

    /* One group of copies: a tile, and with the first tile the activations. */
    __device__ __forceinline__ void fetch(Stage &stage, int round, int tile, bool has_weights) const
    {
        if (has_round(round) && tile == 0)
            fetch_activations(stage, round);
        if (has_round(round) && !has_weights)
            fetch_weights(stage, round, tile);
        copies_commit();
    }

    __device__ __forceinline__ static void read(unsigned *to, uint4 from)
    {
        memcpy(to, &from, sizeof from);
    }

    /* Reads what other lanes copied. */
    __device__ __forceinline__ void read_shared(Stage &stage,
                                                Activations<Format::depth, sets> &activations,
                                                typename Format::Note (&notes)[Tiles]) const
    {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < sets * spans; i++)
            read(&activations.words[i % sets][i / sets * 4],
                 activation(stage, (i % sets * 8 + lane / 4u) % Tokens, i / sets * 4 + lane % 4u));
#pragma unroll
        for (int tile = 0; tile < Tiles; tile++)
            notes[tile] = Format::read_note(stage.notes[tile]);
        __syncwarp();
    }

    /* A tile moves to registers first, so that its place fills again during the arithmetic. */
    __device__ __forceinline__ void consume(Stage &stage, int round)
    {
        Activations<Format::depth, sets> activations;
        typename Format::Note notes[Tiles];
#pragma unroll
        for (int tile = 0; tile < Tiles; tile++) {
            unsigned bits[8];
            copies_wait<Depth * Tiles - 1>();
            if (tile == 0)
                read_shared(stage, activations, notes);
            read(bits, stage.weights[tile][0][lane]);
            read(bits + 4, stage.weights[tile][1][lane]);
            fetch(stage, round + Depth, tile, false);
            Format::add(sums[tile], bits, notes[tile], activations);
        }
    }

    /* A warp finishes every Split-th fragment. This is the first of a lane's two rows in it. */
    __device__ __forceinline__ int row_of(int own) const
    {
        return (first_tile + (own * Split + warp) / sets) * 16 + lane / 4;
    }

    __device__ __forceinline__ void join_and_store(const float (&scales)[owned][2])
    {
#pragma unroll
        for (int i = 0; i < fragments; i++)
            rings[warp].sums[i][lane] = same_bits<float4>(sums[i / sets][i % sets]);
        __syncthreads();
#pragma unroll
        for (int own = 0; own < owned; own++) {
            int fragment = own * Split + warp, row = row_of(own);
            int token = first_token + fragment % sets * 8 + lane % 4 * 2;
            if (fragment >= fragments || row >= N || token >= m)
                continue;
            float total[4] = {};
#pragma unroll
            for (int other = 0; other < Split; other++) {
                float4 sum = rings[other].sums[fragment][lane];
                total[0] += sum.x, total[1] += sum.y, total[2] += sum.z, total[3] += sum.w;
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (i % 2 < Tokens && token + i % 2 < m)
                    y[(token + i % 2) * y_stride + row + i / 2 * 8] =
                        T(total[i] * scales[own][i / 2]);
        }
    }

    /* Blocks that share weights are neighbours, so that one read from memory serves them all. */
    template <int Start> __device__ __forceinline__ void run()
    {
        extern __shared__ uint4 memory[];
        unsigned token_blocks = Tokens < 32 ? 1 : (m + Tokens - 1) / Tokens;
        rings = (Ring *)memory, lane = threadIdx.x % 32, warp = threadIdx.x / 32 % Split;
        first_tile = blockIdx.x / token_blocks * Tiles;
        first_token = blockIdx.x % token_blocks * Tokens;
        Stage *stages = rings[warp].stages;
        if (Start != signals_late)
            chain_signal();
#pragma unroll
        for (int i = 0; i < Depth * Tiles; i++)
            if (Start != waits_first && has_round(i / Tiles))
                fetch_weights(stages[i / Tiles], i / Tiles, i % Tiles);
        chain_wait();
#pragma unroll
        for (int i = 0; i < Depth * Tiles; i++)
            fetch(stages[i / Tiles], i / Tiles, i % Tiles, Start != waits_first);
        float scales[owned][2];
#pragma unroll
        for (int i = 0; i < 2 * owned; i++)
            scales[i / 2][i % 2] = format.row_scale(min(row_of(i / 2) + i % 2 * 8, int(N) - 1));
#pragma unroll 1
        for (int round = 0, slot = 0; has_round(round); round++) {
            if (Start == signals_late && !has_round(round + Depth))
                chain_signal();
            consume(stages[slot], round);
            slot = slot == Depth - 1 ? 0 : slot + 1;
        }
        join_and_store(scales);
    }
};
