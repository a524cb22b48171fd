/* The operands of gqa_paged_decode, as every variant takes them. */
#pragma once
#include "common/decode/pages.cuh"

using Op = Attention<Q_HEADS, Q_HEADS / KV_HEADS, HEAD_DIM, 0, false, HEAD_DIM <= 128 ? 16 : 8>;

#define PARAMETERS                                                                                 \
    const T *q, const T *k, const T *v, const int *indptr, const int *indices, const int *last,    \
        T *output, float *lse, unsigned q0, unsigned q1, unsigned k0, unsigned k1, long long k2,   \
        unsigned v0, unsigned v1, long long v2, int batch, int listed, int pool, float scale
#define OPERANDS                                                                                   \
    Op                                                                                             \
    {                                                                                              \
        {q, q0, q1}, {k, k0, k1}, {v, v0, v1}, {}, {}, k2, v2,                                     \
            {indptr, indices, last, batch, listed, pool}, scale *log2_e, output, lse               \
    }
