/* Loads and stores of packs, with cache hints. A variant's HINTS param is a sum of these. */
#pragma once
#include "common/pack.cuh"

constexpr int stream_loads = 1;  /* inputs leave the caches first */
constexpr int stream_stores = 2; /* outputs leave the caches first */
constexpr int warm_inputs = 4;   /* inputs move to L2 while the kernel before is still running */
constexpr int keep_loads = 8;    /* inputs leave L2 last, because they will be read again */
constexpr int warm_outputs = 16; /* an output's page is looked up while the inputs are loading */
constexpr int unchained =
    32; /* no dependent launch, whose instructions cost a lone launch 1 to 2% */
constexpr int look_ahead = 64;  /* each block moves a later block's input to L2 */
constexpr int dense_rows = 128; /* strides are the width: from the DENSE param, not HINTS */

#ifndef AKO_CPU
template <int Bytes>
using Bits = typename Choose<
    Bytes == 16, uint4,
    typename Choose<Bytes == 8, uint2,
                    typename Choose<Bytes == 4, unsigned, unsigned short>::Type>::Type>::Type;

__device__ __forceinline__ uint4 load_and_keep(const void *from)
{
    unsigned long long policy;
    uint4 bits;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.L1::evict_last.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(from), "l"(policy)
                 : "memory");
    return bits;
}
#endif

template <int Count, int Hints = 0, class E>
__device__ __forceinline__ Pack<Count, E> load_pack(const E *from)
{
#ifdef AKO_CPU
    return *(const Pack<Count, E> *)from;
#else
    using Raw = Bits<Count * sizeof(E)>;
    Raw raw;
    if constexpr ((Hints & keep_loads) && sizeof(Raw) == 16)
        raw = load_and_keep(from);
    else if constexpr (Hints & stream_loads)
        raw = __ldcs((const Raw *)from);
    else
        raw = *(const Raw *)from;
    return same_bits<Pack<Count, E>>(raw);
#endif
}

template <int Hints = 0, int Count>
__device__ __forceinline__ void store_pack(T *to, const Pack<Count> &pack)
{
#ifdef AKO_CPU
    *(Pack<Count> *)to = pack;
#else
    using Raw = Bits<Count * sizeof(T)>;
    if constexpr (Hints & stream_stores)
        __stcs((Raw *)to, same_bits<Raw>(pack));
    else
        *(Raw *)to = same_bits<Raw>(pack);
#endif
}

/* Safe before chain_wait: it yields no value, and every write to the address goes through L2. */
__device__ __forceinline__ void prefetch(const void *address)
{
#ifndef AKO_CPU
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/* One instruction for a whole run, which must be aligned to 16 bytes. Does nothing before sm_90. */
__device__ __forceinline__ void prefetch_run(const void *address, unsigned bytes)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#endif
}

template <int Hints> __device__ __forceinline__ void warm_input(const void *address)
{
    if (Hints & warm_inputs)
        prefetch(address);
}

template <int Hints> __device__ __forceinline__ void warm_output(const void *address)
{
    if ((Hints & warm_outputs) && threadIdx.x == 0)
        prefetch(address);
}
