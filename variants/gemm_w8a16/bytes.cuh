/* 8-bit weights: two words are one fragment, and a row's scale multiplies its finished sum. */
#pragma once
#include "common/quantised.cuh"

struct Bytes {
    static constexpr int depth = 64, note_chunks = 0;
    struct Note {
    };

    const T *scales;

    __device__ static Note read_note(const uint4 *) { return {}; }

    /* Half a fragment. With its top bit flipped, a byte is 128 more than its value. */
    __device__ __forceinline__ static void expand(unsigned *weights, unsigned bits)
    {
        unsigned offset = same_bits<unsigned>(Pair<T>::of(-128 / shrinkage, -128 / shrinkage));
        unsigned raised = bits ^ 0x80808080;
        weights[0] = pairs_multiply_add(__byte_perm(raised, 0, 0x4240), lift<0>, offset);
        weights[1] = pairs_multiply_add(__byte_perm(raised, 0, 0x4341), lift<0>, offset);
    }

    template <int Sets>
    __device__ __forceinline__ static void add(float (&sums)[Sets][4], const unsigned (&bits)[8],
                                               Note, const Activations<depth, Sets> &activations)
    {
#pragma unroll
        for (int step = 0; step < 4; step++) {
            unsigned weights[4];
            expand(weights, bits[2 * step]);
            expand(weights + 2, bits[2 * step + 1]);
            activations.multiply(sums, weights, step);
        }
    }

    __device__ float row_scale(int row) const
    {
        return float(scales[row]) * shrinkage;
    }
};
