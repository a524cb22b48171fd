/* What the kernels for A * B' share with the ops that are fused onto them.
 *
 * A kernel computes columns in pairs, and hands them, rounded to T, to an `Ending`:
 *   columns, span              B's rows, and the distance within a pair, a multiple of 8
 *   fetch<Count>(row, column)  loads whatever `store` needs, ahead of time
 *   store(row, column, first, second, fetched)
 * `first` and `second` are packs of Count neighbours, at `column` and at `column + span`. Only the
 * second can lie past the last column. */
#pragma once
#include "common/chain.cuh"
#include "common/maths.cuh"
#include "common/memory.cuh"
#include "common/mma.cuh"

template <class E> struct Matrix {
    E *data;
    long long stride;

    __device__ E *at(long long row, int column) const { return data + row * stride + column; }
};

struct Nothing {
};

__device__ __forceinline__ float norm_scale(float squares, float eps)
{
    return quick_rsqrt(squares * (1.0f / K) + eps);
}

template <class Ending>
constexpr int pair_count = divide_up(Ending::columns, 2 * Ending::span) * Ending::span;

/* A pair's first column, which for a pair past the last is past the last column. */
template <class Ending> __device__ __forceinline__ int column_of(unsigned pair)
{
    return pair / Ending::span * 2 * Ending::span + pair % Ending::span;
}

/* Pairs the columns of the left half with those of the right. */
template <int Columns> struct Halves {
    static constexpr int columns = Columns, span = divide_up(Columns, 16) * 8;

    __device__ static bool has_second(int column)
    {
        return columns == 2 * span || column + span < columns;
    }
};

/* The ending of a plain product. */
template <int Columns> struct Store : Halves<Columns> {
    Matrix<T> c;

    template <int Count> __device__ Nothing fetch(int, int) const { return {}; }
    template <class P> __device__ void store(int row, int column, P first, P second, Nothing) const
    {
        store_pack(c.at(row, column), first);
        if (Store::has_second(column))
            store_pack(c.at(row, column + Store::span), second);
    }
};
