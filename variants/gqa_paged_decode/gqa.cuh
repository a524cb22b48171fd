/* The operands of gqa_paged_decode, as every variant takes them. */
#pragma once
#include "common/decode/pages.cuh"

struct Gqa {
    static constexpr int heads = Q_HEADS, group = Q_HEADS / KV_HEADS, width = HEAD_DIM;
    Rows q, k, v;
    long long k_head_stride, v_head_stride;
    PageTable table;
    float scale; /* to scores in base 2 */
    T *output;
    float *lse;
};

#define PARAMETERS                                                                                 \
    const T *q, const T *k, const T *v, const int *indptr, const int *indices, const int *last,    \
        T *output, float *lse, long long q0, long long q1, long long k0, long long k1,             \
        long long k2, long long v0, long long v1, long long v2, int batch, int listed, float scale
#define OPERANDS                                                                                   \
    Gqa                                                                                            \
    {                                                                                              \
        {q, q0, q1}, {k, k0, k1}, {v, v0, v1}, k2, v2, {indptr, indices, last, batch, listed},     \
            scale *log2_e, output, lse                                                             \
    }
