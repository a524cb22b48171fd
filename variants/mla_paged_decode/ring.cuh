/* Attention over one piece of a sequence, by three teams of four warps around a ring of stages.
 * Loaders fill a stage with tokens, scorers turn them into weights, and summers add them up.
 * The query of each piece goes through the ring ahead of its tokens. */
#pragma once
#include "common/barrier.cuh"
#include "mla.cuh"

constexpr int team_threads = 128, block_threads = 3 * team_threads;
constexpr int stage_tokens = 32, tile_tokens = 16;
constexpr int key_width = Op::width + Op::extra;
/* The heads are the rows of each product: a lane has row g, and in a second half row g + 8. */
constexpr int halves = Op::rows > 8 ? 2 : 1;

__device__ __forceinline__ unsigned lane()
{
    return threadIdx.x % 32;
}
__device__ __forceinline__ unsigned warp_in_team()
{
    return threadIdx.x / 32 % 4;
}

/* The heads that a block serves, counted through one sequence. */
struct Unit {
    static constexpr int count = divide_up(Op::heads, Op::rows);
    int index;

    __device__ int head(int row) const { return index * Op::rows + row; }
    __device__ int rows() const
    {
        return Op::heads % Op::rows ? min(Op::rows, Op::heads - head(0)) : Op::rows;
    }
};

/* A lane's weights of one head in one tile, for tokens 2t, 2t + 1, 2t + 8 and 2t + 9. */
struct alignas(16) Weighed {
    unsigned pairs[2];
    float total;
    float
        note; /* in the first tile, the share of earlier sums that is kept; in the second, the top */
};

struct alignas(128) Stage {
    T rows[stage_tokens][key_width];
    Weighed weighed[2][halves][32];

    /* The 16 bytes at a place, from 0 to 7, in a line of 64 elements. They are swizzled by the row:
 * padding would push rows off their 128-byte lines, which slows cp.async. */
    __device__ T *at(unsigned row, unsigned line, unsigned place)
    {
        return rows[row] + 64 * line + 8 * (place ^ row % 8);
    }
};

struct Gates {
    Barrier loaded, scored, summed;
};

/* A thread's place in the ring, which is at the start of dynamic shared memory. */
struct Ring {
    unsigned index = 0, parity = 0;

    __device__ static Stage *stages()
    {
        extern __shared__ Stage dynamic_shared[];
        return dynamic_shared;
    }
    __device__ static Gates &gates_of(unsigned index)
    {
        __shared__ Gates gates[DEPTH];
        return gates[index];
    }
#ifdef AKO_CPU
    /* Stands in for a barrier of the scorers. */
    static Barrier &meeting()
    {
        __shared__ Barrier gate;
        return gate;
    }
#endif
    /* A warp opens the gates of stage `index`, if there is one. A barrier of the block must follow. */
    __device__ static void open(unsigned index)
    {
#ifdef AKO_CPU
        if (threadIdx.x == 0)
            meeting().open(4);
#endif
        if (index < DEPTH && lane() == 0) {
            gates_of(index).loaded.open(team_threads);
            gates_of(index).scored.open(4);
            gates_of(index).summed.open(4);
        }
    }
    __device__ Stage &stage() const
    {
        return stages()[index];
    }
    __device__ Gates &gates() const
    {
        return gates_of(index);
    }
    __device__ void advance()
    {
        if (++index == DEPTH)
            index = 0, parity ^= 1;
    }
};

/* Warp w copies rows w, w + 4, ... of each stage. */
struct Loader {
    const Op &op;
    Ring ring;

