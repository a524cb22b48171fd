/* A warp's arithmetic on tiles of 16 tokens. Tokens and then elements of the value are the rows of
 * its products, and the query heads of a group are the columns, so a small group wastes little. */
#pragma once
#include "common/mma.cuh"
#include "gqa.cuh"

constexpr int tile_tokens = 16;

/* The padding keeps rows in different banks. It carries the page of the token that will next take
 * this place: loads return in order, so an index that was asked for later would wait for tiles. */
struct alignas(16) Token {
    T key[Op::width], value[Op::width];
    int next_page;
};
using Tile = Token[tile_tokens];

struct alignas(16) QueryRow {
    T elements[Op::width + 8];
};

/* One head's output over some tokens, not yet normalised. */
struct alignas(16) SumsRow {
    float sums[Op::width];
    Weights weights;
    float padding[6];
};

/* Lane 4g + t has rows g and g + 8 of each product, and heads t, t + 4, ...: two in each band of
 * eight columns. */
struct Accumulator {
    static constexpr int steps = Op::width / 16, bands = divide_up(Op::rows, 8),
                         heads = divide_up(Op::rows, 4);
    struct Scores {
        float upper[heads], lower[heads];
    };
    struct Values {
        unsigned at[steps][4];
    };

    unsigned lane = threadIdx.x % 32;
    unsigned query[bands][steps][2];
    Weights weights[heads]; /* `total` is this lane's part */
    float sums[bands][steps][4] = {};

    __device__ __forceinline__ Accumulator()
    {
#pragma unroll
        for (Weights &each : weights)
            each = {no_score, 0};
    }

    /* Of element 8i + g. */
    __device__ __forceinline__ float &sum(int head, int i)
    {
        return sums[head / 2][i / 2][i % 2 * 2 + head % 2];
    }

    /* Heads past the last repeat it, and are never stored. */
    __device__ __forceinline__ void load_query(const QueryRow *rows, unsigned count)
    {
#pragma unroll
        for (int band = 0; band < bands; band++) {
            const T *row =
                rows[min(band * 8 + lane % 2 * 4 + lane % 8 / 2, count - 1)].elements + (lane & 8);
#pragma unroll
            for (int step = 0; step < steps; step++)
                load_matrices(query[band][step], row + 16 * step);
        }
    }

    /* In two chains that can overlap. */
    __device__ __forceinline__ Scores score(const Tile &tile) const
    {
        float chains[bands][2][4] = {};
        unsigned keys[steps][4];
        const T *row = tile[lane % 16].key + lane / 16 * 8;
#pragma unroll
        for (int step = 0; step < steps; step++)
            load_matrices(keys[step], row + 16 * step);
#pragma unroll
        for (int i = 0; i < bands * steps; i++) {
            int band = i % bands, step = i / bands;
            mma(chains[band][step % 2], keys[step], query[band][step][0], query[band][step][1]);
        }
        Scores scores;
#pragma unroll
        for (int h = 0; h < heads; h++) {
            scores.upper[h] = chains[h / 2][0][h % 2] + chains[h / 2][1][h % 2];
            scores.lower[h] = chains[h / 2][0][h % 2 + 2] + chains[h / 2][1][h % 2 + 2];
        }
        return scores;
    }

    __device__ __forceinline__ Values load_values(const Tile &tile) const
    {
        Values values;
        const T *row = tile[lane / 16 * 8 + lane % 8].value + (lane & 8);
#pragma unroll
        for (int step = 0; step < steps; step++)
            load_matrices<true>(values.at[step], row + 16 * step);
        return values;
    }

    /* Joins each head's x over the lanes that have that head. */
    template <class Join>
    __device__ __forceinline__ static void down_columns(float (&x)[heads], Join join)
    {
#pragma unroll
        for (int distance = 4; distance < 32; distance *= 2)
#pragma unroll
            for (float &each : x)
                each = join(each, __shfl_xor_sync(~0u, each, distance));
    }

    /* Turns the first `tokens` scores into weights, and rescales what has been summed so far. */
    __device__ __forceinline__ void weigh(Scores &x, float scale, int tokens)
    {
        float tops[heads];
#pragma unroll
        for (int h = 0; h < heads; h++) {
            x.upper[h] = int(lane / 4) < tokens ? x.upper[h] * scale : no_score;
            x.lower[h] = int(lane / 4 + 8) < tokens ? x.lower[h] * scale : no_score;
            tops[h] = fmaxf(weights[h].top, fmaxf(x.upper[h], x.lower[h]));
        }
        down_columns(tops, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll
        for (int h = 0; h < heads; h++) {
            float kept = weights[h].share_at(tops[h]);
            x.upper[h] = quick_exp2(x.upper[h] - tops[h]);
            x.lower[h] = quick_exp2(x.lower[h] - tops[h]);
            weights[h] = {tops[h], weights[h].total * kept + (x.upper[h] + x.lower[h])};
#pragma unroll
            for (int i = 0; i < 2 * steps; i++)
                sum(h, i) *= kept;
        }
    }

    /* Adds the first `tokens` of a tile, which are at least one. The others' values are zeros. */
    __device__ __forceinline__ void add(Scores x, const Values &values, float scale, int tokens)
    {
        auto operand = [](const float(&weights)[heads], int band) {
            float second = 2 * band + 1 < heads ? weights[2 * band + 1] : 0;
            return transpose_matrix(same_bits<unsigned>(Pair<T>::of(weights[2 * band], second)));
        };
        weigh(x, scale, tokens);
#pragma unroll
        for (int band = 0; band < bands; band++) {
            unsigned upper = operand(x.upper, band), lower = operand(x.lower, band);
#pragma unroll
            for (int step = 0; step < steps; step++)
                mma(sums[band][step], values.at[step], upper, lower);
        }
    }

    __device__ __forceinline__ void store(SumsRow *rows)
    {
        SumsRow *own = rows + lane % 4;
        float totals[heads];
#pragma unroll
        for (int h = 0; h < heads; h++)
            totals[h] = weights[h].total;
        down_columns(totals, [](float a, float b) { return a + b; });
#pragma unroll
        for (int h = 0; h < heads; h++) {
            int row = 4 * h;
            if (row + lane % 4 >= Op::rows)
                continue;
            float *column = own[row].sums + lane / 4;
#pragma unroll
            for (int i = 0; i < 2 * steps; i++)
                column[8 * i] = sum(h, i);
            if (lane < 4)
                own[row].weights = {weights[h].top, totals[h]};
        }
    }
};
