/* The operands of mla_paged_decode, as every variant takes them. */
#pragma once
#include "common/decode/pages.cuh"

struct Mla {
    static constexpr int heads = HEADS, group = HEADS, width = CKV_DIM;
    Rows q_nope, q_pe, ckv, kpe;
    PageTable table;
    float scale; /* to scores in base 2 */
    T *output;
    float *lse;
};

#define PARAMETERS                                                                                 \
    const T *q_nope, const T *q_pe, const T *ckv, const T *kpe, const int *indptr,                 \
        const int *indices, const int *last, T *output, float *lse, long long n0, long long n1,    \
        long long p0, long long p1, long long c0, long long c1, long long k0, long long k1,        \
        int batch, int listed, float scale
#define OPERANDS                                                                                   \
    Mla                                                                                            \
    {                                                                                              \
        {q_nope, n0, n1}, {q_pe, p0, p1}, {ckv, c0, c1}, {kpe, k0, k1},                            \
            {indptr, indices, last, batch, listed}, scale *log2_e, output, lse                     \
    }
