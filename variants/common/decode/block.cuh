/* A block's part of decode attention: one span of one sequence, for one unit of heads. */
#pragma once
#include "common/decode/tiles.cuh"
#include "common/memory.cuh"

/* Four neighbouring elements of one head's output, over some tokens and not yet normalised. */
struct Part {
    Weights weights;
    float4 sums;

    __device__ static Part none() { return {{no_score, 0}, {0, 0, 0, 0}}; }

    /* Merges part(0) to part(Count - 1), which are all fetched first. */
    template <int Count, class Fetch> __device__ __forceinline__ static Part of(Fetch part)
    {
        if (Count == 1)
            return part(0);
        Part parts[Count], all = none();
#pragma unroll
        for (int i = 0; i < Count; i++)
            parts[i] = part(i);
#pragma unroll
        for (const Part &each : parts)
            all.weights.top = fmaxf(all.weights.top, each.weights.top);
#pragma unroll
        for (const Part &each : parts) {
            float share = each.weights.share_at(all.weights.top);
            all.weights.total += share * each.weights.total;
            all.sums = {all.sums.x + share * each.sums.x, all.sums.y + share * each.sums.y,
                        all.sums.z + share * each.sums.z, all.sums.w + share * each.sums.w};
        }
        return all;
    }
};

/* The place of a Part in a unit's output. */
template <class Op> struct Item {
    static constexpr unsigned per_row = Op::width / 4, count = Op::rows * per_row;
    unsigned row, quad;

    __device__ static Item at(unsigned index) { return {index / per_row, index % per_row}; }
    __device__ unsigned index() const { return row * per_row + quad; }
};

/* Shares the items among a block, and calls emit(item, find(item)). A thread's items are of one row,
 * whose weights it thus merges once. */
template <class Op, int Threads, class Find, class Emit>
__device__ __forceinline__ void each_item(Find find, Emit emit)
{
    constexpr unsigned per_row = Item<Op>::per_row, fit = Threads / Op::rows;
    constexpr unsigned lanes = fit < per_row ? fit : per_row, each = divide_up(per_row, lanes);
    unsigned row = threadIdx.x / lanes, lane = threadIdx.x % lanes;
    if (lanes * Op::rows < Threads && row >= Op::rows)
        return;
    Part parts[each];
#pragma unroll
    for (unsigned i = 0; i < each; i++)
        parts[i] = find(Item<Op>{row, min(lane + i * lanes, per_row - 1)});
#pragma unroll
    for (unsigned i = 0; i < each; i++)
        if (lane + i * lanes < per_row)
            emit(Item<Op>{row, lane + i * lanes}, parts[i]);
}

template <class Op>
__device__ __forceinline__ void store_result(const Op &op, int b, Unit<Op> unit, Item<Op> item,
                                             Part part)
{
    if (Op::group % Op::rows && item.row >= unit.live_rows)
        return;
    long long head = (long long)b * Op::heads + unit.head + item.row;
    float sums[] = {part.sums.x, part.sums.y, part.sums.z, part.sums.w};
    float normaliser = part.weights.normaliser();
    store_pack(op.output + head * Op::width + 4 * item.quad,
               Pack<4>::of([&](int i) { return sums[i] * normaliser; }));
    if (item.quad == 0)
        op.lse[head] = part.weights.lse();
}

/* At least count / ways, in whole tiles. It spares a division where latency counts. */
__device__ __forceinline__ int share_of(int count, float per_way)
{
    return (int((count - 0.5f) * per_way * 1.000001f) / tile_tokens + 1) * tile_tokens;
}

template <int Width> __device__ __forceinline__ void prefetch_row(const T *row)
{
#pragma unroll
    for (int column = 0; column < Width; column += 128 / sizeof(T))
        prefetch(row + column);
}

/* Starts moving to L2 up to `tokens` that the worker-th of `workers` blocks will probably read first,
 * so that the page table and the cache arrive side by side. It is safe before chain_wait: the table
 * is read around L1, and whatever it holds then only picks addresses to prefetch. */
template <class Op>
__device__ __forceinline__ void warm(const Op &op, Unit<Op> unit, int worker, int workers,
                                     int tokens)
{
    const PageTable &table = op.table;
    float per_worker = quick_reciprocal(workers),
          share = int(table.listed * PAGE_SIZE) * per_worker;
    int b = min(int((worker + 0.5f) * per_worker * table.batch), table.batch - 1);
    if (threadIdx.x < unit.live_rows) {
        prefetch(table.indptr + b);
        if (PAGE_SIZE > 1)
            prefetch(table.last_page_len + b);
        prefetch_row<Op::width>(op.query.row(b, unit.head + threadIdx.x));
        prefetch_row<Op::extra>(op.extra_query.row(b, unit.head + threadIdx.x));
    }
    int slot = int(worker * share) + threadIdx.x;
    if (int(threadIdx.x) >= min(tokens, int(share) + 1) || slot >= table.listed * int(PAGE_SIZE))
        return;
    int page = __ldcg(table.index(slot)), end = __ldcg(table.indptr + table.batch);
    if ((slot / int(PAGE_SIZE) >= end) | (unsigned(page) >= table.pool))
        return;
    prefetch_row<Op::width>(op.keys_of(unit.head).slot(page, slot));
    prefetch_row<Op::extra>(op.extra_keys.slot(page, slot));
    prefetch_row<Op::latent ? 0 : Op::width>(op.values_of(unit.head).slot(page, slot));
}

