/* A warp's part of decode attention on tensor cores. The query heads that share a head of the cache
 * are the rows of each product. A warp copies its own tiles of 16 tokens to shared memory, eight
 * lanes to a cache line, so it waits for no other warp. */
#pragma once
#include "common/decode/pages.cuh"
#include "common/mma.cuh"

constexpr int tile_tokens = 16;

/* Starts copying 16 bytes of the cache, or one index, if `wanted`. A branch would keep the address
 * arithmetic from filling the products' latency. */
template <class E> __device__ __forceinline__ void copy_if(bool wanted, E *to, const E *from)
{
#ifdef AKO_CPU
    if (wanted)
        __pipeline_memcpy_async(to, from, sizeof(E) == 2 ? 16 : 4);
#else
#define COPY_INSTRUCTION(text)                                                                     \
    asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted cp.async." text          \
                 "; }" ::"r"(shared_offset(to)),                                                   \
                 "l"(from), "r"(int(wanted))                                                       \
                 : "memory")
    if constexpr (sizeof(E) == 2)
        COPY_INSTRUCTION("cg.shared.global.L2::128B [%0], [%1], 16");
    else
        COPY_INSTRUCTION("ca.shared.global [%0], [%1], 4");
#undef COPY_INSTRUCTION
#endif
}

/* Up to Op::rows query heads of one group, which a block serves together. */
template <class Op> struct Unit {
    static constexpr int rows = Op::rows, per_group = divide_up(Op::group, rows);
    static constexpr int count = Op::heads / Op::group * per_group;
    int head, live_rows;

    __device__ explicit Unit(unsigned index)
        : head(index / per_group * Op::group + index % per_group * rows),
          live_rows(Op::group % rows ? min(rows, int(Op::group - index % per_group * rows)) : rows)
    {
    }
};

