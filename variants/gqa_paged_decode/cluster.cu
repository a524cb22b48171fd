/* ako
params: {SPLITS: [2, 4, 8, 16], WARPS: [4, 8], DEPTH: [1, 2], WARM: [0, 1, 2]}
where:
  - sm >= 90 && (batch <= 2 || num_kv_indices * page_size <= 16384)
  - batch * kv_heads * SPLITS * WARPS <= 8 * sm_count
  - "SPLITS == 16 ? batch * kv_heads <= 4 : SPLITS == 8 || batch * kv_heads * SPLITS * 3 > sm_count"
  - WARM == 0 || WARM == DEPTH
  - head_dim <= 256 && head_dim % 16 == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
grid: [SPLITS * kv_heads * ceil_div(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)), batch]
cluster: SPLITS
block: 32 * WARPS
shared: WARPS * (DEPTH * (4096 * ceil_div(head_dim, 64) + 64) + 128 +
  min(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)) * 6 * (head_dim + 8)) +
  16 + 8 * SPLITS * min(q_heads / kv_heads, 16) * (2 * ceil_div(head_dim, 4 * SPLITS) + 1)
chains: true
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
       2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
       batch, num_kv_indices, num_pages, sm_scale, num_kv_indices / batch]
*/
/* A cluster splits each sequence and merges in shared memory: for a few sequences. */
#include "block.cuh"
#include "common/cluster.cuh"

/* Each block is sent a share of the columns by all, so that no block's link carries everything. */
struct Inbox {
    static constexpr unsigned share = divide_up(quads, SPLITS);
    float4 sums[SPLITS][Op::rows][share];
    Weights weights[SPLITS][Op::rows];
    Mailbox mailbox;

    __device__ static unsigned quads_of(int rank)
    {
        return quads % SPLITS ? max(min(quads - rank * int(share), int(share)), 0) : share;
    }

    __device__ __forceinline__ void open(int rank)
    {
        unsigned bytes = quads_of(rank) ? quads_of(rank) * sizeof(float4) + sizeof(Weights) : 0;
        if (threadIdx.x == 0) {
            mailbox.open();
            mailbox.expect(SPLITS * Op::rows * bytes);
        }
        Mailbox::announce();
    }

    __device__ __forceinline__ void send(int rank, Item item, Part part)
    {
        mailbox.send(item.quad / share, &sums[rank][item.row][item.quad % share], part.sums);
        if (item.quad % share == 0)
            mailbox.send(item.quad / share, &weights[rank][item.row], part.weights);
    }

    template <class Emit> __device__ __forceinline__ void merge(int rank, Emit emit)
    {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < Op::rows * share; i += 32 * WARPS) {
            unsigned row = i / share, quad = i % share;
            if (quad >= quads_of(rank))
                continue;
            mailbox.wait();
            emit(Item{row, rank * share + quad}, Part::of<SPLITS>([&](int from) {
                     return Part{weights[from][row], sums[from][row][quad]};
                 }));
        }
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS, resident_blocks)
    kernel(PARAMETERS, int mean_pages)
{
    Op op = OPERANDS;
    int rank = blockIdx.x % SPLITS;
    Block<Sequence<SPLITS>> block{op, {int(blockIdx.y), rank}, Unit(blockIdx.x / SPLITS)};
    Inbox &inbox = *(Inbox *)(warp_memories() + WARPS);
    inbox.open(rank);
    if (WARM) /* while the kernel before is running, or else while the first tiles arrive */
        Mailbox::await_announcements();
    block.start(mean_pages);
    if (!WARM)
        Mailbox::await_announcements();
    block.stream.finish(block.walk);
    block.merge([&](Item item, Part part) { inbox.send(rank, item, part); });
    inbox.merge(rank, [&](Item item, Part part) { block.store(item, part); });
}
