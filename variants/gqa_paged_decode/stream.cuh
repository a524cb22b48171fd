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
};

/* The tiles of sequence b that start at slots first, first + step, ... below `end`. */
struct Walk {
    int b;
    unsigned first, step, end;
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

    /* Reads from tile `from` on. Any walk is safe, and pages past its end mean nothing. */
    template <bool Early>
    __device__ __forceinline__ static Pages of(const PageTable &table, Walk walk, int from = 0)
    {
        Pages pages;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            unsigned place =
                (walk.first + (from + i) * walk.step + threadIdx.x % 16) / unsigned(PAGE_SIZE);
            pages.at[i] = place < table.listed ? read_entry<Early>(table.indices + place) : 0;
        }
        return pages;
    }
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
    Tile tiles[DEPTH];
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

struct Stream {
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

    /* Where this lane's part of a tile comes from. */
    struct Sources {
        const T *keys[4], *values[4];
        bool present[4];
    };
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

    /* Starts copying the tile at slot `first`, and the pages of the next to take its place. */
    __device__ __forceinline__ void request(Tile &tile, const Sources &from, unsigned first,
                                            Walk walk) const
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Token *token = tile + lane / 8 + 4 * i;
            along_row([&](int j) {
                copy_if(first < walk.end, token->key + column + j, from.keys[i] + j,
                        from.present[i]);
                copy_if(first < walk.end, token->value + column + j, from.values[i] + j,
                        from.present[i]);
            });
        }
        unsigned next = first + DEPTH * walk.step + (PAGE_SIZE % 16 ? lane : 0);
        copy_if(lane < tile_tokens && first < walk.end && next < walk.end,
                &tile[lane % tile_tokens].next_page, op.table.index(next));
    }

    /* `from` locates the first tile. */
    __device__ __forceinline__ void start(Walk walk, const Sources &from, Pages<DEPTH> pages) const
    {
        request(memory.tiles[0], from, walk.first, walk);
        request_query(walk);
        copies_commit();
#pragma unroll
        for (int i = 1; i < DEPTH; i++) {
            unsigned first = walk.first + i * walk.step;
            request(memory.tiles[i], locate(pages.at[i], first, walk.end), first, walk);
            copies_commit();
        }
    }

    /* Starts moving a tile to L2. */
    __device__ __forceinline__ void warm(const Sources &from) const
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

    /* Follows start(), and leaves memory.results. A tile goes to registers whole, so that its place
     * is being filled again while it is summed. */
    __device__ __forceinline__ void finish(Walk walk) const
    {
        Accumulator accumulator;
#pragma unroll 1
        for (unsigned first = walk.first, turn = 0; first < walk.end; first += walk.step, turn++) {
            Tile &tile = memory.tiles[turn % DEPTH];
            copies_wait<DEPTH - 1>();
            __syncwarp();
            if (turn == 0)
                accumulator.load_query(memory.query, unit.rows);
            unsigned pages = tile[lane % 16].next_page;
            auto scores = accumulator.score(tile);
            auto values = accumulator.load_values(tile);
            __syncwarp();
            if (unsigned next = first + DEPTH * walk.step; next < walk.end)
                request(tile, locate(pages, next, walk.end), next, walk);
            copies_commit();
            accumulator.add(scores, values, op.scale, walk.end - first);
        }
        accumulator.store(memory.results);
    }
};
