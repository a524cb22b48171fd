/* ako
params: {WARPS: [2, 4, 8], DEPTH: [1, 2, 4], WARM: [0, 2], LANES: [1, 4, 16]}
where:
  - batch <= 1 << 20 && (num_kv_indices * page_size > 1024 || sm < 90)
  - (WARPS > 2 || head_dim > 128) && (DEPTH < 4 || head_dim <= 64)
  - "LANES == (batch * kv_heads <= 4 ? 16 : batch * kv_heads <= 16 ? 4 : 1)"
  - head_dim <= 256 && head_dim % 16 == 0
  - (q.align | k_cache.align | v_cache.align | output.align) % 16 == 0
scratch:
  pieces: 8 * (q_heads * (head_dim + 2) + 2) * max(sm_count / kv_heads, 1)
chains: true
launches:
  - kernel: attend
    grid: max(sm_count / kv_heads, 1) *
      kv_heads * ceil_div(q_heads / kv_heads, 16 / ceil_div(head_dim, 128))
    block: 32 * WARPS
    shared: WARPS * (DEPTH * (4096 * ceil_div(head_dim, 64) + 64) + 128 +
      min(q_heads / kv_heads, 16 / ceil_div(head_dim, 128)) * 6 * (head_dim + 8))
    args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
           2 * q.stride0, 2 * q.stride1, 2 * k_cache.stride0, 2 * k_cache.stride1, k_cache.stride2,
           2 * v_cache.stride0, 2 * v_cache.stride1, v_cache.stride2,
           batch, num_kv_indices, num_pages, sm_scale, num_kv_indices / batch, pieces]
  - kernel: merge
    grid: [batch, ceil_div(q_heads * head_dim / 4 * LANES, 256)]
    block: 256
    args: [kv_indptr, output, lse, pieces, max(sm_count / kv_heads, 1)]
*/
/* A block on each multiprocessor takes an even share of all the tokens, and a dependent launch merges
 * the sequences that were cut: for large batches, and for any lengths. */
#include "block.cuh"
#include "ranges.cuh"

/* What the blocks of one rank leave in one of their two places, for all heads. */
struct Piece {
    float4 sums[Op::heads][quads];
    float2 weights[Op::heads];

    __device__ __forceinline__ void store(Unit unit, Item item, Part part)
    {
        if (!unit.has_row(item.row))
            return;
        sums[unit.head + item.row][item.quad] = part.sums;
        if (item.quad == 0)
            weights[unit.head + item.row] = same_bits<float2>(part.weights);
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS)
    attend(PARAMETERS, int mean_pages, Piece *pieces)
{
    Op op = OPERANDS;
    unsigned rank = blockIdx.x / Unit::count;
    Block<Range> block{op, {rank, gridDim.x / Unit::count}, Unit(blockIdx.x % Unit::count)};
    Range &range = block.schedule;
    block.start(mean_pages);
    /* Each sequence is looked up while the one before is read, and read while that is merged. */
    for (bool more = range.has_work(op.table); more;) {
        Ranks ranks = range.line.ranks(range.b, range.entry);
        range.advance(op.table);
        more = range.has_work(op.table);
        Walk next = block.own_walk(range);
        auto pages = block.stream.look_up<false>(next.first);
        block.stream.finish(block.walk);
        if (more)
            block.stream.start(next, block.stream.locate(pages.at[0], next.first, next.end), pages);
        block.merge([&](Item item, Part part) {
            if (ranks.is_split())
                pieces[ranks.place(rank)].store(block.unit, item, part);
            else
                block.store(item, part);
        });
        block.walk = next;
        __syncthreads();
    }
}

/* Merges the pieces of ranks `from`, from + LANES, and so on. */
__device__ __forceinline__ Part merged(const Piece *pieces, Ranks ranks, int from, Item item)
{
    Part all = Part::none();
#pragma unroll 1
    do {
        const Piece *own[4];
        Part parts[4];
#pragma unroll
        for (int i = 0; i < 4; i++)
            own[i] = pieces + ranks.place(min(from + i * LANES, ranks.last));
        chain_wait();
#pragma unroll
        for (int i = 0; i < 4; i++)
            parts[i] = {same_bits<Weights>(__ldcg(&own[i]->weights[item.row])),
                        __ldcg(&own[i]->sums[item.row][item.quad])};
        __syncwarp(); /* or the compiler makes the loads take turns */
        all = Part::of<5>([&](int i) {
            return i == 4 ? all : from + i * LANES <= ranks.last ? parts[i] : Part::none();
        });
    } while (__any_sync(~0u, (from += 4 * LANES) <= ranks.last));
    return all;
}

/* LANES threads merge each item. `attend` signals after its own wait, so the table is final. */
extern "C" __global__ void __launch_bounds__(256)
    merge(const int *indptr, T *output, float *lse, const Piece *pieces, int rank_count)
{
    constexpr unsigned per_warp = 32 / LANES, count = Op::heads * quads;
    int b = blockIdx.x, batch = gridDim.x, lane = threadIdx.x % 32;
    unsigned index = (blockIdx.y * 8 + threadIdx.x / 32) * per_warp + lane % per_warp;
    Item item = Item::at(min(index, count - 1));
    chain_signal();
    Ranks ranks = Line::of(batch, indptr[batch], rank_count).ranks(b, {indptr[b], indptr[b + 1]});
    ranks = {__shfl_sync(~0u, ranks.first, 0), __shfl_sync(~0u, ranks.last, 0)};
    if (!ranks.is_split())
        return chain_wait();
    Part part = merged(pieces, ranks, ranks.first + lane / per_warp, item).across(per_warp);
    Op op = {};
    op.output = output, op.lse = lse;
    if (lane < per_warp && index < count)
        part.store(op, (long long)b * Op::heads + item.row, item.quad);
}
