/* 8-bit weights: two words are one fragment, and a row's scale multiplies its finished sum. */
#pragma once
#include "common/quantised.cuh"

struct Bytes {
    static constexpr int depth = 64;

    const T *scales;
    float *table;

    template <int Tiles, int Threads, class F>
    __device__ __forceinline__ void start(void *memory, int first_tile, F meanwhile)
    {
        static_assert(16 * Tiles <= Threads, "a thread for each row");
        T scale = scales[min(first_tile * 16 + int(threadIdx.x % (16 * Tiles)), int(N) - 1)];
        meanwhile();
        table = (float *)memory;
        if (threadIdx.x < 16 * Tiles)
            table[threadIdx.x] = float(scale);
    }

    /* Bytes 0 and 2. bf16 has room for seven bits, so the sign bit picks -128 or -256 to add. */
    __device__ __forceinline__ static unsigned decode(unsigned bits)
    {
        if (has_fp16_bits<T>)
            return pairs_multiply_add(mask_and_flip<0x00ff00ff>(bits, pair_of_bases | 0x00800080),
                                      pair_of_ones, pair_of_bases | pair_of_signs | 0x00800080);
        return pairs_multiply_add(mask_and_flip<0x007f007f>(bits, pair_of_bases), pair_of_ones,
                                  mask_and_flip<0x00800080>(bits, pair_of_bases | pair_of_signs));
    }

    template <int Sets>
    __device__ __forceinline__ void add(float (&sums)[Sets][4], const unsigned (&bits)[8],
                                        const Activations<depth, Sets> &activations, int, int) const
    {
#pragma unroll
        for (int step = 0; step < 4; step++) {
            unsigned weights[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                weights[i] = decode(bits[2 * step + i / 2] >> i % 2 * 8);
            activations.multiply(sums, weights, step);
        }
    }

    __device__ float finish(float sum, int row) const
    {
        return sum * table[row];
    }
};
