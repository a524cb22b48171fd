/* Reductions over a cluster of blocks through distributed shared memory, for sm_90 and up. */
#pragma once
#include "common/reduce.cuh"

__device__ __forceinline__ unsigned shared_address(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}

/* The address of this block's shared variable in another block of the cluster. */
__device__ __forceinline__ unsigned address_in_block(const void *pointer, unsigned rank)
{
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

/* Counts the bytes that other blocks have sent to this one. It serves once. */
struct Mailbox {
    unsigned long long barrier;

    __device__ void open()
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(this))
                     : "memory");
    }
    /* All threads call both, in turn, between opening their block's mailboxes and the first send. */
    __device__ static void announce()
    {
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }
    __device__ static void await_announcements()
    {
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    }
    __device__ void send(unsigned rank, float4 *slot, float4 value)
    {
        asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, "
                     "%2, %3, %4}, [%5];" ::"r"(address_in_block(slot, rank)),
                     "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w),
                     "r"(address_in_block(this, rank))
                     : "memory");
    }
    __device__ void expect(unsigned bytes)
    {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
            "r"(bytes)
            : "memory");
    }
    template <class Value> __device__ void send(unsigned rank, Value *slot, Value value)
    {
        unsigned to = address_in_block(slot, rank), counter = address_in_block(this, rank);
        if constexpr (sizeof(Value) == 4)
            asm volatile(
                "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::
                    "r"(to),
                "r"(same_bits<unsigned>(value)), "r"(counter)
                : "memory");
        else
            asm volatile(
                "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::
                    "r"(to),
                "l"(same_bits<unsigned long long>(value)), "r"(counter)
                : "memory");
    }
    __device__ void wait()
    {
        unsigned done;
        do
            asm volatile("{ .reg .pred done;\n"
                         "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], 0;\n"
                         "selp.u32 %0, 1, 0, done; }"
                         : "=r"(done)
                         : "r"(shared_address(this))
                         : "memory");
        while (!done);
    }
};

/* A cluster of Count blocks along x, with BlockTeam's interface, for rounds 0 and then 1. Each
 * block sends its partial results to all, so none is read remotely and none has to outlive another;
 * the only cluster barrier, which says that the mailboxes are open, overlaps the loads. */
template <int Threads, int Count> struct ClusterTeam : Blocks<Threads, Count> {
    static constexpr int size = Threads * Count, rounds = 2;

    __device__ static Mailbox &mailbox(int round)
    {
        __shared__ Mailbox mailboxes[rounds];
        return mailboxes[round];
    }
    __device__ __forceinline__ static void start()
    {
        if (threadIdx.x == 0) {
            mailbox(0).open();
            mailbox(1).open();
        }
        Mailbox::announce();
    }
    template <int Round, class Value> __device__ __forceinline__ static Value reduce(Value value)
    {
        static_assert(Round < rounds, "there is no mailbox for this round");
        /* While the warps are few, each sends for itself, which saves the block's barrier. */
        constexpr int group = size / 32 <= 32 * Value::batch ? 32 : Threads;
        __shared__ Partials<Value, size / group> partials;
        value = BlockTeam<group>::template reduce<Round>(value);
        if constexpr (Round == 0)
            Mailbox::await_announcements();
        if (threadIdx.x == 0)
            mailbox(Round).expect(size / group * sizeof(Value));
        if (threadIdx.x % group < Count)
            mailbox(Round).send(threadIdx.x % group, &partials[ClusterTeam::member() / group],
                                value);
        mailbox(Round).wait();
        return partials.merged();
    }
};
