/* 4-bit weights: a word is one fragment, and a unit is one group. */
#pragma once
#include "common/quantised.cuh"

struct Nibbles {
    static constexpr int depth = 128, groups = K / depth;
    static constexpr int pitch =
        18; /* words for a unit's 16 rows, padded to spread over the banks */

    const T *scales;
    const signed char *zeros;
    /* For each unit, rows r and r + 8 side by side: the scale above -(base + zero point). */
    unsigned *table;

    template <int Tiles, int Threads, class F>
    __device__ __forceinline__ void start(void *memory, int first_tile, F meanwhile)
    {
        constexpr int count = Tiles * 16 * groups, each = divide_up(count, Threads);
        long long first = (long long)first_tile * 16 * groups;
        int present = min(Tiles, int(N / 16) - first_tile) * 16 * groups;
        unsigned high[each], low[each];
#pragma unroll
        for (int i = 0; i < each; i++) {
            int at = min(int(threadIdx.x) + i * Threads, present - 1);
            high[i] = same_bits<unsigned short>(scales[first + at]);
            low[i] = zeros[first + at];
        }
        meanwhile();
        table = (unsigned *)memory;
#pragma unroll
        for (int i = 0; i < each; i++) {
            unsigned at = threadIdx.x + i * Threads, row = at / groups;
            if (at < count)
                table[(row / 16 * groups + at % groups) * pitch + row % 8 * 2 + row / 8 % 2] =
                    high[i] << 16 | (pair_of_bases | pair_of_signs) >> 16 | low[i];
        }
    }

    /* A fragment's word `index` holds nibbles index and index + 4, less the zero point. */
    __device__ __forceinline__ static unsigned decode(unsigned bits, int index, unsigned offset)
    {
        /* fp16 has room for a nibble four bits up, which saves a shift. */
        if (has_fp16_bits<T> && index % 2)
            return pairs_multiply_add(
                mask_and_flip<0x00f000f0>(bits >> 4 * (index - 1), pair_of_bases), 0x2c002c00,
                mask_and_flip<0x00f000f0>(offset << 4, 0xd400d400));
        return pairs_multiply_add(mask_and_flip<0x000f000f>(bits >> 4 * index, pair_of_bases),
                                  pair_of_ones, offset);
    }

    template <int Sets>
    __device__ __forceinline__ void add(float (&sums)[Sets][4], const unsigned (&bits)[8],
                                        const Activations<depth, Sets> &activations, int tile,
                                        int group) const
    {
        uint2 entries =
            *(const uint2 *)&table[(tile * groups + group) * pitch + threadIdx.x % 32 / 4 * 2];
        unsigned offsets[2] = {__byte_perm(entries.x, 0, 0x1010),
                               __byte_perm(entries.y, 0, 0x1010)};
        float factors[2] = {same_bits<Pair<T>>(entries.x)[1], same_bits<Pair<T>>(entries.y)[1]};
        float unscaled[Sets][4] = {};
#pragma unroll
        for (int step = 0; step < 8; step++) {
            unsigned weights[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                weights[i] = decode(bits[step], i, offsets[i % 2]);
            activations.multiply(unscaled, weights, step);
        }
#pragma unroll
        for (int i = 0; i < 4 * Sets; i++)
            sums[i / 4][i % 4] += unscaled[i / 4][i % 4] * factors[i / 2 % 2];
    }

    __device__ static float finish(float sum, int)
    {
        return sum;
    }
};
