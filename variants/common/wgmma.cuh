/* A warpgroup's asynchronous tensor-core product, for sm_90 alone.
 *
 * D is 64 x N in fp32. Warp w of the four has rows 16w to 16w + 15, as N / 8 of mma.cuh's fragments
 * side by side: d[4i] and d[4i + 1] are (g, 8i + 2t) and the next, d[4i + 2] and d[4i + 3] the same
 * in row g + 8. An A in registers has mma.cuh's layout too. */
#pragma once
#include "common/mma.cuh"

/* Describes a tile in shared memory, aligned to 1024 bytes, whose rows are 128 bytes wide with a
 * swizzle of 128. Adding 2 to it moves 16 elements along a row, and adding 8 moves one row down, in
 * multiples of 8 rows. A transposed B that is over 64 wide is panels, `panel_bytes` apart. */
__device__ __forceinline__ unsigned long long tile_descriptor(const void *tile,
                                                              unsigned panel_bytes = 16)
{
    constexpr unsigned long long eight_rows = 1024 / 16, swizzle_128 = 1;
    return (shared_offset(tile) & 0x3ffff) >> 4 | panel_bytes / 16 << 16 | eight_rows << 32 |
           swizzle_128 << 62;
}

/* Comes before a batch of products, and after other code has touched their registers. */
__device__ __forceinline__ void wgmma_fence()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for all but the latest Pending batches. */
template <int Pending> __device__ __forceinline__ void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/* Keeps the compiler from moving uses of the sums across a fence or a wait beside this. */
template <int Count> __device__ __forceinline__ void wgmma_pin(float (&d)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+f"(d[i])::"memory");
}

template <int Count> __device__ __forceinline__ void wgmma_pin(unsigned (&a)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+r"(a[i])::"memory");
}

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define NAMES_8 "%0, %1, %2, %3"
#define NAMES_16 NAMES_8 ", %4, %5, %6, %7"
#define NAMES_24 NAMES_16 ", %8, %9, %10, %11"
#define NAMES_32 NAMES_24 ", %12, %13, %14, %15"
#define NAMES_40 NAMES_32 ", %16, %17, %18, %19"
#define NAMES_48 NAMES_40 ", %20, %21, %22, %23"
#define NAMES_56 NAMES_48 ", %24, %25, %26, %27"
#define NAMES_64 NAMES_56 ", %28, %29, %30, %31"
#define NAMES_72 NAMES_64 ", %32, %33, %34, %35"
#define NAMES_80 NAMES_72 ", %36, %37, %38, %39"
#define NAMES_88 NAMES_80 ", %40, %41, %42, %43"
#define NAMES_96 NAMES_88 ", %44, %45, %46, %47"
#define NAMES_104 NAMES_96 ", %48, %49, %50, %51"
#define NAMES_112 NAMES_104 ", %52, %53, %54, %55"
#define NAMES_120 NAMES_112 ", %56, %57, %58, %59"
#define NAMES_128 NAMES_120 ", %60, %61, %62, %63"
#define NAMES_136 NAMES_128 ", %64, %65, %66, %67"
#define NAMES_144 NAMES_136 ", %68, %69, %70, %71"
#define NAMES_152 NAMES_144 ", %72, %73, %74, %75"
#define NAMES_160 NAMES_152 ", %76, %77, %78, %79"
#define NAMES_168 NAMES_160 ", %80, %81, %82, %83"
#define NAMES_176 NAMES_168 ", %84, %85, %86, %87"
#define NAMES_184 NAMES_176 ", %88, %89, %90, %91"
#define NAMES_192 NAMES_184 ", %92, %93, %94, %95"
#define NAMES_200 NAMES_192 ", %96, %97, %98, %99"
#define NAMES_208 NAMES_200 ", %100, %101, %102, %103"
#define NAMES_216 NAMES_208 ", %104, %105, %106, %107"
#define NAMES_224 NAMES_216 ", %108, %109, %110, %111"
#define NAMES_232 NAMES_224 ", %112, %113, %114, %115"
#define NAMES_240 NAMES_232 ", %116, %117, %118, %119"
#define NAMES_248 NAMES_240 ", %120, %121, %122, %123"
#define NAMES_256 NAMES_248 ", %124, %125, %126, %127"
#define SUMS_8 FOUR(0)
#define SUMS_16 SUMS_8, FOUR(4)
#define SUMS_24 SUMS_16, FOUR(8)
#define SUMS_32 SUMS_24, FOUR(12)
#define SUMS_40 SUMS_32, FOUR(16)
#define SUMS_48 SUMS_40, FOUR(20)
#define SUMS_56 SUMS_48, FOUR(24)
#define SUMS_64 SUMS_56, FOUR(28)
#define SUMS_72 SUMS_64, FOUR(32)
#define SUMS_80 SUMS_72, FOUR(36)
#define SUMS_88 SUMS_80, FOUR(40)
#define SUMS_96 SUMS_88, FOUR(44)
#define SUMS_104 SUMS_96, FOUR(48)
#define SUMS_112 SUMS_104, FOUR(52)
#define SUMS_120 SUMS_112, FOUR(56)
#define SUMS_128 SUMS_120, FOUR(60)
#define SUMS_136 SUMS_128, FOUR(64)
#define SUMS_144 SUMS_136, FOUR(68)
#define SUMS_152 SUMS_144, FOUR(72)
#define SUMS_160 SUMS_152, FOUR(76)
#define SUMS_168 SUMS_160, FOUR(80)
#define SUMS_176 SUMS_168, FOUR(84)
#define SUMS_184 SUMS_176, FOUR(88)
#define SUMS_192 SUMS_184, FOUR(92)
#define SUMS_200 SUMS_192, FOUR(96)
#define SUMS_208 SUMS_200, FOUR(100)
#define SUMS_216 SUMS_208, FOUR(104)
#define SUMS_224 SUMS_216, FOUR(108)
#define SUMS_232 SUMS_224, FOUR(112)
#define SUMS_240 SUMS_232, FOUR(116)
#define SUMS_248 SUMS_240, FOUR(120)
#define SUMS_256 SUMS_248, FOUR(124)

