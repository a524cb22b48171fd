/* Merges a crew that is one cluster, through distributed shared memory. For sm_90 and up. */
#pragma once
#include "common/cluster.cuh"
#include "strips.cuh"

/* In dynamic shared memory, after the ring. Block r of the cluster gets the r-th run of strips. */
struct Inbox {
    static constexpr int slots = divide_up(strip_count, CLUSTER), warps = block_threads / 32;
    Strip strips[slots][CLUSTER];
    UnitWeights weights[CLUSTER];
    Mailbox mailbox;

    __device__ static Inbox &own() { return *(Inbox *)(Ring::stages() + DEPTH); }
    __device__ static unsigned rank() { return blockIdx.x % CLUSTER; }

    /* The summers call it, and a barrier of the block must follow. */
    __device__ __forceinline__ void send(const Summer &summer)
    {
        Mailbox::await_announcements();
#pragma unroll
        for (int half = 0; half < halves; half++)
            if (int to = warp_in_team() * 4 + lane() % 4; to < CLUSTER)
                mailbox.send(to, &weights[rank()][row_in(half)], summer.weights[half]);
        /* So many strips in a row go to the same block. */
        constexpr int run =
            slots % Summer::strips ? (Summer::strips % slots ? 1 : slots) : Summer::strips;
#pragma unroll
        for (int start = 0; start < Summer::strips && lane() < strip_places; start += run) {
            unsigned to = (summer.first_strip() + start) / slots;
            float4 *first = &strips[summer.first_strip() + start - to * slots][rank()][lane()];
            if (to == rank()) {
#pragma unroll
                for (int i = 0; i < run; i++)
                    first[i * CLUSTER * strip_places] = summer.strip(start + i);
            } else {
#pragma unroll
                for (int i = 0; i < run; i++)
                    mailbox.send(to, first + i * CLUSTER * strip_places, summer.strip(start + i));
            }
        }
    }

    /* Every thread of the cluster calls it. The first `members` blocks have sent. A warp's strips are
     * all of the same heads. */
    __device__ __forceinline__ void merge(const Op &op, int b, Unit unit, int members)
    {
        int first = __shfl_sync(~0u, threadIdx.x / 32, 0),
            own_slots = strip_count % CLUSTER
                            ? max(min(strip_count - int(rank()) * slots, slots), 0)
                            : slots;
        if (threadIdx.x == 0)
            mailbox.expect((members - (rank() < members)) * own_slots * sizeof(Strip) +
                           members * sizeof(UnitWeights));
        if (first >= own_slots && first)
            return;
        mailbox.wait();
        Weights parts[CLUSTER], all = {no_score, 0};
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            parts[i] = weights[min(i, members - 1)][row_in(rank() * slots + first)];
            all.top = fmaxf(all.top, parts[i].top);
        }
        float shares[CLUSTER];
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            shares[i] = i < members ? parts[i].share_at(all.top) : 0;
            all.total += shares[i] * parts[i].total;
        }
        float4 sums[divide_up(slots, warps)] = {};
#pragma unroll
        for (int i = 0; i < divide_up(slots, warps) * CLUSTER; i++) {
            int slot = min(first + i / CLUSTER * warps, slots - 1), from = i % CLUSTER;
            if (from < members)
                add_share(sums[i / CLUSTER], shares[from],
                          strips[slot][from][lane() % strip_places]);
        }
        Outlet outlet(op, b, unit, rank() * slots + first, all);
#pragma unroll
        for (int i = 0; i < divide_up(slots, warps); i++)
            outlet.store(i * warps, sums[i], first + i * warps < own_slots);
    }
};
