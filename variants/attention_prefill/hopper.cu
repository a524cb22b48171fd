/* ako
params: {GROUPS: [1, 2, 3], KEYS: [64, 128], TURNS: [0, 1], PERSISTENT: [0, 1]}
where:
  - sm == 90 && head_dim % 64 == 0 && head_dim <= 256 && o.align >= 8
  - (tokens + sequences * 192) / 64 * q_heads < 1 << 30
  - "head_dim / 2 + KEYS * 3 / 4 <= (GROUPS == 3 ? 128 : 200)"
  - (64 * GROUPS + 4 * KEYS) * head_dim * 2 + 2048 <= 227 * 1024
  - (GROUPS == 2 || TURNS == (GROUPS == 3)) && (KEYS == 128 || head_dim > 128 || tokens <= 512 * sequences)
tensor_maps:
  q_tiles: {of: q, box: [64 * GROUPS, 1, 64], swizzle: 128}
  k_tiles: {of: k, box: [KEYS, 1, 64], swizzle: 128}
  v_tiles: {of: v, box: [KEYS, 1, 64], swizzle: 128}
grid: "min((tokens + sequences * (64 * GROUPS - 1)) / (64 * GROUPS) * q_heads, PERSISTENT ? sm_count : 1 << 30)"
block: 128 * GROUPS + 128
shared: (64 * GROUPS + 4 * KEYS) * head_dim * 2 + 2048
chains: true
args: [q_tiles, k_tiles, v_tiles, starts, o, o.stride0, o.stride1, tokens, sequences,
       (tokens + sequences * (64 * GROUPS - 1)) / (64 * GROUPS) * q_heads, sm_scale]
*/
/* Flash attention on wgmma. One thread feeds the copy engine, and GROUPS warpgroups take 64 queries
 * each. A group's softmax runs during its product with the previous values, and with TURNS also
 * during the other groups' products. */
#include "common/chain.cuh"
#include "common/hopper.cuh"
#include "online.cuh"
#include "sequences.cuh"

constexpr int rows = 64 * GROUPS, panels = HEAD_DIM / 64, warps = 4 * GROUPS, stages = 2;

/* Rows tokens of one head, in panels of 64 columns, and the barriers that guard them. */
template <int Rows, int Stages> struct Buffers {
    T (*tiles)[panels][Rows][64];
    Barrier *full, *empty;
    RingPlace<Stages> place;

    __device__ void open()
    {
        for (int stage = 0; stage < Stages; stage++)
            full[stage].open(1), empty[stage].open(warps);
    }
    __device__ __forceinline__ void fill(const TensorMap &map, int head, int token)
    {
        empty[place.stage].wait(place.parity ^ 1);
        full[place.stage].arrive_expecting(sizeof *tiles);
#pragma unroll
        for (int panel = 0; panel < panels; panel++)
            load_box(tiles[place.stage][panel], map, full[place.stage], 64 * panel, head, token);
        place.advance();
    }
    __device__ __forceinline__ void wait()
    {
        full[place.stage].wait(place.parity);
    }
    __device__ __forceinline__ unsigned long long descriptor(unsigned panel_bytes = 16) const
    {
        return tile_descriptor(tiles[place.stage], panel_bytes);
    }
    __device__ __forceinline__ void release()
    {
        if (threadIdx.x % 32 == 0)
            empty[place.stage].arrive();
        place.advance();
    }
};

struct Memory {
    T queries[1][panels][rows][64], keys[stages][panels][KEYS][64],
        values[stages][panels][KEYS][64];
    Barrier full[3][stages], empty[3][stages];
};

struct Pipes {
    Buffers<rows, 1> queries;
    Buffers<KEYS, stages> keys, values;
};

struct Work {
    const int *starts;
    int tokens, sequences;
    unsigned items;

    /* Items get shorter, so a block takes them from alternate ends of each round. */
    template <class F> __device__ __forceinline__ void each_tile(F visit) const
    {
        for (unsigned first = 0, own = blockIdx.x; first + own < items;
             first += gridDim.x, own = gridDim.x - 1 - own) {
            Tile<rows> tile(starts, tokens, sequences, first + own);
            if (!tile.is_empty())
                visit(tile);
        }
    }
};

/* One warpgroup's queries in one tile. */
struct Group {
    Pipes &pipes;
    int index, position; /* of the group in the block, and of this warp's first query */
    float scale;
    Online softmax;
    float sums[HEAD_DIM / 2], scores[KEYS / 2];
    unsigned weights[KEYS / 16][4];

    __device__ __forceinline__ void take_turn() const
    {
        if (TURNS)
            named_sync(1 + index, 256);
    }
    __device__ __forceinline__ void pass_turn() const
    {
        if (TURNS)
            named_arrive(index == GROUPS - 1 ? 1 : 2 + index, 256);
    }

