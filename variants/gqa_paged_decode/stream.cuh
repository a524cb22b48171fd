/* A warp's way through its tiles of one sequence. It copies them to shared memory of its own, DEPTH
 * at a time and eight lanes to a cache line, so it waits for no other warp. */
#pragma once
#include "common/memory.cuh"
#include "tiles.cuh"

/* Up to Op::rows query heads of one group, which a warp serves together. */
struct Unit {
    static constexpr unsigned per_group = divide_up(Op::group, Op::rows);
    static constexpr unsigned count = KV_HEADS * per_group;
    unsigned head, rows;

    __device__ explicit Unit(unsigned index)
        : head(index / per_group * Op::group + index % per_group * Op::rows),
          rows(Op::group % Op::rows && index % per_group == per_group - 1 ? Op::group % Op::rows
                                                                          : Op::rows)
    {
    }
    __device__ bool has_row(unsigned row) const { return Op::group % Op::rows == 0 || row < rows; }
};

/* The tiles of sequence b that start at slot `first`, and a step apart from there up to `end`. */
struct Walk {
    int b;
    unsigned first, end;
};

/* Reads the page table. An Early read, before chain_wait, must leave nothing stale in L1. Others go
 * through L1, or thousands of warps would queue for one line of L2. */
template <bool Early> __device__ __forceinline__ int read_entry(const int *address)
{
    return Early ? __ldcg(address) : *address;
}

/* For each of some tiles, the page of token lane % 16. */
template <int Count> struct Pages {
    unsigned at[Count];

    __device__ __forceinline__ bool differ_from(const Pages &other) const
    {
        unsigned bits = 0;
#pragma unroll
        for (int i = 0; i < Count; i++)
            bits |= at[i] ^ other.at[i];
        return bits;
    }
};

struct WarpMemory {
    Sheet keys[DEPTH], values[DEPTH];
    /* Those of the next tile for each place come with its keys: loads return in order, so an index
     * that was asked for later would wait for every tile in flight. */
    int next_pages[DEPTH][tile_tokens];
    QueryRow query[Op::rows];
    SumsRow results[Op::rows];
};

/* If `wanted`, starts copying one index, or else 16 bytes, which are zeros unless `present`. With a
 * branch in its place, the compiler lets the copy wait for unrelated loads. */
template <class E>
__device__ __forceinline__ void copy_if(bool wanted, E *to, const E *from, bool present = true)
{
    constexpr int bytes = sizeof(E) == 2 ? 16 : 4;
#ifdef AKO_CPU
    if (wanted)
        __pipeline_memcpy_async(to, present ? from : nullptr, bytes, present ? 0 : bytes);
#else
#define COPY_INSTRUCTION(level)                                                                    \
    asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %4, 0;\n"                               \
                 "@wanted cp.async." level " [%0], [%1], %2, %3; }" ::"r"(shared_offset(to)),      \
                 "l"(from), "n"(bytes), "r"(present ? bytes : 0), "r"(int(wanted))                 \
                 : "memory")
    if constexpr (bytes == 16)
        COPY_INSTRUCTION("cg.shared.global.L2::128B");
    else
        COPY_INSTRUCTION("ca.shared.global");
#undef COPY_INSTRUCTION
#endif
}

/* Where a lane's part of a tile comes from: 16 bytes in each cache line of four tokens. */
struct Sources {
    const T *keys[4], *values[4];
    bool present[4];
};

