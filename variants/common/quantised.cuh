/* Products with a packed integer weight, on tensor cores. The weight is the 16-row operand.
 *
 * It is stored in units of 1 KB, each 16 rows (a tile) by Format::depth columns. A lane's two 16-byte
 * loads from a unit are its part of the unit's fragments. A sum's order is free, so the fragments'
 * columns are those that make a lane's activations 16 neighbouring bytes too.
 *
 * A Format turns the integers into T exactly, and scales fp32 sums:
 *   depth                          columns in a unit
 *   start(memory, first tile)      all threads call it, before a barrier; reads constants alone
 *   add(sums, bits, activations, tile, unit)
 *   finish(sum, row)               the output */
#pragma once
#include "common/chain.cuh"
#include "common/maths.cuh"
#include "common/mma.cuh"

constexpr int unit_bytes = 1024;

/* (bits & Mask) ^ flip, in one instruction. */
template <unsigned Mask>
__device__ __forceinline__ unsigned mask_and_flip(unsigned bits, unsigned flip)
{
#ifdef AKO_CPU
    return (bits & Mask) ^ flip;
#else
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(bits) : "n"(Mask), "r"(flip));
    return bits;
#endif
}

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

template <class E> constexpr bool has_fp16_bits = false;
#if defined AKO_CPU
#include <cuda_fp16.h>
#endif
template <> constexpr bool has_fp16_bits<__half> = true;

constexpr unsigned pair_of_ones = has_fp16_bits<T> ? 0x3c003c00 : 0x3f803f80;
/* The T whose last bit counts one, twice: 1024 or 128. An integer put in its low bits adds to it. */
constexpr unsigned pair_of_bases = has_fp16_bits<T> ? 0x64006400 : 0x43004300;
constexpr unsigned pair_of_signs = 0x80008000;

/* A lane's part of one unit's columns, for Sets of 8 tokens. */
template <int Depth, int Sets> struct Activations {
    unsigned words[Sets][Depth / 8];

    /* `rows` point at this lane's first column. */
    __device__ __forceinline__ void load(const T *const (&rows)[Sets], int unit)
    {
#pragma unroll
        for (int i = 0; i < Sets * Depth / 32; i++) {
            int set = i % Sets, span = i / Sets;
            uint4 bits = *(const uint4 *)(rows[set] + unit * Depth + span * 32);
            memcpy(&words[set][4 * span], &bits, 16);
        }
    }
    __device__ __forceinline__ void multiply(float (&sums)[Sets][4], const unsigned (&weights)[4],
                                             int step) const
    {
#pragma unroll
        for (int set = 0; set < Sets; set++)
            mma(sums[set], weights, words[set][2 * step], words[set][2 * step + 1]);
    }
};

/* A block has Bands x Split warps. Each takes Tiles tiles, every Split-th unit of them, and Tokens
 * rows of a. Its weights come through a ring in shared memory, Ahead units deep, in which a lane
 * reads only what it copied: so the loop has no barrier. The ring then holds the warp's sums. */
template <class Format, int Tokens, int Tiles, int Split, int Bands, int Ahead> struct Streamer {
    static constexpr int sets = Tokens / 8, units = K / Format::depth, tiles = N / 16;
    static constexpr int rounds = divide_up(units, Split), threads = 32 * Split * Bands;
    static constexpr int ring_size = Tiles * Ahead * unit_bytes / 16;
    static_assert(Split == 1 || sets <= 2 * Ahead, "the ring must hold the sums");

    Format format;
    uint4 *rings, *ring;
    const uint4 *weights; /* this lane's, in the warp's first unit */
    int lane, part, band, first_tile, first_token;
    float sums[Tiles][sets][4];

    __device__ __forceinline__ void fetch(int tile, int round, int slot) const
    {
        bool has_tile = tiles % (Tiles * Bands) == 0 || first_tile + band * Tiles + tile < tiles;
        if (has_tile && round * Split + part < units) {
            const uint4 *from = weights + (tile * units + round * Split) * 64;
            copy_async(ring + (slot * Tiles + tile) * 64, from);
            copy_async(ring + (slot * Tiles + tile) * 64 + 32, from + 32);
        }
        copies_commit();
    }

    /* Asks L2 for the weights that the rings have no room for yet. */
    __device__ __forceinline__ void warm(const void *w) const
    {
#if __CUDA_ARCH__ >= 900
        constexpr int held = Ahead * Split;
        if (held < units && threadIdx.x < Tiles * Bands && first_tile + threadIdx.x < tiles)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                             (const char *)w +
                             ((long long)(first_tile + threadIdx.x) * units + held) * unit_bytes),
                         "r"((units - held) * unit_bytes));
