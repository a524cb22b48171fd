/* What the corpus's kernels share. */
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>

/* Whether the param FAULT is this word. */
#define HAS(fault) same_word(#fault, WORD_OF(FAULT))
#define WORD_OF(param) QUOTED(param)
#define QUOTED(word) #word

__device__ constexpr bool same_word(const char *a, const char *b)
{
    return *a == *b && (!*a || same_word(a + 1, b + 1));
}

__device__ inline float warp_sum(float value)
{
    for (int by = 16; by > 0; by /= 2)
        value += __shfl_xor_sync(~0U, value, by);
    return value;
}

__device__ inline float warp_max(float value)
{
    for (int by = 16; by > 0; by /= 2)
        value = fmaxf(value, __shfl_xor_sync(~0U, value, by));
    return value;
}

/* Gives each lane one warp's value, or `otherwise`. */
__device__ inline float across_warps(float value, float otherwise)
{
    __shared__ float values[32];
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        values[threadIdx.x / 32] = value;
    __syncthreads();
    return threadIdx.x % 32 < blockDim.x / 32 ? values[threadIdx.x % 32] : otherwise;
}

__device__ inline float block_sum(float value)
{
    return warp_sum(across_warps(warp_sum(value), 0));
}

__device__ inline float block_max(float value)
{
    return warp_max(across_warps(warp_max(value), -INFINITY));
}

__device__ inline float square(float value)
{
    return value * value;
}

/* Keeps the highest `bits` bits of the mantissa. */
__device__ inline float truncated(float value, int bits)
{
    return __uint_as_float(__float_as_uint(value) >> (23 - bits) << (23 - bits));
}

/* A load that the compiler keeps, though nothing uses its value. */
template <class E> __device__ inline void touch(const E *address)
{
    char unused = *(const volatile char *)address;
    (void)unused;
}

__device__ inline long long thread_in_grid()
{
    return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}
