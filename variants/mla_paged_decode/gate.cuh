/* An mbarrier as sm_80 has it, and the same on the CPU device. */
#pragma once
#include "common/mma.cuh"

/* A phase ends when all its arrivals have come. On a new gate, a wait for parity 1 passes at once. */
struct alignas(8) Gate {
#ifdef AKO_CPU
    unsigned size, arrived;

    void open(unsigned arrivals)
    {
        size = arrivals, arrived = 0;
    }
    void arrive()
    {
        atomicAdd(&arrived, 1u);
    }
    void arrive_after_copies()
    {
        arrive();
    }
    void wait(unsigned parity)
    {
        while (atomicAdd(&arrived, 0u) / size % 2 == parity)
            __nanosleep(1);
    }
#else
    unsigned long long state;

    __device__ void open(unsigned arrivals)
    {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_offset(this)), "r"(arrivals)
                     : "memory");
    }
    __device__ void arrive()
    {
        asm volatile("{ .reg .b64 phase; mbarrier.arrive.shared.b64 phase, [%0]; }" ::"r"(
                         shared_offset(this))
                     : "memory");
    }
    /* Arrives once all the copies that this thread has started are done. */
    __device__ void arrive_after_copies()
    {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_offset(this))
                     : "memory");
    }
    __device__ void wait(unsigned parity)
    {
        asm volatile(
            "{ .reg .pred done; again:\n"
#if __CUDA_ARCH__ >= 900
            "mbarrier.try_wait"
#else
            "mbarrier.test_wait"
#endif
            ".parity.shared.b64 done, [%0], %1; @!done bra again; }" ::"r"(shared_offset(this)),
            "r"(parity)
            : "memory");
    }
#endif

    /* One arrival for the warp, after all that its lanes have done. */
    __device__ void arrive_as_warp()
    {
        __syncwarp();
        if (threadIdx.x % 32 == 0)
            arrive();
    }
};