    __device__ __forceinline__ void start_scores()
    {
        unsigned long long left = pipes.queries.descriptor() + index * 64 * 8;
        unsigned long long right = pipes.keys.descriptor();
        pipes.keys.wait();
        take_turn();
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < HEAD_DIM / 16; i++)
            wgmma(scores, left + i / 4 * rows * 8 + i % 4 * 2, right + i / 4 * KEYS * 8 + i % 4 * 2,
                  i > 0);
        wgmma_commit();
    }

    __device__ __forceinline__ void start_values()
    {
        unsigned long long right = pipes.values.descriptor(KEYS * 128);
        wgmma_pin(sums);
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < KEYS / 16; i++)
            wgmma<true>(sums, weights[i], right + i * 16 * 8);
        wgmma_commit();
    }

    __device__ __forceinline__ void finish_values()
    {
        wgmma_wait<0>();
        wgmma_pin(sums);
        pipes.values.release();
    }

    template <bool First, bool Masks> __device__ __forceinline__ void step(int key)
    {
        start_scores();
        if (!First) {
            softmax.fade_sums(sums);
            pipes.values.wait();
            start_values();
        }
        pass_turn();
        wgmma_wait<!First>();
        wgmma_pin(scores);
        pipes.keys.release();
        if (Masks)
            mask_future(scores, position - key);
        softmax.weigh(scores, scale);
        wgmma_pin(scores);
        if (!First) {
            /* This wait is over already, but its branch keeps ptxas from moving the next one up
             * before the softmax. With turns, the other groups fill that gap. */
            if (!TURNS)
                pipes.values.wait();
            finish_values();
        }
        round_weights(scores, weights);
    }

    /* A weight of zero would not hide a NaN in the next sequence's values. */
    __device__ __forceinline__ void clear_values_from(int row) const
    {
        auto &tile = pipes.values.tiles[pipes.values.place.stage];
#pragma unroll 1
        for (row += threadIdx.x % 128 / 8; row < KEYS; row += 16)
            for (int panel = 0; panel < panels; panel++)
                *(uint4 *)&tile[panel][row][threadIdx.x % 8 * 8] = {};
        shared_publish();
        named_sync(4 + index, 128);
    }

    __device__ __forceinline__ void run(const Tile<rows> &tile)
    {
        int key = KEYS, end = tile.keys();
        pipes.queries.wait();
        step<true, true>(0);
#pragma unroll 1
        for (; key + KEYS <= tile.position; key += KEYS)
            step<false, false>(key);
#pragma unroll 1
        for (; key < end; key += KEYS)
            step<false, true>(key);
        pipes.queries.release();
        softmax.fade_sums(sums);
        pipes.values.wait();
        if (key > tile.length)
            clear_values_from(tile.length - (key - KEYS));
        start_values();
        finish_values();
    }
};

extern "C" __global__ void __launch_bounds__(128 * GROUPS + 128, 1)
    kernel(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, const int *starts, T *o, long long o_token,
           long long o_head, int tokens, int sequences, unsigned items, float scale)
{
    Memory &memory = aligned_shared<Memory>();
    Pipes pipes = {{memory.queries, memory.full[0], memory.empty[0]},
                   {memory.keys, memory.full[1], memory.empty[1]},
                   {memory.values, memory.full[2], memory.empty[2]}};
    Work work = {starts, tokens, sequences, items};
    if (threadIdx.x == 0) {
        q.prefetch(), k.prefetch(), v.prefetch();
        pipes.queries.open(), pipes.keys.open(), pipes.values.open();
        barriers_publish();
    }
    __syncthreads();
    chain_signal();
    chain_wait();
    int group = __shfl_sync(~0u, threadIdx.x / 128, 0) - 1;
    if (group < 0) {
        if (GROUPS > 1)
            registers_shrink<GROUPS == 2 ? 40 : 32>();
        if (threadIdx.x == 0)
            work.each_tile([&](const Tile<rows> &tile) {
                int head = tile.head / group_size, end = tile.start + tile.keys();
                pipes.keys.fill(k, head, tile.start);
                pipes.queries.fill(q, tile.head, tile.start + tile.position);
                for (int token = tile.start; token < end; token += KEYS) {
                    if (token + KEYS < end)
                        pipes.keys.fill(k, head, token + KEYS);
                    pipes.values.fill(v, head, token);
                }
            });
    } else {
        if (GROUPS > 1)
            registers_grow<GROUPS == 2 ? 232 : 160>();
        if (TURNS && group == GROUPS - 1)
            named_arrive(1, 256);
        work.each_tile([&](const Tile<rows> &tile) {
            int position = tile.position + 64 * group + threadIdx.x / 32 % 4 * 16;
            Group own = {pipes, group, position, scale * 1.4426950408889634f};
            own.run(tile);
            own.softmax.store(own.sums, o + (tile.start + position) * o_token + tile.head * o_head,
                              o_token, tile.length - position);
        });
    }
}
