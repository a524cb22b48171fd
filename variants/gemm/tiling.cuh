/* Cuts a product into tiles at run time, so that the multiprocessors get equal shares at any size.
 *
 * A band is 64 rows of the weight. A panel is up to TALLEST bands, and a tile is a panel by some
 * tokens. The first panels are cut into wide tiles that fill whole rounds of the card, and the rest
 * into narrower ones that fill one more.
 *
 * A Shape has
 *   bands                   how many the weight has
 *   grain, widest           a tile's tokens are a multiple of the first, up to the second
 *   cycles(height, width)   about how long a tile takes
 *
 * No copy can start before this is done, so counts are floats, which divide sooner. They are exact
 * for up to 2^23 tokens and 2^33 results. */
#pragma once
#include "common/maths.cuh"

constexpr float largest_count = 1 << 20;

__device__ __forceinline__ float quotient(float count, float size)
{
    constexpr float whole = 1 << 23;
    return __fmaf_rd(count + 0.5f, quick_reciprocal(size), whole) - whole;
}

__device__ __forceinline__ float quotient_up(float count, float size)
{
    return quotient(count - 1, size) + 1;
}

/* A value that all lanes have, in a form that lets the compiler see so. Otherwise a loop over wgmma
 * moves its descriptors to uniform registers for each instruction. */
__device__ __forceinline__ int uniform(int value)
{
    return __shfl_sync(~0u, value, 0);
}

/* Its first band and token, and its count of tokens. */
struct Tile {
    int band, token, width;
};

/* Panels that are each cut into `slices` tiles of `width` tokens. */
struct Region {
    float panels, slices, width;

    __device__ float tiles() const { return panels * slices; }
};

template <class Shape> struct alignas(16) Tiling {
    float cycles, height;
    Region wide, narrow;

    /* The one whose wide tiles have this many bands and grains. */
    __device__ __forceinline__ static Tiling of(int tokens, float height, float wide_grains)
    {
        float blocks = gridDim.x, grains = (tokens + Shape::grain - 1u) / Shape::grain;
        float panels = quotient_up(Shape::bands, height), slices = quotient_up(grains, wide_grains);
        float rounds = quotient(panels * slices, blocks);
        Region wide = {quotient(rounds * blocks, slices), slices, wide_grains * Shape::grain};
        float left = panels - wide.panels, places = (rounds + 1) * blocks - wide.tiles();
        float narrow_grains = quotient_up(grains, quotient(places, fmaxf(left, 1)));
        Region narrow = {left, quotient_up(grains, narrow_grains), narrow_grains * Shape::grain};
        float cycles = rounds * Shape::cycles(height, wide.width) +
                       (left ? Shape::cycles(height, narrow.width) : 0);
        return {panels * slices < largest_count ? cycles : 1e30f, height, wide, narrow};
    }

    /* A warp calls it, and each lane tries a width. This becomes the best of that height. */
    __device__ __forceinline__ void choose(int tokens, int height)
    {
        unsigned lane = threadIdx.x % 32;
        Tiling own = of(tokens, height, min(lane + 1, Shape::widest / Shape::grain));
        unsigned rank = (__float_as_uint(own.cycles) & ~31u) | lane;
        if (__reduce_min_sync(~0u, rank) == rank)
            *this = own;
    }

    __device__ int wide_tiles() const { return uniform(wide.tiles()); }
    __device__ int tiles() const { return uniform(wide.tiles() + narrow.tiles()); }

    /* Tiles go along a stretch of tokens before they go to the next panel, so that those running at
     * one time share their operands in L2. */
    __device__ __forceinline__ Tile tile(float index, int tokens) const
    {
        constexpr float stretch = 2048 / Shape::widest;
        Tiling all = *this;
        bool is_wide = index < all.wide.tiles();
        float panels = is_wide ? all.wide.panels : all.narrow.panels;
        float slices = is_wide ? all.wide.slices : all.narrow.slices;
        float width = is_wide ? all.wide.width : all.narrow.width;
        index -= is_wide ? 0 : all.wide.tiles();
        float start = quotient(index, stretch * panels) * stretch;
        float within = index - start * panels, length = fminf(stretch, slices - start);
        float across = quotient(within, length), panel = across + (is_wide ? 0 : all.wide.panels);
        float token = (start + within - across * length) * width;
        return {uniform(panel * all.height), uniform(token), uniform(fminf(width, tokens - token))};
    }
};