/* Teams of Slices warps take turns at the tiles, and each has Depth tiles in shared memory. */
template <class Op, int Teams, int Slices, int Depth> struct Block {
    using Warp = Slice<Op, Slices>;
    static constexpr int threads = 32 * Teams * Slices, step = Teams * tile_tokens;
    static_assert(Op::extra <= Op::width, "a row of the query borrows the place of its sums");

    /* In dynamic shared memory. */
    struct Shared {
        typename Warp::Tile tiles[Teams * Slices][Depth];
        struct alignas(16) {
            float sums[Op::width];
            Weights weights;
            float padding[6];
        } rows[Teams][Op::rows];
    };
    __device__ static Shared &shared()
    {
        extern __shared__ float4 dynamic_shared[];
        return *(Shared *)dynamic_shared;
    }
    __device__ static int team() { return Teams == 1 ? 0 : threadIdx.x / 32 / Slices; }
    __device__ static float *own_sums(const Warp &warp, int row)
    {
        return shared().rows[team()][row].sums + warp.slice * Warp::width;
    }

    /* Adds up the slices' parts of the scores. Turns alternate, so that one barrier is enough. */
    __device__ __forceinline__ static void exchange(const Warp &warp, typename Warp::Scores &scores,
                                                    int turn)
    {
        if constexpr (Slices > 1) {
            __shared__ float4 parts[2][Teams][Warp::halves][Slices][32];
#pragma unroll
            for (int half = 0; half < Warp::halves; half++)
                parts[turn][team()][half][warp.slice][warp.lane] =
                    same_bits<float4>(scores.at[half]);
            __syncthreads();
            scores = {};
#pragma unroll
            for (int i = 0; i < Warp::halves * Slices; i++) {
                float4 part = parts[turn][team()][i / Slices][i % Slices][warp.lane];
                float *sum = scores.at[i / Slices];
                sum[0] += part.x, sum[1] += part.y, sum[2] += part.z, sum[3] += part.w;
            }
        }
    }

    __device__ __forceinline__ static void stream(Warp &warp, int b, Span span)
    {
        constexpr int lap = Depth * step;
        int own = team() * tile_tokens, first = span.first + own;
        auto &tiles = shared().tiles[threadIdx.x / 32];
        auto query_row = [&](int row) { return (T *)own_sums(warp, row); };
        typename Warp::Pages pages[Depth];
#pragma unroll
        for (int i = 0; i < Depth; i++)
            pages[i] = warp.look_up(first + i * step, span.end);
        warp.request_query(b, query_row);
        __syncwarp(); /* or the compiler puts later tiles' indices behind the first tile */
#pragma unroll
        for (int i = 0; i < Depth; i++)
            warp.request(tiles[i], pages[i], first + i * step, first + i * step + lap, span.end);
        copies_wait<Depth - 1>();
        __syncwarp();
        warp.load_query(query_row);
        /* Teams that exchange scores all take the same number of turns. */
        for (unsigned turn = 0; first - (Slices > 1 ? own : 0) < span.end; first += step, turn++) {
            auto &tile = tiles[turn % Depth];
            typename Warp::Pages next = warp.next_pages(tile);
            typename Warp::Fragments fragments = warp.load(tile);
            typename Warp::Scores scores = warp.multiply(fragments);
            __syncwarp();
            warp.request(tile, next, first + lap, first + 2 * lap, span.end);
            exchange(warp, scores, turn % 2);
            if (Slices == 1 || Teams == 1 || first < span.end)
                warp.accumulate(fragments, scores, span.end - first);
            copies_wait<Depth - 1>();
            __syncwarp();
        }
        __syncwarp();
    }

    __device__ __forceinline__ static void publish(const Warp &warp)
    {
#pragma unroll
        for (int half = 0; half < Warp::halves; half++) {
            int row = warp.lane / 4 + 8 * half;
            Weights weights = {warp.weights[half].top, lanes_sum<4>(warp.weights[half].total)};
            if (row >= Op::rows)
                continue;
            if (warp.slice == 0 && warp.lane % 4 == 0)
                shared().rows[team()][row].weights = weights;
#pragma unroll
            for (int i = 0; i < Warp::width / 8; i++)
                ((float2 *)own_sums(warp, row))[4 * i + warp.lane % 4] = {
                    warp.sums[i][2 * half], warp.sums[i][2 * half + 1]};
        }
    }

    /* Calls emit(item, part) for each item. A barrier must come between two calls. */
    template <class Emit>
    __device__ __forceinline__ static void attend(const Op &op, int b, Unit<Op> unit, Span span,
                                                  Emit emit)
    {
        Warp warp{op, unit};
        if (span.first < span.end)
            stream(warp, b, span);
        publish(warp);
        __syncthreads();
        auto merged = [&](Item<Op> item) {
            return Part::of<Teams>([&](int team) {
                const auto &row = shared().rows[team][item.row];
                return Part{row.weights, ((const float4 *)row.sums)[item.quad]};
            });
        };
        each_item<Op, threads>(merged, emit);
    }
};

/* A block for each sequence and unit of heads. */
template <class Block, class Op> __device__ __forceinline__ void attend_whole(const Op &op)
{
    constexpr int units = Unit<Op>::count;
    int b = blockIdx.x / units;
    Unit<Op> unit(blockIdx.x % units);
    warm(op, unit, b, op.table.batch, Block::threads);
    chain_wait();
    chain_signal();
    Block::attend(op, b, unit, op.table.sequence(b),
                  [&](Item<Op> item, Part part) { store_result(op, b, unit, item, part); });
}
