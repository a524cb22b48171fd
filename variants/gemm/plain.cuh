/* A * B' at any size, stride and alignment, on the tensor cores of sm_80 and up.
 *
 * A block of four warps takes 64 rows and 32 pairs, through two stages of shared memory. With
 * ALIGNED the stages are filled by asynchronous 16-byte copies, and otherwise element by element. */
#pragma once
#include "gemm/product.cuh"

constexpr int tile_side = 64, step_size = 64, threads = 128;

/* The padding spreads the rows of a matrix load over the banks. */
using Tile = T[tile_side][step_size + 8];

/* Fills a tile from `start` on along K. row_of(i) is the address of its row i, or null for zeros. */
template <class RowOf> __device__ __forceinline__ void fill(Tile &tile, int start, RowOf row_of)
{
    constexpr int width = ALIGNED ? 8 : 1, across = step_size / width;
#pragma unroll 4
    for (int i = threadIdx.x; i < tile_side * across; i += threads) {
        const T *row = row_of(i / across);
        int at = i % across * width;
        bool present = row && start + at < K;
        if (ALIGNED)
            copy_async(&tile[i / across][at], row + start + at, present);
        else
            tile[i / across][at] = present ? row[start + at] : T(0.0f);
    }
}

/* A warp takes 16 of A's rows and all of B's. */
__device__ __forceinline__ void multiply(const Tile &a, const Tile &b, float (&sums)[8][4])
{
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int at = 0; at < step_size && at < K; at += 16) {
        unsigned left[4], right[4];
        load_matrices(left, &a[threadIdx.x / 32 * 16 + lane % 16][at + lane / 16 * 8]);
#pragma unroll
        for (int i = 0; i < 8; i += 2) {
            load_matrices(right, &b[8 * i + lane / 16 * 8 + lane % 8][at + lane / 8 % 2 * 8]);
            mma(sums[i], left, right[0], right[1]);
            mma(sums[i + 1], left, right[2], right[3]);
        }
    }
}

/* `scales`, if given, has a factor for each row of the product. */
template <class Ending>
__device__ __forceinline__ void plain_product(Matrix<const T> a, Matrix<const T> b, int rows,
                                              const Ending &ending, const float *scales = nullptr)
{
    __shared__ __align__(16) Tile a_tiles[2], b_tiles[2];
    constexpr int across = divide_up(pair_count<Ending>, tile_side / 2);
    int top = blockIdx.x / across * tile_side, first_pair = blockIdx.x % across * (tile_side / 2);
    auto ask = [&](int step) {
        fill(a_tiles[step % 2], step * step_size,
             [&](int i) { return top + i < rows ? a.at(top + i, 0) : nullptr; });
        fill(b_tiles[step % 2], step * step_size, [&](int i) {
            int column = column_of<Ending>(first_pair + i % 32) + i / 32 * Ending::span;
            return column < Ending::columns ? b.at(column, 0) : nullptr;
        });
        copies_commit();
    };
    float sums[8][4] = {};
    chain_signal();
    chain_wait();
    ask(0);
    for (int step = 0; step * step_size < K; step++) {
        copies_wait<0>();
        __syncthreads();
        if ((step + 1) * step_size < K)
            ask(step + 1);
        if (top + threadIdx.x / 32 * 16 < rows)
            multiply(a_tiles[step % 2], b_tiles[step % 2], sums);
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        int row = top + threadIdx.x / 32 * 16 + i / 2 % 2 * 8 + threadIdx.x % 32 / 4;
        int column = column_of<Ending>(first_pair + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2);
        if (row >= rows || column >= Ending::columns)
            continue;
        float scale = scales ? scales[row] : 1;
        ending.store(row, column, Pack<1>{{T(sums[i / 4][i % 4] * scale)}},
                     Pack<1>{{T(sums[i / 4 + 4][i % 4] * scale)}},
                     ending.template fetch<1>(row, column));
    }
}