    /* What is read only Once leaves L2 first. */
    template <bool Once> __device__ __forceinline__ static void copy(T *to, const T *from)
    {
#ifndef AKO_CPU
        if constexpr (Once) {
            unsigned long long policy;
            asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
            asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(
                             shared_offset(to)),
                         "l"(from), "l"(policy)
                         : "memory");
        } else
#endif
            copy_async(to, from);
    }
    /* Eight lanes copy each row, a cache line at a time. */
    __device__ static int row_in_tile()
    {
        return lane() / 8 * 4 + warp_in_team();
    }
    template <bool Once>
    __device__ __forceinline__ void copy_row(int tile, const T *latent, const T *extra) const
    {
        int column = lane() % 8 * 8;
        T *to = ring.stage().at(row_in_tile(), 0, lane() % 8) + tile * tile_tokens * key_width;
#pragma unroll
        for (int line = 0; line < key_width; line += 64)
            copy<Once>(to + line,
                       (line < Op::width ? latent + line : extra + line - Op::width) + column);
    }
    __device__ __forceinline__ void pass_on()
    {
        ring.gates().loaded.arrive_after_copies();
        ring.advance();
    }

    /* The pages of this warp's rows in four stages: lane 8r + i has row r of the i-th tile. Tokens
     * past the end repeat the last one, since unused slots may hold NaN. */
    __device__ int look_up(int first, int end) const
    {
        return op.table.page(min(first + int(lane() % 8) * tile_tokens + row_in_tile(), end - 1));
    }

    __device__ __forceinline__ void run(int b, Unit unit, Span span)
    {
        if (span.first >= span.end)
            return;
        constexpr int stride = 8 * tile_tokens;
        int pages = look_up(span.first, span.end), next = look_up(span.first + stride, span.end);
        ring.gates().summed.wait(ring.parity ^ 1);
        if (int head = unit.head(row_in_tile()); row_in_tile() < unit.rows())
            copy_row<false>(0, op.query.row(b, head), op.extra_query.row(b, head));
        pass_on();
        for (int first = span.first, tile = 0; first < span.end; first += stage_tokens) {
            ring.gates().summed.wait(ring.parity ^ 1);
#pragma unroll
            for (int i = 0; i < 2; i++) {
                int page = __shfl_sync(~0u, pages, lane() / 8 * 8 + tile++);
                int start = first + i * tile_tokens,
                    slot = min(start + row_in_tile(), span.end - 1);
                if (start < span.end)
                    copy_row<Unit::count == 1>(i, op.keys.slot(page, slot),
                                               op.extra_keys.slot(page, slot));
            }
            pass_on();
            if (tile == 8)
                tile = 0, pages = next, next = look_up(first + stage_tokens + stride, span.end);
        }
    }
};

/* Each warp takes one tile of a stage, and one half of its keys. It then weighs that tile for
 * one half of the heads. */
struct Scorer {
    static constexpr int steps = key_width / 32;
    Ring ring;
    unsigned query[steps][4];
    float top;

    /* By turn, tile, half of the key and half of the heads. Turns alternate, so one barrier will do. */
    using Scores = float4[2][2][halves][32];
    __device__ Scores &scores() const
    {
        __shared__ Scores turns[2];
        return turns[(ring.index + DEPTH * ring.parity) % 2];
    }

    __device__ static int tile() { return warp_in_team() / 2; }
    __device__ static int side() { return warp_in_team() % 2; }

    __device__ __forceinline__ void meet() const
    {
#ifdef AKO_CPU
        arrive_as_warp(Ring::meeting());
        Ring::meeting().wait((ring.index + DEPTH * ring.parity) % 2);
#else
        asm volatile("bar.sync 1, 128;" ::: "memory");
#endif
    }

    /* The two sides take turns at runs of 16 elements, each of which has two places. */
    __device__ const T *at(unsigned row, int step, unsigned place) const
    {
        return ring.stage().at(row, step / 2, step % 2 * 4 + side() * 2 + place);
    }
    /* Rows past the unit's last repeat it, and are never stored. */
    __device__ __forceinline__ void take_query(Unit unit)
    {
        unsigned row = min(int(lane() % 16), unit.rows() - 1);
#pragma unroll
        for (int step = 0; step < steps; step++)
            load_matrices(query[step], at(row, step, lane() / 16));
    }
    __device__ __forceinline__ void score()
    {
        unsigned row = tile() * tile_tokens + lane() / 16 * 8 + lane() % 8;
        float chains[2][2][4] = {};
#pragma unroll
        for (int step = 0; step < steps; step++) {
            unsigned keys[4];
            load_matrices(keys, at(row, step, lane() / 8 % 2));
            mma(chains[0][step % 2], query[step], keys[0], keys[1]);
            mma(chains[1][step % 2], query[step], keys[2], keys[3]);
        }
#pragma unroll
        for (int half = 0; half < halves; half++) {
            auto at = [&](int i) {
                return chains[i / 2][0][2 * half + i % 2] + chains[i / 2][1][2 * half + i % 2];
            };
            scores()[tile()][side()][half][lane()] = {at(0), at(1), at(2), at(3)};
        }
    }
    __device__ __forceinline__ void weigh(int tokens, float scale)
    {
        float x[2][4], before = top;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            int at = tile() ^ i, left = tokens - tile_tokens * at - lane() % 4 * 2;
            float4 low = scores()[at][0][side()][lane()], high = scores()[at][1][side()][lane()];
            float both[] = {low.x + high.x, low.y + high.y, low.z + high.z, low.w + high.w};
#pragma unroll
            for (int j = 0; j < 4; j++)
                x[i][j] = j / 2 * 8 + j % 2 < left ? __fmul_rn(both[j], scale) : no_score;
            top = fmaxf(top, fmaxf(fmaxf(x[i][0], x[i][1]), fmaxf(x[i][2], x[i][3])));
        }
        top = lanes_max<4>(top);
        float(&own)[4] = x[0];
#pragma unroll
        for (float &each : own)
            each = quick_exp2(each - top);
        ring.stage().weighed[tile()][side()][lane()] = {
            {same_bits<unsigned>(Pair<T>::of(own[0], own[1])),
             same_bits<unsigned>(Pair<T>::of(own[2], own[3]))},
            (own[0] + own[1]) + (own[2] + own[3]),
            tile() ? top : quick_exp2(before - top)};
    }
    __device__ __forceinline__ void pass_on()
    {
        arrive_as_warp(ring.gates().scored);
        ring.advance();
    }

    __device__ __forceinline__ void run(Unit unit, Span span, float scale)
    {
        if (span.first >= span.end)
            return;
        top = no_score;
        ring.gates().loaded.wait(ring.parity);
        take_query(unit);
        meet();
        pass_on();
        for (int left = span.end - span.first; left > 0; left -= stage_tokens) {
            ring.gates().loaded.wait(ring.parity);
            if (tile() * tile_tokens < left)
                score();
            meet();
            if (side() < halves)
                weigh(left, scale);
            pass_on();
        }
    }
};

