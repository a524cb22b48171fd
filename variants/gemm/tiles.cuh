/* The weights of pipeline.cuh, where they are a matrix of T. */
#pragma once
#include "gemm/pipeline.cuh"

/* BoxRows is the height of the map's box, which is 64 columns wide: 32 or less, or 64 if the
 * ending's span is 32. */
template <class Ending, int BoxRows> struct Dense {
    static_assert(BoxRows == 64 ? Ending::span == 32
                                : pair_count<Ending> == Ending::span || Ending::span % BoxRows == 0,
                  "a box holds neighbouring rows");
    static constexpr int bands = divide_up(pair_count<Ending>, 32), band_bytes = 64 * 128;
    /* An instruction must fit the registers that a thread starts with, which are 128 in 512 threads. */
    static constexpr int grain = 8, widest = TALLEST == 3 ? 200 : 256, depth = 64;
    static constexpr int steps = divide_up(K, depth);
    static constexpr bool shares_lone_band = false;
    const TensorMap &map;

    /* Fitted to an H200. Small tiles wait for their copies, and one warpgroup for its own products. */
    __device__ static float cycles(float height, float width)
    {
        float product = 2 * height * width, copies = 50 + 75 * height + 0.35f * product;
        float lone = height == 1 ? (bands > 32 ? 0.45f : 0.1f) * width : 0;
        return steps * (fmaxf(product, copies) + lone) + 1900;
    }
    __device__ static unsigned room(unsigned height) { return height * band_bytes; }
    __device__ static unsigned bytes(unsigned height) { return room(height); }
    __device__ static float2 row_scales(int) { return {1, 1}; }

    /* Which of B's rows is a band's `row`-th. */
    __device__ static int row_of(int band, int row)
    {
        return column_of<Ending>(band * 32 + row % 32) + row / 32 * Ending::span;
    }

    __device__ __forceinline__ void warm(int band, int step) const
    {
#pragma unroll
        for (int row = 0; row < 64; row += BoxRows)
            warm_box(map, step * depth, row_of(band, row));
    }

    /* The copy engine is slow outside a tensor, so a band past the last repeats it. */
    __device__ __forceinline__ void load(unsigned char *to, Barrier &full, int band, int height,
                                         int step) const
    {
#pragma unroll
        for (int i = 0; i < TALLEST; i++)
#pragma unroll
            for (int row = 0; row < 64; row += BoxRows)
                if (i < height)
                    load_box(to + i * band_bytes + row * 128, map, full, step * depth,
                             row_of(min(band + i, bands - 1), row));
    }

    template <int Count>
    __device__ __forceinline__ void multiply(float (&sums)[Count], Ring &ring) const
    {
        unsigned before = 0;
#pragma unroll 1
        do {
            auto weights = ring.descriptor(ring.band * band_bytes),
                 tokens = ring.descriptor(ring.weight_bytes);
            ring.await();
            wgmma_fence();
#pragma unroll
            for (int i = 0; i < depth / 16; i++)
                wgmma(sums, weights + 2 * i, tokens + 2 * i);
            wgmma_commit();
            wgmma_wait<1>();
            if (ring.step >= ring.stride)
                ring.release(before);
            before = ring.stage;
            ring.advance();
        } while (ring.step < steps);
        wgmma_wait<0>();
        wgmma_pin(sums);
        ring.release(before);
    }
};

/* With Scales, `a` has a factor for each token. */
template <bool Scales = false, int BoxRows = 32, class Ending>
__device__ __forceinline__ void tiled_product(Tokens a, const TensorMap &b, const Ending &ending)
{
    Pipeline<Dense<Ending, BoxRows>, Ending, Scales>{a, {b}, ending}.run();
}