#endif
    }

    __device__ __forceinline__ void consume(const Activations<Format::depth, sets> &activations,
                                            int round)
    {
        int slot = round % Ahead;
#pragma unroll
        for (int tile = 0; tile < Tiles; tile++) {
            copies_wait<Tiles * Ahead - 1>();
            uint4 loads[2] = {ring[(slot * Tiles + tile) * 64],
                              ring[(slot * Tiles + tile) * 64 + 32]};
            unsigned bits[8];
            memcpy(bits, loads, sizeof bits);
            format.add(sums[tile], bits, activations, band * Tiles + tile, round * Split + part);
            fetch(tile, round + Ahead, slot);
        }
    }

    template <bool Early>
    __device__ __forceinline__ void multiply(const T *a, long long stride, int m)
    {
        const T *rows[sets];
#pragma unroll
        for (int set = 0; set < sets; set++)
            rows[set] = a + min(first_token + 8 * set + lane / 4, m - 1) * stride + lane % 4 * 8;
        Activations<Format::depth, sets> now, next;
        if (Early && part < units)
            next.load(rows, part);
#pragma unroll(Early ? 2 : 1)
        for (int round = 0; round < rounds; round++) {
            int unit = round * Split + part;
            if (units % Split != 0 && unit >= units)
                break;
            if (Early)
                now = next;
            if (!Early || unit + Split < units)
                (Early ? next : now).load(rows, unit + Early * Split);
            consume(now, round);
        }
    }

    /* `fragment` counts the block's tiles and, within each, its sets. */
    __device__ __forceinline__ void store(const float (&values)[4], int fragment, T *y,
                                          long long stride, int m) const
    {
        int tile = fragment / sets, token = first_token + fragment % sets * 8 + lane % 4 * 2;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int row = tile * 16 + lane / 4 + i / 2 * 8;
            if (token + i % 2 < m && first_tile + tile < tiles)
                y[(token + i % 2) * stride + first_tile * 16 + row] =
                    T(format.finish(values[i], row));
        }
    }

    __device__ __forceinline__ void join_and_store(T *y, long long stride, int m)
    {
        constexpr int own = Tiles * sets;
#pragma unroll
        for (int i = 0; i < own; i++)
            if constexpr (Split == 1)
                store(sums[i / sets][i % sets], band * own + i, y, stride, m);
            else
                ring[32 * i] = same_bits<uint4>(sums[i / sets][i % sets]);
        if constexpr (Split > 1) {
            __syncthreads();
            for (int i = part; i < own; i += Split) {
                float total[4] = {};
#pragma unroll
                for (int other = 0; other < Split; other++) {
                    uint4 bits = rings[(band * Split + other) * ring_size + 32 * i + lane];
                    float4 sum = same_bits<float4>(bits);
                    total[0] += sum.x, total[1] += sum.y, total[2] += sum.z, total[3] += sum.w;
                }
                store(total, band * own + i, y, stride, m);
            }
        }
    }

    /* Blocks that share weights are neighbours, so that one read from memory serves them all. */
    template <bool Early, bool Warm>
    __device__ __forceinline__ void run(const T *a, const void *w, T *y, long long a_stride,
                                        long long y_stride, int m)
    {
        extern __shared__ uint4 memory[];
        unsigned token_blocks = (m + Tokens - 1) / Tokens, warp = threadIdx.x / 32;
        lane = threadIdx.x % 32, part = warp % Split, band = Bands == 1 ? 0 : warp / Split;
        first_tile = (m <= Tokens ? blockIdx.x : blockIdx.x / token_blocks) * Tiles * Bands;
        first_token = m <= Tokens ? 0 : blockIdx.x % token_blocks * Tokens;
        rings = memory, ring = memory + warp * ring_size + lane;
        weights =
            (const uint4 *)w + ((long long)(first_tile + band * Tiles) * units + part) * 64 + lane;
        chain_signal();
        format.template start<Tiles * Bands, threads>(
            memory + Split * Bands * ring_size, first_tile, [&] {
#pragma unroll
                for (int i = 0; i < Ahead * Tiles; i++)
                    fetch(i % Tiles, i / Tiles, i / Tiles);
                if (Warm)
                    warm(w);
            });
        __syncthreads();
        chain_wait();
        multiply<Early>(a, a_stride, m);
        join_and_store(y, y_stride, m);
    }
};
