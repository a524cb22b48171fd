/* A * B' on sm_90 for many rows, at the speed of the tensor cores.
 *
 * Blocks stay, and take tiles of ROWS x COLUMNS in turn. Two warps feed a ring of STAGES through the
 * copy engine, one with A and one with B, which need not wait for the kernel before. A warpgroup for
 * each 64 rows multiplies. The BLOCKS blocks of a cluster lie along A's rows and share their B. */
#pragma once
#include "common/hopper.cuh"
#include "gemm/product.cuh"

constexpr int step_size = 64, steps = divide_up(K, step_size), tile_pairs = COLUMNS / 2;
constexpr int consumers = ROWS / 64, threads = 128 * (consumers + 1);
constexpr int band_rows = 2048, stages = 230400 / ((ROWS + COLUMNS) * 128);

struct Shared {
    struct alignas(1024) {
        T a[ROWS][step_size], b[2][tile_pairs][step_size];
    } ring[stages];
    Barrier full[stages], empty[stages];
};

/* Calls visit(first row, first pair) for this block's tiles. They go down a band of rows before they
 * go across, so that the blocks running at one time share their operands in L2. */
template <class Ending, class Visit>
__device__ __forceinline__ void each_tile(int rows, Visit visit)
{
    constexpr unsigned across = divide_up(pair_count<Ending>, tile_pairs),
                       band = band_rows / (ROWS * BLOCKS);
    unsigned down = (rows + ROWS * BLOCKS - 1) / (ROWS * BLOCKS);
    for (unsigned tile = blockIdx.x / BLOCKS; tile < down * across; tile += gridDim.x / BLOCKS) {
        unsigned top = tile / (band * across) * band, within = tile % (band * across);
        unsigned height = min(band, down - top);
        visit(((top + within % height) * BLOCKS + blockIdx.x % BLOCKS) * ROWS,
              within / height * tile_pairs);
    }
}

/* The copy engine is slow outside a tensor, so a last tile moves up, and repeats some rows unstored.
 * With fewer rows than a tile's, A's box is just those, and the rest of the tile is never stored. */
__device__ __forceinline__ int top_of(int first_row, int rows)
{
    return max(min(first_row, rows - ROWS), 0);
}

/* Calls load(stage, its barrier, first row, first pair, place along K) as each stage comes free. */
template <class Ending, class Load>
__device__ __forceinline__ void produce(Shared &shared, int rows, unsigned bytes, Load load)
{
    RingPlace<stages> place;
    each_tile<Ending>(rows, [&](int row, int pair) {
#pragma unroll 1
        for (int step = 0; step < steps; step++, place.advance()) {
            shared.empty[place.stage].wait(place.parity ^ 1);
            shared.full[place.stage].arrive_expecting(bytes);
            load(shared.ring[place.stage], shared.full[place.stage], row, pair, step * step_size);
        }
    });
}

template <int BoxRows, class Ending>
__device__ __forceinline__ void feed(Shared &shared, const TensorMap &a, const TensorMap &b,
                                     int rows)
{
    unsigned warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    if (warp == 0 && is_elected_lane()) {
        produce<Ending>(
            shared, rows, COLUMNS * 128, [&](auto &stage, Barrier &full, int, int pair, int at) {
#pragma unroll
                for (int box = 0; box < tile_pairs; box += BoxRows) {
                    int side = blockIdx.x % BLOCKS, column = column_of<Ending>(pair + box);
                    if (BLOCKS == 2) {
                        multicast_box(stage.b[side][box], b, full, 3, at,
                                      column + side * Ending::span);
                    } else {
                        load_box(stage.b[0][box], b, full, at, column);
                        load_box(stage.b[1][box], b, full, at, column + Ending::span);
                    }
                }
            });
    } else if (warp == 1 && is_elected_lane()) {
        chain_wait();
        produce<Ending>(shared, rows, min(ROWS, rows) * 128,
                        [&](auto &stage, Barrier &full, int row, int, int at) {
                            load_box(stage.a, a, full, at, top_of(row, rows));
                        });
    }
    __syncwarp();
}

__device__ __forceinline__ void release(Barrier &empty)
{
    if (BLOCKS == 1 && threadIdx.x % 32 == 0)
        empty.arrive();
    else if (BLOCKS > 1 && threadIdx.x % 32 < BLOCKS)
        empty.arrive_in_block(threadIdx.x % 32);
}

__device__ __forceinline__ void multiply(Shared &shared, RingPlace<stages> &place,
                                         float (&sums)[COLUMNS / 2])
{
    unsigned before = 0, consumer = __shfl_sync(~0u, threadIdx.x / 128 - 1, 0);
#pragma unroll 1
    for (int step = 0; step < steps; step++, place.advance()) {
        auto a = tile_descriptor(shared.ring[place.stage].a[64 * consumer]);
        auto b = tile_descriptor(shared.ring[place.stage].b);
        shared.full[place.stage].wait(place.parity);
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < step_size / 16; i++)
            wgmma(sums, a + 2 * i, b + 2 * i, step > 0 || i > 0);
        wgmma_commit();
        wgmma_wait<1>();
        if (step > 0)
            release(shared.empty[before]);
        before = place.stage;
    }
    wgmma_wait<0>();
    wgmma_pin(sums);
    release(shared.empty[before]);
}