/* Each warp sums a quarter of the columns. */
struct Summer {
    static constexpr int steps = Op::width / 64;
    Ring ring;
    Weights weights[halves];
    float sums[2 * steps][4];

    __device__ __forceinline__ void add_tile(int tile, const unsigned (&fragment)[4])
    {
        unsigned values[steps][4], row = tile * tile_tokens + lane() % 16;
#pragma unroll
        for (int step = 0; step < steps; step++) {
            unsigned run = warp_in_team() * steps + step;
            load_matrices<true>(values[step],
                                ring.stage().at(row, run / 4, run % 4 * 2 + lane() / 16));
        }
#pragma unroll
        for (int i = 0; i < 2 * steps; i++)
            mma(sums[i], fragment, values[i / 2][i % 2 * 2], values[i / 2][i % 2 * 2 + 1]);
    }
    __device__ __forceinline__ void add(int tokens)
    {
        unsigned fragments[2][4] = {};
#pragma unroll
        for (int half = 0; half < halves; half++) {
            Weighed tiles[] = {ring.stage().weighed[0][half][lane()],
                               ring.stage().weighed[1][half][lane()]};
            float kept = tiles[0].note;
            weights[half] = {tiles[1].note,
                             weights[half].total * kept + (tiles[0].total + tiles[1].total)};
#pragma unroll
            for (int i = 0; i < 4; i++)
                fragments[i / 2][i % 2 * 2 + half] = tiles[i / 2].pairs[i % 2];
#pragma unroll
            for (int i = 0; i < 4 * steps; i++)
                sums[i / 2][2 * half + i % 2] *= kept;
        }
        add_tile(0, fragments[0]);
        if (tokens > tile_tokens)
            add_tile(1, fragments[1]);
    }
    __device__ __forceinline__ void pass_on()
    {
        arrive_as_warp(ring.gates().summed);
        ring.advance();
    }

    __device__ __forceinline__ void run(Span span)
    {
#pragma unroll
        for (int i = 0; i < 8 * steps; i++)
            sums[i / 4][i % 4] = 0;
#pragma unroll
        for (Weights &each : weights)
            each = {no_score, 0};
        if (span.first >= span.end)
            return;
        ring.gates().scored.wait(ring.parity);
        pass_on();
        for (int left = span.end - span.first; left > 0; left -= stage_tokens) {
            ring.gates().scored.wait(ring.parity);
            add(left);
            pass_on();
        }
#pragma unroll
        for (Weights &each : weights)
            each.total = lanes_sum<4>(each.total);
    }

    /* This warp has `strips` of those that strips.cuh describes, from first_strip() on. */
    static constexpr int strips = steps * halves;
    __device__ static unsigned first_strip()
    {
        return warp_in_team() * strips;
    }
    __device__ __forceinline__ float4 strip(int i) const
    {
        const float *low = sums[i / halves * 2] + i % halves * 2,
                    *high = sums[i / halves * 2 + 1] + i % halves * 2;
        /* Adding zero keeps the compiler from holding the sums in this order, and moving them for
         * every product. */
        return {low[0] + 0.0f, low[1] + 0.0f, high[0] + 0.0f, high[1] + 0.0f};
    }
};
