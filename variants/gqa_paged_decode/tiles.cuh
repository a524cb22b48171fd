/* A warp's arithmetic on tiles of 16 tokens. Tokens and then elements of the value are the rows of
 * its products, and the query heads of a group are the columns, so a small group wastes little. */
#pragma once
#include "common/mma.cuh"
#include "gqa.cuh"

constexpr int tile_tokens = 16;

/* The keys or the values of a tile, in cache lines. The chunks of 16 bytes in each are permuted, so
 * that eight tokens' are in different banks. Padded rows would be too, but copies to them read L2 by half again. */
struct alignas(128) Sheet {
    static constexpr int lines = divide_up(Op::width, 64);
    char bytes[lines][tile_tokens * 128];

    /* Chunk `chunk` of the token's first line. */
    __device__ static unsigned offset(unsigned token, unsigned chunk)
    {
        return token * 128 + (chunk ^ token % 8) * 16;
    }
    /* From the offset of chunk 0 or 1, the same place in a later step of 16 elements. */
    __device__ const char *at_step(unsigned offset, int step) const
    {
        return bytes[step / 4] + (offset ^ step % 4 * 32);
    }
};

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
    struct Operands {
        unsigned upper[bands], lower[bands];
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
    __device__ __forceinline__ Scores score(const Sheet &sheet) const
    {
        float chains[bands][2][4] = {};
        unsigned keys[steps][4];
        unsigned offset = Sheet::offset(lane % 16, lane / 16);
#pragma unroll
        for (int step = 0; step < steps; step++)
            load_matrices(keys[step], sheet.at_step(offset, step));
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

    __device__ __forceinline__ Values load_values(const Sheet &sheet) const
    {
        Values values;
        unsigned offset = Sheet::offset(lane / 16 * 8 + lane % 8, lane / 8 % 2);
#pragma unroll
        for (int step = 0; step < steps; step++)
            load_matrices<true>(values.at[step], sheet.at_step(offset, step));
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

    __device__ __forceinline__ static Operands rounded(const Scores &weights)
    {
        auto operand = [](const float(&x)[heads], int first) {
            Pair<T> pair = Pair<T>::of(x[first], first + 1 < heads ? x[first + 1] : 0);
            return transpose_matrix(same_bits<unsigned>(pair));
        };
        Operands operands;
#pragma unroll
        for (int band = 0; band < bands; band++) {
            operands.upper[band] = operand(weights.upper, 2 * band);
            operands.lower[band] = operand(weights.lower, 2 * band);
        }
        return operands;
    }

    /* Turns the first `tokens` scores, at least one, into weights, and rescales what has been summed so far. */
    __device__ __forceinline__ Operands weigh(Scores x, float scale, int tokens)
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
        return rounded(x);
    }

    /* The values of tokens without weight must be finite. */
    __device__ __forceinline__ void add(const Operands &weights, const Values &values)
    {
#pragma unroll
        for (int i = 0; i < bands * steps; i++)
            mma(sums[i / steps][i % steps], values.at[i % steps], weights.upper[i / steps],
                weights.lower[i / steps]);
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
