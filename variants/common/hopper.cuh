/* What a warp-specialised kernel for sm_90 is made of: barriers in shared memory, the copy engine
 * (TMA), and through wgmma.cuh the warpgroup's product. */
#pragma once
#include "common/barrier.cuh"
#include "common/wgmma.cuh"

/* A kernel takes each of its `tensor_maps` as `const __grid_constant__ TensorMap`. */
struct alignas(64) TensorMap {
    unsigned long long opaque[16];

    __device__ void prefetch() const
    {
        asm volatile("prefetch.tensormap [%0];" ::"l"(this) : "memory");
    }
};

__device__ __forceinline__ void barriers_publish()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* True in one lane of the warp. Under it the compiler knows that a copy is started only once. */
__device__ __forceinline__ bool is_elected_lane()
{
    unsigned is_elected;
    asm volatile(
        "{ .reg .pred chosen; elect.sync _|chosen, 0xffffffff; selp.u32 %0, 1, 0, chosen; }"
        : "=r"(is_elected));
    return is_elected;
}

/* Every thread of the cluster calls it. */
__device__ __forceinline__ void cluster_sync()
{
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/* The same, but cheaper, because it orders no memory other than barriers_publish() does. */
__device__ __forceinline__ void cluster_meet()
{
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

/* A barrier among `threads` of the block. __syncthreads has id 0. */
__device__ __forceinline__ void named_sync(int id, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

__device__ __forceinline__ void named_arrive(int id, int threads)
{
    asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/* A whole warpgroup gives up or takes registers. The kernel needs __launch_bounds__(threads, 1). */
template <int Count> __device__ __forceinline__ void registers_shrink()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count> __device__ __forceinline__ void registers_grow()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/* Dynamic shared memory at the 1024 bytes that swizzled tiles need. Ask for that many more. */
template <class Layout> __device__ __forceinline__ Layout &aligned_shared()
{
    extern __shared__ unsigned char unaligned_shared[];
    return *(Layout *)(unaligned_shared + (-shared_offset(unaligned_shared) & 1023));
}

/* One thread starts copying a box to shared memory; `full` counts all its bytes, zeros for what is
 * outside the tensor included. Coordinates are innermost first. */
__device__ __forceinline__ void load_box(void *to, const TensorMap &map, Barrier &full, int x,
                                         int y)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4}], [%2];" ::"r"(shared_offset(to)),
                 "l"(&map), "r"(shared_offset(&full)), "r"(x), "r"(y)
                 : "memory");
}

__device__ __forceinline__ void load_box(void *to, const TensorMap &map, Barrier &full, int x,
                                         int y, int z)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4, %5}], [%2];" ::"r"(shared_offset(to)),
                 "l"(&map), "r"(shared_offset(&full)), "r"(x), "r"(y), "r"(z)
                 : "memory");
}

/* The same, for data that is read once: it is the first to leave L2. */
__device__ __forceinline__ void stream_box(void *to, const TensorMap &map, Barrier &full, int x,
                                           int y, int z)
{
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(shared_offset(to)),
                 "l"(&map), "r"(shared_offset(&full)), "r"(x), "r"(y), "r"(z), "l"(policy)
                 : "memory");
}

/* The same, to that place and that barrier in each block of the cluster whose bit is in `ranks`. */
__device__ __forceinline__ void multicast_box(void *to, const TensorMap &map, Barrier &full,
                                              unsigned short ranks, int x, int y)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%3, %4}], [%2], %5;" ::"r"(shared_offset(to)),
                 "l"(&map), "r"(shared_offset(&full)), "r"(x), "r"(y), "h"(ranks)
                 : "memory");
}

/* One thread starts moving a box to L2. */
__device__ __forceinline__ void warm_box(const TensorMap &map, int x, int y)
{
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(x),
                 "r"(y));
}

__device__ __forceinline__ void warm_box(const TensorMap &map, int x, int y, int z)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
                 "r"(x), "r"(y), "r"(z));
}

/* Each thread that wrote shared memory calls this before the copy engine or wgmma reads it. */
__device__ __forceinline__ void shared_publish()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
