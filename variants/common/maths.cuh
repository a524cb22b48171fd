/* Integer helpers, and functions at the hardware's speed. Results below 2^-126 become zero. */
#pragma once

__host__ __device__ constexpr long long divide_up(long long count, long long size)
{
    return (count + size - 1) / size;
}

__host__ __device__ constexpr int power_of_two_from(int least)
{
    return least <= 1 ? 1 : 2 * power_of_two_from((least + 1) / 2);
}

__device__ __forceinline__ float quick_exp2(float x)
{
#ifdef AKO_CPU
    x = exp2f(x);
#else
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
#endif
    return x;
}

__device__ __forceinline__ float quick_exp(float x)
{
    return quick_exp2(x * 1.4426950408889634f);
}

__device__ __forceinline__ float quick_reciprocal(float x)
{
#ifdef AKO_CPU
    x = 1.0f / x;
#else
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
#endif
    return x;
}

__device__ __forceinline__ float quick_rsqrt(float x)
{
#ifdef AKO_CPU
    x = 1.0f / sqrtf(x);
#else
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
#endif
    return x;
}
