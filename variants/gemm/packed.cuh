/* The weights of pipeline.cuh, where they are packed integers that become T in registers.
 *
 * A step is one of quantised.cuh's units for each warp. The packing gives a lane eight neighbouring
 * columns, and wgmma wants two of every eight, so here a lane reads from each of its row's four chunks.
 *
 * A Format has
 *   depth, widest, multiply         as Weights has
 *   cycles_per_token                what each adds to 16 columns of a band, where expanding is the limit
 *   note_bytes, load_notes(...)     what else a step needs, for the tallest tile
 *   prefetch()                      of the notes' maps
 *   row_scale(row)                  what a finished sum is multiplied by */
#pragma once
#include "gemm/pipeline.cuh"

constexpr int unit_bytes = 1024;

/* Where the copy engine's swizzle puts one of a unit's 64 chunks. */
__device__ __forceinline__ unsigned chunk_offset(unsigned load, unsigned row, unsigned lane)
{
    unsigned chunk = load * 32 + row * 4 + lane;
    return (chunk ^ chunk / 8) * 16;
}

/* Which of a stage's units this warp reads. */
__device__ __forceinline__ unsigned own_unit(const Ring &ring)
{
    return ring.band * 4 + threadIdx.x / 32 % 4;
}

/* Starts adding the products of some fragments to `sums`, or writing them unless `adds`. */
template <int Count, int Fragments>
__device__ __forceinline__ void start_products(float (&sums)[Count],
                                               unsigned (&weights)[Fragments][4],
                                               unsigned long long tokens, bool adds = true)
{
#pragma unroll
    for (int i = 0; i < Fragments; i++)
        wgmma_pin(weights[i]);
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < Fragments; i++)
        wgmma(sums, weights[i], tokens + 2 * i, adds || i > 0);
    wgmma_commit();
}

/* The map is of [tiles, lines of 128 bytes, 128], with a box of four units and a swizzle of 128. */
template <class Format> struct Packed {
    static constexpr int bands = divide_up(N, 64), band_bytes = 4 * unit_bytes;
    static constexpr int grain = 16, widest = Format::widest, depth = Format::depth;
    static constexpr int steps = K / depth;
    static constexpr bool shares_lone_band = true;
    const TensorMap &map;
    Format format;

    /* Fitted to an H200. A wide lone band leaves each of its warpgroups too few stages. */
    __device__ static float cycles(float height, float width)
    {
        float band = fmaxf(0.5f * width, 28 + Format::cycles_per_token * width);
        float lone = width * depth > 112 * 128 ? 2 : 1.2f;
        return K / 16 * band * (height == 1 ? lone : height) + 1900;
    }
    __device__ static unsigned room(unsigned height)
    {
        return height * band_bytes + divide_up(Format::note_bytes, 1024) * 1024;
    }
    __device__ static unsigned bytes(unsigned height)
    {
        return height * band_bytes + Format::note_bytes;
    }
    __device__ __forceinline__ void warm(int band, int step) const
    {
        warm_box(map, 0, step * 8, band * 4);
        format.prefetch();
    }

    __device__ __forceinline__ void load(unsigned char *to, Barrier &full, int band, int height,
                                         int step) const
    {
#pragma unroll
        for (int i = 0; i < TALLEST; i++)
            if (i < height)
                load_box(to + i * band_bytes, map, full, 0, step * 8, min(band + i, bands - 1) * 4);
        format.load_notes(to + height * band_bytes, full, band * 4, step);
    }

    template <int Count>
    __device__ __forceinline__ void multiply(float (&sums)[Count], Ring &ring) const
    {
        Format::multiply(sums, ring);
    }

    __device__ __forceinline__ float2 row_scales(int band) const
    {
        int row = min(band * 64 + threadIdx.x / 32 % 4 * 16, int(N) - 16) + threadIdx.x % 32 / 4;
        return {format.row_scale(row), format.row_scale(row + 8)};
    }
};

template <class Format>
__device__ __forceinline__ void packed_product(Tokens a, const TensorMap &w, Format format,
                                               Matrix<T> y)
{
    Pipeline<Packed<Format>, StoreBands<N>>{a, {w, format}, {y}}.run();
}
