/* A warp's tensor-core product, and the loads that feed it, for sm_80 and up. The CPU device has
 * the same fragment layouts, through shuffles, so that it validates a kernel's indexing.
 *
 * With g = lane / 4 and t = lane % 4, and two 16-bit neighbours along k in each word:
 *   a[0] is A(g, 2t..), a[1] is A(g + 8, 2t..), a[2] is A(g, 2t + 8..), a[3] is A(g + 8, 2t + 8..)
 *   b0 is B(2t.., g), b1 is B(2t + 8.., g)
 *   d[0] and d[1] are D(g, 2t) and D(g, 2t + 1); d[2] and d[3] are the same in row g + 8 */
#pragma once
#include "common/pack.cuh"

#ifndef AKO_CPU
__device__ __forceinline__ unsigned shared_offset(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}
#endif

/* D (16 x 8, fp32) += A (16 x 16) * B (16 x 8), with elements of type E. All 32 lanes call it. */
template <class E = T>
__device__ __forceinline__ void mma(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1)
{
#ifdef AKO_CPU
    int lane = ako_host::lane();
    auto four_of = [](unsigned low, unsigned high, int source) {
        return same_bits<Pack<4, E>>(
            __shfl_sync(~0u, (unsigned long long)high << 32 | low, source));
    };
    double sums[4] = {d[0], d[1], d[2], d[3]};
    for (int t = 0; t < 4; t++) {
        Pack<4, E> rows[2] = {four_of(a[0], a[2], lane / 4 * 4 + t),
                              four_of(a[1], a[3], lane / 4 * 4 + t)};
        Pack<4, E> columns[2] = {four_of(b0, b1, lane % 4 * 8 + t),
                                 four_of(b0, b1, lane % 4 * 8 + 4 + t)};
        for (int i = 0; i < 16; i++)
            sums[i / 4] += double(rows[i / 8][i % 4]) * columns[i / 4 % 2][i % 4];
    }
    for (int i = 0; i < 4; i++)
        d[i] = float(sums[i]);
#else
#define MMA_INSTRUCTION(type)                                                                      \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                    \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                 \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (is_fp16<E>)
        MMA_INSTRUCTION("f16");
    else
        MMA_INSTRUCTION("bf16");
#undef MMA_INSTRUCTION
#endif
}

/* ldmatrix: loads Count (2 or 4) matrices of 8 x 8 16-bit elements from shared memory. Lane l points
 * to the 16 bytes of row l % 8 of matrix l / 8. words[i] gets elements (g, 2t) and (g, 2t + 1) of
 * matrix i, or (2t, g) and (2t + 1, g) if Transposed. A constant `skip`, in bytes, saves
 * the register that each further address would take; copy_async has the same. */
template <bool Transposed = false, int Count>
__device__ __forceinline__ void load_matrices(unsigned (&words)[Count], const void *row,
                                              unsigned skip = 0)
{
    static_assert(Count == 2 || Count == 4, "two or four matrices at a time");
#ifdef AKO_CPU
    row = (const char *)row + skip;
    int g = ako_host::lane() / 4, t = ako_host::lane() % 4;
    if (ako_host::lane() < 8 * Count && uintptr_t(row) % 16)
        ako_host::fault("misaligned address");
    auto row_of = [&](int lane) {
        return (const unsigned short *)__shfl_sync(~0u, uintptr_t(row), lane);
    };
    for (int i = 0; i < Count; i++) {
        const unsigned short *low =
            Transposed ? row_of(8 * i + 2 * t) + g : row_of(8 * i + g) + 2 * t;
        const unsigned short *high = Transposed ? row_of(8 * i + 2 * t + 1) + g : low + 1;
        words[i] = *low | unsigned(*high) << 16;
    }
    __syncwarp();
#else
#define LOAD_INSTRUCTION(order)                                                                    \
    if constexpr (Count == 2)                                                                      \
        asm volatile("ldmatrix.sync.aligned.m8n8.x2" order ".shared.b16 {%0, %1}, [%2];"           \
                     : "=r"(words[0]), "=r"(words[1])                                              \
                     : "r"(shared_offset(row) + skip)                                              \
                     : "memory");                                                                  \
    else                                                                                           \
        asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];"   \
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])              \
                     : "r"(shared_offset(row) + skip)                                              \
                     : "memory")
    if constexpr (Transposed) {
        LOAD_INSTRUCTION(".trans");
    } else {
        LOAD_INSTRUCTION("");
    }
#undef LOAD_INSTRUCTION
#endif
}

/* movmatrix: from elements (g, 2t) and (g, 2t + 1) of an 8 x 8 matrix to (2t, g) and (2t + 1, g). */
__device__ __forceinline__ unsigned transpose_matrix(unsigned word)
{
#ifdef AKO_CPU
    int g = ako_host::lane() / 4, t = ako_host::lane() % 4;
    auto element = [&](int row) {
        return __shfl_sync(~0u, word, 4 * row + g / 2) >> g % 2 * 16 & 0xffff;
    };
    unsigned low = element(2 * t);
    return low | element(2 * t + 1) << 16;
#else
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
#endif
}

/* cp.async: starts copying 16 aligned bytes to shared memory, or zeros if not `present`. Eight
 * lanes should fill an aligned 128 bytes; a copy that straddles two takes twice as long. */
__device__ __forceinline__ void copy_async(void *to, const void *from, bool present = true,
                                           unsigned skip = 0)
{
#ifdef AKO_CPU
    __pipeline_memcpy_async((char *)to + skip, present ? from : nullptr, 16, present ? 0 : 16);
#else
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_offset(to) + skip),
                 "l"(from), "r"(present ? 16 : 0)
                 : "memory");
#endif
}

/* Closes a group of this thread's copies. */
__device__ __forceinline__ void copies_commit()
{
#ifndef AKO_CPU
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but this thread's latest Pending groups. Other threads' copies need a barrier too. */
template <int Pending> __device__ __forceinline__ void copies_wait()
{
#ifndef AKO_CPU
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}
