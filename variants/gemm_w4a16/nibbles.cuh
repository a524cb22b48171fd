/* 4-bit weights: a word is one fragment, and a unit is one group, whose fp32 sums are scaled. */
#pragma once
#include "common/quantised.cuh"

struct Nibbles {
    static constexpr int depth = 128, note_chunks = 3;

    /* Of a lane's two rows. */
    struct Note {
        Pair<T> scales;
        unsigned zeros;
    };

    const uint4 *scales, *zeros;

    __device__ __forceinline__ const uint4 *note_source(long long unit, int chunk) const
    {
        return (chunk < 2 ? scales + chunk : zeros) + unit * (chunk < 2 ? 2 : 1);
    }

    __device__ __forceinline__ static Note read_note(const uint4 *chunks)
    {
        unsigned row = threadIdx.x % 32 / 4;
        return {((const Pair<T> *)chunks)[row], ((const unsigned short *)(chunks + 2))[row]};
    }

    /* What takes the zero points off a lane's upper and lower row. */
    struct Offsets {
        unsigned upper, lower;
    };

    __device__ __forceinline__ static Offsets offsets_of(Note note)
    {
        auto negated = [&](unsigned bytes) {
            return pairs_multiply_add(__byte_perm(note.zeros, 0, bytes), lift<0> | both_signs, 0);
        };
        return {negated(0x4040), negated(0x4141)};
    }

    /* Half a fragment, from bytes 0 and 2: two masks and two multiply-adds. */
    __device__ __forceinline__ static void expand(unsigned *weights, unsigned bits, Offsets offsets)
    {
        weights[0] = pairs_multiply_add(bits & 0x000f000f, lift<0>, offsets.upper);
        weights[1] = pairs_multiply_add(bits & 0x00f000f0, lift<4>, offsets.lower);
    }

    template <int Sets>
    __device__ __forceinline__ static void add(float (&sums)[Sets][4], const unsigned (&bits)[8],
                                               Note note,
                                               const Activations<depth, Sets> &activations)
    {
        Offsets offsets = offsets_of(note);
        float unscaled[Sets][4] = {};
#pragma unroll
        for (int step = 0; step < 8; step++) {
            unsigned weights[4];
            expand(weights, bits[step], offsets);
            expand(weights + 2, bits[step] >> 8, offsets);
            activations.multiply(unscaled, weights, step);
        }
#pragma unroll
        for (int i = 0; i < 4 * Sets; i++)
            sums[i / 4][i % 4] += unscaled[i / 4][i % 4] * note.scales[i / 2 % 2];
    }

    __device__ static float row_scale(int)
    {
        return shrinkage;
    }
};