/* One of Slices warps that share each tile, each with a slice of every key and value. */
template <class Op, int Slices> struct Slice {
    static constexpr int halves = Op::rows > 8 ? 2 : 1; /* rows g, and g + 8 */
    static constexpr int width = Op::width / Slices, extra = Op::extra / Slices;
    static constexpr int key_steps = (width + extra) / 16,
                         value_start = Op::latent ? 0 : width + extra;
    static_assert(Op::width % (16 * Slices) == 0 && Op::extra % (16 * Slices) == 0, "whole steps");

    /* Loads return in order, so an index that was loaded after a tile would wait for it. The indices
     * of the next tile to take this place therefore come with this one, in the rows' padding. */
    struct alignas(16) Token {
        T elements[Op::latent ? width + extra : 2 * width + extra];
        int next_page;
    };
    using Tile = Token[tile_tokens];
    /* Those of a lane's four tokens. */
    struct Pages {
        int at[4];
    };
    struct Fragments {
        unsigned keys[key_steps][4], values[width / 16][4];
    };
    /* For each half, those of tokens 2t, 2t + 1, 2t + 8 and 2t + 9. */
    struct alignas(16) Scores {
        float at[halves][4];
    };

    const Op &op;
    Unit<Op> unit;
    int lane = threadIdx.x % 32, slice = threadIdx.x / 32 % Slices;
    /* At this lane's first 16 bytes of the slice. */
    View keys = op.keys_of(unit.head).moved(column<width>()),
         values = op.values_of(unit.head).moved(column<width>()),
         extra_keys = op.extra_keys.moved(column<extra>());
    unsigned query[key_steps][4];
    Weights weights[2] = {{no_score, 0}, {no_score, 0}}; /* `total` is this lane's part */
    float sums[width / 8][4] = {};

    __device__ int token(int i) const { return 4 * i + lane / 8; }

    template <int Width> __device__ int column() const { return slice * Width + lane % 8 * 8; }

    template <int Width>
    __device__ __forceinline__ void copy_slice(bool wanted, T *to, const T *from) const
    {
#pragma unroll
        for (int line = 0; line < Width; line += 64)
            copy_if(wanted && (line + 64 <= Width || line + lane % 8 * 8 < Width),
                    to + lane % 8 * 8 + line, from + line);
    }

    /* row(r) is room for a row of the query. */
    template <class Row> __device__ __forceinline__ void request_query(int b, Row row) const
    {
#pragma unroll
        for (int i = 0; 4 * i < Op::rows; i++) {
            int r = token(i), head = unit.head + r;
            bool wanted = r < unit.live_rows;
            copy_slice<width>(wanted, row(r), op.query.row(b, head) + column<width>());
            copy_slice<extra>(wanted, row(r) + width,
                              op.extra_query.row(b, head) + column<extra>());
        }
    }
    /* Rows past the unit's last repeat it, and are never stored. */
    template <class Row> __device__ __forceinline__ void load_query(Row row)
    {
        const T *own = row(min(lane % 16, unit.live_rows - 1)) + lane / 16 * 8;
#pragma unroll
        for (int step = 0; step < key_steps; step++) {
            load_matrices(query[step], own + 16 * step);
            if (halves == 1)
                query[step][1] = query[step][3] = 0;
        }
    }

    /* Tokens past the end repeat the last one, since unused slots may hold NaN. */
    __device__ __forceinline__ Pages look_up(int first, int end) const
    {
        Pages pages;
#pragma unroll
        for (int i = 0; i < 4; i++)
            pages.at[i] = op.table.page(min(first + token(i), end - 1));
        return pages;
    }
    __device__ __forceinline__ Pages next_pages(const Tile &tile) const
    {
        return {{tile[token(0)].next_page, tile[token(1)].next_page, tile[token(2)].next_page,
                 tile[token(3)].next_page}};
    }

    /* Starts copying the tile at slot `first`, and the indices of that at `next`, as one group. */
    __device__ __forceinline__ void request(Tile &tile, Pages pages, int first, int next,
                                            int end) const
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int page = pages.at[i], slot = min(first + token(i), end - 1);
            T *to = tile[token(i)].elements;
            copy_slice<width>(first < end, to, keys.slot(page, slot));
            copy_slice<extra>(first < end, to + width, extra_keys.slot(page, slot));
            copy_slice<Op::latent ? 0 : width>(first < end, to + value_start,
                                               values.slot(page, slot));
        }
        copy_if(next < end && lane < tile_tokens, &tile[lane % tile_tokens].next_page,
                op.table.index(min(next + lane, end - 1)));
        copies_commit();
    }

    /* Takes a whole tile into registers, so that its place can be filled again at once. */
    __device__ __forceinline__ Fragments load(const Tile &tile) const
    {
        Fragments fragments;
#pragma unroll
        for (int step = 0; step < key_steps; step++)
            load_matrices(fragments.keys[step],
                          tile[lane / 16 * 8 + lane % 8].elements + (lane & 8) + 16 * step);
#pragma unroll
        for (int step = 0; step < width / 16; step++)
            load_matrices<true>(fragments.values[step],
                                tile[lane % 16].elements + lane / 16 * 8 + value_start + 16 * step);
        return fragments;
    }

    /* This slice's part of each score, in four chains that can overlap. */
    __device__ __forceinline__ Scores multiply(const Fragments &fragments) const
    {
        float chains[2][2][4] = {};
#pragma unroll
        for (int i = 0; i < 2 * key_steps; i++) {
            const unsigned *keys = fragments.keys[i / 2] + i % 2 * 2;
            mma(chains[i % 2][i / 2 % 2], query[i / 2], keys[0], keys[1]);
        }
        Scores scores;
#pragma unroll
        for (int i = 0; i < 4 * halves; i++) {
            int tokens = i / 2 % 2, place = i / 4 * 2 + i % 2;
            scores.at[i / 4][i % 4] = chains[tokens][0][place] + chains[tokens][1][place];
        }
        return scores;
    }

    /* Turns one half's scores into weights, and rescales what it has summed so far. */
    __device__ __forceinline__ void weigh(const Scores &scores, int half, int tokens,
                                          unsigned (&fragment)[4])
    {
        float x[4], top = weights[half].top;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            bool counts = i / 2 * 8 + lane % 4 * 2 + i % 2 < tokens;
            x[i] = counts ? scores.at[half][i] * op.scale : no_score;
            top = fmaxf(top, x[i]);
        }
        top = lanes_max<4>(top);
        float kept = weights[half].share_at(top);
#pragma unroll
        for (float &each : x)
            each = quick_exp2(each - top);
        weights[half] = {top, weights[half].total * kept + ((x[0] + x[1]) + (x[2] + x[3]))};
        fragment[half] = same_bits<unsigned>(Pair<T>::of(x[0], x[1]));
        fragment[half + 2] = same_bits<unsigned>(Pair<T>::of(x[2], x[3]));
#pragma unroll
        for (int i = 0; i < width / 4; i++)
            sums[i / 2][2 * half + i % 2] *= kept;
    }

    /* Adds the first `tokens` of a tile, which are at least one. */
    __device__ __forceinline__ void accumulate(const Fragments &fragments, const Scores &scores,
                                               int tokens)
    {
        unsigned fragment[4] = {};
#pragma unroll
        for (int half = 0; half < halves; half++)
            weigh(scores, half, tokens, fragment);
#pragma unroll
        for (int step = 0; step < width / 16; step++) {
            const unsigned *values = fragments.values[step];
            mma(sums[2 * step], fragment, values[0], values[1]);
            mma(sums[2 * step + 1], fragment, values[2], values[3]);
        }
    }
};
