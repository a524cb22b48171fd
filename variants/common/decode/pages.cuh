/* What every kernel for paged decode attention shares: the page table, views of tensors, and
 * softmax sums that can be merged in any order. */
#pragma once
#include "common/chain.cuh"
#include "common/reduce.cuh"

constexpr float log2_e = 1.4426950408889634f;
/* Stands for a score of -inf, without making NaN when two are subtracted. */
constexpr float no_score = -3e38f;

/* Slots are counted through the list of pages, across all sequences. */
struct Span {
    int first, end;
};

struct PageTable {
    const int *indptr, *indices, *last_page_len;
    int batch, listed; /* the sizes of last_page_len and indices */

    __device__ __forceinline__ Span sequence(int b) const
    {
        int first = indptr[b] * PAGE_SIZE, end = indptr[b + 1] * PAGE_SIZE;
        if (PAGE_SIZE > 1)
            end = max(first, end - int(PAGE_SIZE) + last_page_len[b]);
        return {first, end};
    }
    __device__ int page(unsigned slot) const { return indices[slot / unsigned(PAGE_SIZE)]; }
};

/* A tensor with two outer dimensions: a query by sequence and head, or a cache by page and slot. */
struct Rows {
    const T *base;
    long long outer_stride, inner_stride;

    __device__ const T *row(unsigned outer, unsigned inner) const
    {
        return base + outer * outer_stride + inner * inner_stride;
    }
    __device__ const T *slot(int page, unsigned slot) const
    {
        return row(page, slot % unsigned(PAGE_SIZE));
    }
};

/* The sum of 2^(score - top) over some tokens. */
struct alignas(8) Weights {
    float top, total;

    __device__ float share_at(float higher) const { return quick_exp2(top - higher); }
    __device__ float normaliser() const { return total > 0 ? quick_reciprocal(total) : 0; }
    __device__ float lse() const { return top + log2f(total); }
};
