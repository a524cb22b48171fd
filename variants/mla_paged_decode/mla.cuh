/* The operands of mla_paged_decode, as every variant takes them. */
#pragma once
#include "common/decode/pages.cuh"

#ifndef ROWS
#define ROWS 16
#endif

using Op = Attention<HEADS, HEADS, CKV_DIM, KPE_DIM, true, ROWS>;

#define PARAMETERS                                                                                 \
    const T *q_nope, const T *q_pe, const T *ckv, const T *kpe, const int *indptr,                 \
        const int *indices, const int *last, T *output, float *lse, unsigned n0, unsigned n1,      \
        unsigned p0, unsigned p1, unsigned c0, unsigned c1, unsigned k0, unsigned k1, int batch,   \
        int listed, int pool, float scale
#define OPERANDS                                                                                   \
    Op                                                                                             \
    {                                                                                              \
        {q_nope, n0, n1}, {ckv, c0, c1}, {ckv, c0, c1}, {q_pe, p0, p1}, {kpe, k0, k1}, 0, 0,       \
            {indptr, indices, last, batch, listed, pool}, scale *log2_e, output, lse               \
    }