template <unsigned Step> struct Stream {
    const Op &op;
    Unit unit;
    WarpMemory &memory;
    unsigned lane = threadIdx.x % 32, column = lane % 8 * 8;
    View keys = op.keys_of(unit.head).moved(column), values = op.values_of(unit.head).moved(column);

    /* Calls copy(i) for where this lane's 16 bytes lie in each cache line of a row, from `column`. */
    template <class Copy> __device__ __forceinline__ void along_row(Copy copy) const
    {
#pragma unroll
        for (int line = 0; line < Op::width; line += 64)
            if (line + 64 <= Op::width || line + column < Op::width)
                copy(line);
    }

    __device__ __forceinline__ void request_query(Walk walk) const
    {
#pragma unroll
        for (unsigned first = 0; first < Op::rows; first += 4) {
            unsigned row = first + lane / 8;
            along_row([&](int i) {
                copy_if(walk.first < walk.end && row < unit.rows,
                        (memory.query + row)->elements + column + i,
                        op.query.row(walk.b, unit.head + row) + column + i);
            });
        }
    }

    /* Any slot is safe, and pages past a walk's end mean nothing. */
    template <bool Early, int Count = DEPTH>
    __device__ __forceinline__ Pages<Count> look_up(unsigned first) const
    {
        Pages<Count> pages;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            unsigned place = (first + i * Step + lane % tile_tokens) / unsigned(PAGE_SIZE);
            pages.at[i] = place < op.table.listed ? read_entry<Early>(op.table.indices + place) : 0;
        }
        return pages;
    }

    __device__ __forceinline__ Sources locate(unsigned pages, unsigned first, unsigned end) const
    {
        Sources from;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            unsigned token = 4 * i + lane / 8, slot = first + token;
            unsigned page = PAGE_SIZE % 16 ? __shfl_sync(~0u, pages, token) : pages;
            from.keys[i] = keys.slot(page, slot);
            from.values[i] = values.slot(page, slot);
            from.present[i] = slot < end && page < op.table.pool;
        }
        return from;
    }

    __device__ __forceinline__ void request(bool wanted, Sheet &sheet, const T *const (&rows)[4],
                                            const bool (&present)[4]) const
    {
        unsigned offset = Sheet::offset(lane / 8, lane % 8);
#pragma unroll
        for (int i = 0; i < 4; i++)
            along_row([&](int j) {
                copy_if(wanted, (T *)(sheet.bytes[j / 64] + (offset ^ i % 2 * 64) + i * 4 * 128),
                        rows[i] + j, present[i]);
            });
    }

    /* For the tile at slot `first`. */
    __device__ __forceinline__ void request_keys(unsigned place, const Sources &from,
                                                 unsigned first, Walk walk) const
    {
        request(first < walk.end, memory.keys[place], from.keys, from.present);
        unsigned next = first + DEPTH * Step + (PAGE_SIZE % 16 ? lane : 0);
        copy_if(lane < tile_tokens && first < walk.end && next < walk.end,
                memory.next_pages[place] + lane % tile_tokens, op.table.index(next));
    }

    /* Keys and values are groups of their own, so that scores are found while values arrive. */
    __device__ __forceinline__ void start(Walk walk, Sources from, Pages<DEPTH> pages) const
    {
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            unsigned first = walk.first + i * Step;
            if (i > 0)
                from = locate(pages.at[i], first, walk.end);
            request_keys(i, from, first, walk);
            if (i == 0)
                request_query(walk);
            copies_commit();
            request(first < walk.end, memory.values[i], from.values, from.present);
            copies_commit();
        }
    }

    __device__ __forceinline__ void warm_tile(const Sources &from) const
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            along_row([&](int j) {
                if (from.present[i] && column == 0) {
                    prefetch(from.keys[i] + j);
                    prefetch(from.values[i] + j);
                }
            });
    }

    __device__ __forceinline__ void warm_query(int b) const
    {
        if (lane < 2 * unit.rows)
            prefetch(op.query.row(b, unit.head + lane / 2) + lane % 2 * (Op::width - 1));
    }

    /* Starts moving the query and WARM tiles to L2. */
    __device__ __forceinline__ void warm(Walk walk, const Sources &first_tile) const
    {
        auto pages = look_up<true, WARM + !WARM>(walk.first);
        warm_tile(first_tile);
        warm_query(walk.b);
#pragma unroll
        for (int i = 1; i < WARM; i++)
            warm_tile(locate(pages.at[i], walk.first + i * Step, walk.end));
    }

    __device__ __forceinline__ static void await_oldest()
    {
        copies_wait<2 * DEPTH - 1>();
        __syncwarp();
    }

    /* Follows start(), and leaves memory.results. Each sheet is filled again once it is in registers. */
    __device__ __forceinline__ void finish(Walk walk) const
    {
        Accumulator accumulator;
#pragma unroll 1
        for (unsigned first = walk.first, turn = 0; first < walk.end; first += Step, turn++) {
            unsigned place = turn % DEPTH, next = first + DEPTH * Step;
            await_oldest();
            if (turn == 0)
                accumulator.load_query(memory.query, unit.rows);
            unsigned pages = memory.next_pages[place][lane % tile_tokens];
            auto scores = accumulator.score(memory.keys[place]);
            __syncwarp();
            if (next < walk.end)
                request_keys(place, locate(pages, next, walk.end), next, walk);
            copies_commit();
            auto weights = accumulator.weigh(scores, op.scale, walk.end - first);
            await_oldest();
            auto values = accumulator.load_values(memory.values[place]);
            __syncwarp();
            if (next < walk.end) {
                Sources from = locate(pages, next, walk.end);
                request(true, memory.values[place], from.values, from.present);
            }
            copies_commit();
            accumulator.add(weights, values);
        }
        accumulator.store(memory.results);
    }
};