/* Four lanes hold a row, two columns in every eight. They trade, so that each holds one run. */
constexpr int run = tile_pairs % 32 == 0 ? 8 : 4, runs = tile_pairs / (4 * run);

__device__ __forceinline__ void trade(unsigned &low, unsigned &high, int distance)
{
    bool is_upper = threadIdx.x & distance;
    unsigned got = __shfl_xor_sync(~0u, is_upper ? low : high, distance);
    low = is_upper ? got : low;
    high = is_upper ? high : got;
}

__device__ __forceinline__ Pack<run> gather_run(const float *sums, float scale)
{
    unsigned words[run / 2];
#pragma unroll
    for (int i = 0; i < run / 2; i++)
        words[i] = Pair<T>::of(sums[4 * i] * scale, sums[4 * i + 1] * scale).bits;
#pragma unroll
    for (int i = 0; i < run / 2; i += 2)
        trade(words[i], words[i + 1], 1);
#pragma unroll
    for (int i = 0; run == 8 && i < 2; i++)
        trade(words[i], words[i + run / 4], 2);
    return same_bits<Pack<run>>(words);
}

template <class Ending>
__device__ __forceinline__ void finish_row(const Ending &ending, const float *sums, float scale,
                                           int row, bool is_stored, int pair)
{
    int t = threadIdx.x % 4;
    pair += run == 8 ? 8 * t : t % 2 * 8 + t / 2 * 4;
    auto column = [&](int i) { return column_of<Ending>(pair + 4 * run * i); };
    decltype(ending.template fetch<run>(0, 0)) fetched[runs];
#pragma unroll
    for (int i = 0; i < runs; i++)
        if (is_stored && column(i) < Ending::columns)
            fetched[i] = ending.template fetch<run>(row, column(i));
#pragma unroll
    for (int i = 0; i < runs; i++) {
        Pack<run> first = gather_run(sums + 2 * run * i, scale),
                  second = gather_run(sums + 2 * run * i + COLUMNS / 4, scale);
        if (is_stored && column(i) < Ending::columns)
            ending.store(row, column(i), first, second, fetched[i]);
    }
}

template <class Ending>
__device__ __forceinline__ void consume(Shared &shared, const Ending &ending, int rows,
                                        const float *scales)
{
    RingPlace<stages> place;
    float sums[COLUMNS / 2];
    chain_wait();
    each_tile<Ending>(rows, [&](int first_row, int pair) {
        int row = top_of(first_row, rows) + (threadIdx.x - 128) / 32 * 16 + threadIdx.x % 32 / 4;
        auto is_own = [&](int i) { return i >= first_row && i < rows; };
        auto scale_of = [&](int i) { return scales && is_own(i) ? scales[i] : 1; };
        float upper_scale = scale_of(row), lower_scale = scale_of(row + 8);
        multiply(shared, place, sums);
        finish_row(ending, sums, upper_scale, row, is_own(row), pair);
        finish_row(ending, sums + 2, lower_scale, row + 8, is_own(row + 8), pair);
    });
}

/* BoxRows is the height of the box of b's map. `scales`, if given, has a factor for each row. */
template <int BoxRows = tile_pairs, class Ending>
__device__ __forceinline__ void tiled_product(const TensorMap &a, const TensorMap &b, int rows,
                                              const Ending &ending, const float *scales = nullptr)
{
    static_assert(pair_count<Ending> == Ending::span || Ending::span % BoxRows == 0,
                  "a box holds firsts or seconds");
    constexpr bool moves_registers = consumers == 2 && COLUMNS > 128;
    Shared &shared = aligned_shared<Shared>();
    if (threadIdx.x == 32) {
        a.prefetch();
        b.prefetch();
    }
    if (threadIdx.x < stages) {
        shared.full[threadIdx.x].open(2);
        shared.empty[threadIdx.x].open(4 * consumers * BLOCKS);
        barriers_publish();
    }
    __syncthreads();
    if (BLOCKS > 1)
        cluster_meet();
    chain_signal();
    if (threadIdx.x < 128) {
        if constexpr (moves_registers)
            registers_shrink<40>();
        feed<BoxRows, Ending>(shared, a, b, rows);
    } else {
        if constexpr (moves_registers)
            registers_grow<232>();
        consume(shared, ending, rows, scales);
    }
    /* A block's barriers must outlive its neighbour's last arrival. */
    if (BLOCKS > 1)
        cluster_meet();
}