#define WGMMA_TEXT(n, type, add, operands)                                                         \
    "{ .reg .pred add; setp.ne.b32 add, %" #add ", 0;\n"                                           \
    "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type " {" NAMES_##n "}, " operands  \
                                                                                   "; }"
#define WGMMA_OF_T(n, add, operands, ...)                                                          \
    if constexpr (is_fp16<T>)                                                                      \
        asm volatile(WGMMA_TEXT(n, "f16", add, operands) : SUMS_##n : __VA_ARGS__);                \
    else                                                                                           \
        asm volatile(WGMMA_TEXT(n, "bf16", add, operands) : SUMS_##n : __VA_ARGS__)

/* wgmma(d, a, b, add): D = A (64 x 16) * B + (add ? D : 0), where N is twice d's length. `a` is a
 * descriptor or four registers. B's rows in memory run along k, or along n with wgmma<true>. The
 * numbers after n are those of the operands that follow the sums. */
#define WGMMA(n, add, b_at, flip, a0, a1, a2, a3)                                                  \
    template <bool Transposed = false>                                                             \
    __device__ __forceinline__ void wgmma(float(&d)[n / 2], unsigned long long a,                  \
                                          unsigned long long b, bool adds = true)                  \
    {                                                                                              \
        WGMMA_OF_T(n, add, "%" #a0 ", %" #b_at ", add, 1, 1, 0, %" #flip, "r"(int(adds)), "l"(b),  \
                   "n"(int(Transposed)), "l"(a));                                                  \
    }                                                                                              \
    template <bool Transposed = false>                                                             \
    __device__ __forceinline__ void wgmma(float(&d)[n / 2], const unsigned(&a)[4],                 \
                                          unsigned long long b, bool adds = true)                  \
    {                                                                                              \
        WGMMA_OF_T(n, add,                                                                         \
                   "{%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %" #b_at ", add, 1, 1, %" #flip,     \
                   "r"(int(adds)), "l"(b), "n"(int(Transposed)), "r"(a[0]), "r"(a[1]), "r"(a[2]),  \
                   "r"(a[3]));                                                                     \
    }
WGMMA(8, 4, 5, 6, 7, 8, 9, 10)
WGMMA(16, 8, 9, 10, 11, 12, 13, 14)
WGMMA(24, 12, 13, 14, 15, 16, 17, 18)
WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
WGMMA(40, 20, 21, 22, 23, 24, 25, 26)
WGMMA(48, 24, 25, 26, 27, 28, 29, 30)
WGMMA(56, 28, 29, 30, 31, 32, 33, 34)
WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
WGMMA(72, 36, 37, 38, 39, 40, 41, 42)
WGMMA(80, 40, 41, 42, 43, 44, 45, 46)
WGMMA(88, 44, 45, 46, 47, 48, 49, 50)
WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
WGMMA(104, 52, 53, 54, 55, 56, 57, 58)
WGMMA(112, 56, 57, 58, 59, 60, 61, 62)
WGMMA(120, 60, 61, 62, 63, 64, 65, 66)
WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
WGMMA(136, 68, 69, 70, 71, 72, 73, 74)
WGMMA(144, 72, 73, 74, 75, 76, 77, 78)
WGMMA(152, 76, 77, 78, 79, 80, 81, 82)
WGMMA(160, 80, 81, 82, 83, 84, 85, 86)
WGMMA(168, 84, 85, 86, 87, 88, 89, 90)
WGMMA(176, 88, 89, 90, 91, 92, 93, 94)
WGMMA(184, 92, 93, 94, 95, 96, 97, 98)
WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
WGMMA(200, 100, 101, 102, 103, 104, 105, 106)
WGMMA(208, 104, 105, 106, 107, 108, 109, 110)
WGMMA(216, 108, 109, 110, 111, 112, 113, 114)
WGMMA(224, 112, 113, 114, 115, 116, 117, 118)
WGMMA(232, 116, 117, 118, 119, 120, 121, 122)
WGMMA(240, 120, 121, 122, 123, 124, 125, 126)
WGMMA(248, 124, 125, 126, 127, 128, 129, 130)
WGMMA(256, 128, 129, 130, 131, 132, 133, 134)
#undef FOUR
