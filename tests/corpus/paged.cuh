/* Paged decode attention by one thread for each query head, in splits, with the faults that both
 * ops can have. Position 9999 lies in no first or last tile, split or page of a 16k context. */
#pragma once
#include "corpus.cuh"

struct Table {
    const int *indptr, *indices, *last_page_len;
};

template <int Width> struct Sums {
    float top = HAS(max_from_zero) ? 0 : -INFINITY, total = 0, at[Width] = {};

    __device__ void raise(float higher)
    {
        if (higher <= top)
            return;
        float kept = expf(top - higher);
        top = higher;
        total *= kept;
        for (float &sum : at)
            sum *= kept;
    }
    __device__ void merge(const Sums &part)
    {
        raise(part.top);
        float share = HAS(splits_not_rescaled) ? 1 : expf(part.top - top);
        total += share * part.total;
        for (int d = 0; d < Width; d++)
            at[d] +=
                share * (HAS(partials_in_16_bits) ? float(T(part.at[d] / part.total)) * part.total
                                                  : part.at[d]);
    }
};

__device__ inline int length_of(Table table, int b)
{
    int pages = table.indptr[b + 1] - table.indptr[b];
    int last = PAGE_SIZE == 1 || HAS(last_page_full) ? PAGE_SIZE : table.last_page_len[b];
    int length = pages ? (pages - 1) * PAGE_SIZE + last : 0;
    return HAS(capped_length) ? min(length, 16383) : length;
}

/* score(page, slot) is scaled, and value(page, slot) points to a row. */
template <int Width, class Score, class Value>
__device__ void attend(Table table, int b, Score score, Value value, T *output, float *lse)
{
    int length = length_of(table, b), split = max(length / 8, 4);
    int padded =
        HAS(masks_by_multiplying) ? (length + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE : length;
    Sums<Width> all;
    for (int first = 0; first < length; first += split) {
        Sums<Width> part;
        for (int t = first; t < (first + split < length ? first + split : padded); t++) {
            int listed = table.indptr[b] + t / PAGE_SIZE, slot = t % PAGE_SIZE;
            int page =
                HAS(first_page_only) ? table.indices[table.indptr[b]] : table.indices[listed];
            float x = t < length ? score(page, slot) : -INFINITY;
            part.raise(x);
            float weight = expf(x - part.top),
                  rounded = HAS(rounded_weights) ? float(T(weight)) : weight;
            bool is_marked = t == 9999 && threadIdx.x == 0;
            part.total += is_marked && (HAS(dropped_token) || HAS(token_not_in_total)) ? 0 : weight;
            if (is_marked && (HAS(dropped_token) || HAS(token_not_in_sums)))
                continue;
            for (int d = 0; d < Width; d++) {
                part.at[d] += rounded * float(value(page, slot)[d]);
                part.at[d] = HAS(sums_in_16_bits) ? float(T(part.at[d])) : part.at[d];
            }
        }
        all.merge(part);
    }
    if (length == 0 && HAS(empty_unwritten))
        return;
    for (int d = 0; d < Width; d++)
        output[d] = T(length || HAS(empty_gives_nan) ? all.at[d] / all.total : 0);
    float natural = length || !HAS(empty_lse_is_zero) ? all.top + logf(all.total) : 0;
    *lse = HAS(natural_lse) ? natural : natural * 1.44269504f;
}

template <int Width> __device__ float dot(const T *a, const T *b)
{
    float sum = 0;
    for (int d = 0; d < Width; d++)
        sum += float(a[d]) * float(b[d]);
    return sum;
}
