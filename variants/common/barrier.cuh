/* Barriers in shared memory, by which the warps of a pipeline hand on its stages: for sm_80 and up.
 * Counting several arrivals or bytes, and arriving in another block, need sm_90. */
#pragma once
#include "common/mma.cuh"

#ifdef AKO_CPU
struct alignas(8) Barrier {
    unsigned per_phase, arrived;

    void open(unsigned arrivals) { per_phase = arrivals, arrived = 0; }
    void arrive() { atomicAdd(&arrived, 1u); }
    void arrive_after_copies() { arrive(); }
    void wait(unsigned parity)
    {
        while (atomicAdd(&arrived, 0u) / per_phase % 2 == parity)
            __nanosleep(1);
    }
};
#else
/* An mbarrier. A phase ends when all its arrivals, and all the bytes that they expect, have come. */
struct Barrier {
    unsigned long long state;

    /* Before any use, barriers_publish() and then a barrier of the block or cluster must follow. */
    __device__ void open(unsigned arrivals)
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_offset(this)),
                     "r"(arrivals)
                     : "memory");
    }
    __device__ void arrive()
    {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_offset(this))
                     : "memory");
    }
    /* The same as this many arrivals. */
    __device__ void arrive(unsigned count)
    {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(shared_offset(this)),
                     "r"(count)
                     : "memory");
    }
    /* Arrives once this thread's copy_async calls so far are done. */
    __device__ void arrive_after_copies()
    {
        asm volatile(
            "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_offset(this))
            : "memory");
    }
    __device__ void arrive_expecting(unsigned bytes)
    {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_offset(this)),
            "r"(bytes)
            : "memory");
    }
    /* Arrives at this barrier's twin in a block of the cluster. */
    __device__ void arrive_in_block(unsigned rank)
    {
        asm volatile("{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;\n"
                     "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_offset(this)),
                     "r"(rank)
                     : "memory");
    }
    /* Waits for the end of the phase with this parity. On a new barrier, parity 1 passes at once. */
    __device__ void wait(unsigned parity)
    {
        asm volatile("{ .reg .pred done;\n"
#if __CUDA_ARCH__ >= 900
                     "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
#else
                     "again: mbarrier.test_wait.parity.shared::cta.b64 done, [%0], %1;\n"
#endif
                     "@!done bra again; }" ::"r"(shared_offset(this)),
                     "r"(parity)
                     : "memory");
    }
};
#endif

/* One arrival for the warp, after all that its lanes have done. */
__device__ __forceinline__ void arrive_as_warp(Barrier &barrier)
{
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        barrier.arrive();
}

/* A place in a ring of stages, and the parity of the lap. */
template <int Stages> struct RingPlace {
    unsigned stage = 0, parity = 0;

    __device__ void advance()
    {
        if (++stage == Stages) {
            stage = 0;
            parity ^= 1;
        }
    }
};
