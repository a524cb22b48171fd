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

    __device__ __forceinline__ static Span of_pages(int first_page, int end_page, int last_length)
    {
        int first = first_page * PAGE_SIZE, end = end_page * PAGE_SIZE;
        return {first, PAGE_SIZE > 1 ? max(first, end - int(PAGE_SIZE) + last_length) : end};
    }
};

struct PageTable {
    const int *indptr, *indices, *last_page_len;
    int batch, listed, pool; /* the sizes of last_page_len and indices, and the cache's pages */

    __device__ __forceinline__ Span sequence(int b) const
    {
        return Span::of_pages(indptr[b], indptr[b + 1], PAGE_SIZE > 1 ? last_page_len[b] : 1);
    }
    __device__ const int *index(unsigned slot) const
    {
        return indices + slot / unsigned(PAGE_SIZE);
    }
    __device__ int page(unsigned slot) const { return *index(slot); }
};

/* A tensor with two outer dimensions: a query by sequence and head, or a cache by page and slot.
 * Strides are in bytes, and 32 bits wide, so that each takes one instruction to apply. */
struct View {
    const T *base;
    unsigned outer_stride, inner_stride;

    __device__ View moved(long long elements) const
    {
        return {base + elements, outer_stride, inner_stride};
    }
    __device__ const T *row(unsigned outer, unsigned inner) const
    {
        return (const T *)((const char *)base + (unsigned long long)inner * inner_stride +
                           (unsigned long long)outer * outer_stride);
    }
    __device__ const T *slot(int page, unsigned slot) const
    {
        return row(page, slot % unsigned(PAGE_SIZE));
    }
};

/* An op's operands. Group query heads share each head of the cache. A key and a query have Width
 * elements and then Extra more in tensors of their own. A Latent cache's keys are its values.
 * A block on tensor cores serves up to Rows heads of a group, at most 16. */
template <int Heads, int Group, int Width, int Extra, bool Latent, int Rows> struct Attention {
    static constexpr int heads = Heads, group = Group, width = Width, extra = Extra;
    static constexpr int rows = Group < Rows ? Group : Rows;
    static constexpr bool latent = Latent;
    View query, keys, values, extra_query, extra_keys;
    long long key_head_stride, value_head_stride;
    PageTable table;
    float scale; /* to scores in base 2 */
    T *output;
    float *lse;

    __device__ View keys_of(unsigned head) const
    {
        return keys.moved(head / Group * key_head_stride);
    }
    __device__ View values_of(unsigned head) const
    {
        return values.moved(head / Group * value_head_stride);
    }
};

/* The sum of 2^(score - top) over some tokens. */
struct alignas(8) Weights {
    float top, total;

    __device__ float share_at(float higher) const { return quick_exp2(top - higher); }
    __device__ float normaliser() const { return total > 0 ? quick_reciprocal(total) : 0; }
    __device__ float lse() const { return top + __log2f(total); }
};
