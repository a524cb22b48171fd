/* Ways to share a row among threads, with one interface, so that an op's maths is written once:
 *
 *   row.index            which row this thread works on
 *   row.own(p, s)        that row of the tensor at p, whose stride is s
 *   row.weight(pointer)  a `constant` vector, which may be read before the wait
 *   row.wait(x, ..., y)  waits for the kernel before, given the rows of the inputs and outputs
 *   row.read(pointer)    an input, after the wait
 *   row.warm_later(p, s) after the reads: may prefetch a later row of an input, whose stride is s
 *   row.each(f)          calls f(at) for each of this thread's packs; `input[at]` is that pack
 *   row.sum<Round>(f)    the sum of f(at) over the whole row; count the rounds from 0
 *   row.write(to, f)     stores the pack f(at) at each place, and returns the result as an input
 *
 * A thread writes only places that it has read, so an output may be in an input's memory.
 *
 * Variants that are meant for latency take 32-bit strides, so that their parameters span fewer lines
 * of the constant cache; `looped` and `unaligned` serve larger strides. */
#pragma once
#include "common/chain.cuh"
#include "common/memory.cuh"
#include "common/reduce.cuh"

/* The whole warps that hold `width` elements, if each thread of `blocks` has `steps` full packs. */
__host__ __device__ constexpr int threads_to_hold(long long width, int steps, int blocks = 1)
{
    return 32 * divide_up(width / full_pack, 32 * steps * blocks);
}

template <int Round, class Row, class F>
__device__ __forceinline__ float sum_over(const Row &row, F term)
{
    float total = -0.0f;
    row.each([&](auto at) { total += term(at); });
    return Row::Team::template reduce<Round>(Sum{total}).total;
}

enum Holding {
    /* Weights are loaded first of all and the row may stay unpacked, which saves time. */
    hold_all,
    /* Weights are loaded where they are used and the row stays packed, which saves registers. */
    hold_least,
    /* Each of `steps` blocks along x reads and reduces row blockIdx.y, and takes the weights and
     * writes the result of one step only. Not for work in place. */
    spread_steps,
};

/* The row is read once, into the registers of a team. */
template <long long Width, int Count, class Members, int Hints, Holding How = hold_all>
struct HeldRow {
    using Team = Members;
    using Values = Pack<Count>;
    static constexpr long long width = Width;
    static constexpr int packs = Width / Count, steps = divide_up(packs, Team::size);
    static constexpr int written_steps = How == spread_steps ? 1 : steps;
    unsigned index, rows;
    bool exists;   /* teams within a warp may lie past the last row, and must still shuffle */
    unsigned zero; /* which the compiler cannot know */

    /* A step of a later pass. Its values seem new, or the compiler would keep the fp32
     * copies that it made for a reduction, in twice the registers. */
    struct Again {
        int step;
        unsigned zero;
        __device__ operator int() const { return step; }
    };
    struct Held {
        Values values[steps];
        __device__ const Values &operator[](int step) const { return values[step]; }
        __device__ __forceinline__ Values operator[](Again at) const
        {
            if constexpr (How == hold_least && Values::per_word == 2)
                return Values::of_words([&](int i) {
                    unsigned bits = same_bits<unsigned>(values[at.step].words[i]);
                    return same_bits<Pair<T>>(bits ^ at.zero);
                });
            else
                return values[at.step];
        }
    };
    struct Deferred {
        const T *from;
        __device__ Values operator[](int step) const
        {
            return load_pack<Count>(from + offset(step));
        }
    };

    __device__ __forceinline__ explicit HeldRow(int count) : rows(count), zero(count >> 31)
    {
        if (!(Hints & unchained))
            chain_signal();
        Team::start();
        index = How == spread_steps ? blockIdx.y : Team::index();
        exists = Team::size > 32 || index < rows;
        index = exists ? index : 0;
    }
    template <class E> __device__ __forceinline__ E *own(E *first, long long stride) const
    {
        return first + index * (Hints & dense_rows ? Width : stride);
    }
    /* Looks about as far ahead as the memory has requests in flight at its full rate. */
    __device__ __forceinline__ void warm_later(const T *from, long long stride,
                                               int mebibytes = 3) const
    {
        constexpr int run = 4096 / sizeof(T), warps = divide_up(Team::size, 32);
        unsigned later = divide_up(mebibytes << 20, Width * sizeof(T));
        if (!(Hints & look_ahead) || index + later >= rows || Team::member() % 32 != 0)
            return;
        for (int at = Team::member() / 32 * run; at < Width; at += warps * run)
            prefetch_run(from + later * stride + at, min(run, (int)Width - at) * sizeof(T));
    }
    __device__ static unsigned turn(int step)
    {
        return How == spread_steps ? (step + blockIdx.x) % steps : step;
    }
    __device__ static long long offset(int step)
    {
        return (long long)(Team::member() * Count) + turn(step) * (Team::size * Count);
    }
    __device__ static bool holds(int step)
    {
        return packs % Team::size == 0 || turn(step) < steps - 1 ||
               Team::member() < packs % Team::size;
    }
    template <int Steps = steps, class F> __device__ __forceinline__ static void each(F visit)
    {
#pragma unroll
        for (int step = 0; step < Steps; step++)
            if (holds(step))
                visit(step);
    }
    __device__ __forceinline__ auto weight(const T *from) const
    {
        if constexpr (How == hold_least) {
            return Deferred{from};
        } else {
            Held held = {};
            each<written_steps>([&](int step) { held.values[step] = Deferred{from}[step]; });
            return held;
        }
    }
    __device__ __forceinline__ static void warm(const T *from)
    {
        each<written_steps>([&](int step) { warm_input<Hints>(from + offset(step)); });
    }
    __device__ __forceinline__ static void warm(T *to)
    {
        each<1>([&](int step) { warm_output<Hints>(to + offset(step)); });
    }
    template <class... Rows> __device__ __forceinline__ void wait(Rows... rows) const
    {
        (warm(rows), ...);
        if (!(Hints & unchained))
            chain_wait();
    }
    __device__ __forceinline__ Held read(const T *from) const
    {
        Held held = {};
        each([&](int step) { held.values[step] = load_pack<Count, Hints>(from + offset(step)); });
        return held;
    }
    template <int Round, class F> __device__ __forceinline__ float sum(F term) const
    {
        return sum_over<Round>(*this, [&](int step) { return term(Again{step, zero & Round}); });
    }
    template <class F> __device__ __forceinline__ Held write(T *to, F result) const
    {
        Held held = {};
        each([&](int step) {
            held.values[step] = result(Again{step, zero});
            if (exists && step < written_steps)
                store_pack<Hints>(to + offset(step), held.values[step]);
        });
        return held;
    }
};

/* A block loops over a row of any width, and each pass reads it again, mostly from the caches.
 * With keep_loads among the hints, the passes that write release what the others kept. */
template <long long Width, int Count, int Threads, int Hints> struct LoopedRow {
    using Team = BlockTeam<Threads>;
    using Values = Pack<Count>;
    using Offset = typename Choose<(Width < 1 << 30), int, long long>::Type;
    static constexpr long long width = Width;
    static constexpr int stride = Threads * Count, batch = 4;
    unsigned index;

    struct Place {
        Offset offset;
        bool writing;
    };
    template <int ReadHints> struct Deferred {
        const T *from;
        __device__ __forceinline__ Values operator[](Place at) const
        {
            constexpr int last_hints = ReadHints ? stream_loads : 0;
            return at.writing ? load_pack<Count, last_hints>(from + at.offset)
                              : load_pack<Count, ReadHints & keep_loads>(from + at.offset);
        }
    };
    using Input = Deferred<Hints &(keep_loads | stream_loads)>;

    __device__ explicit LoopedRow(int) : index(blockIdx.x) { chain_signal(); }
    template <class E> __device__ E *own(E *first, long long stride) const
    {
        return first + index * stride;
    }
    __device__ void warm_later(const T *, long long, int = 0) const {}
    __device__ Deferred<0> weight(const T *from) const { return {from}; }
    template <class... Rows> __device__ void wait(Rows...) const { chain_wait(); }
    __device__ Input read(const T *from) const { return {from}; }

    /* Calls visit(start, count) for runs of `count` packs, `stride` apart, that all exist. */
    template <class F> __device__ __forceinline__ static void each_run(F visit)
    {
        constexpr Offset whole = Width / (batch * stride) * (batch * stride);
        constexpr Offset rest = (Width - whole) / stride;
        Offset own = threadIdx.x * Count;
#pragma unroll 1
        for (Offset start = 0; start != whole; start += batch * stride)
            visit(start + own, batch);
        visit(whole + own, rest);
        if (own < Width % stride)
            visit(whole + rest * stride + own, 1);
    }
    template <class F> __device__ __forceinline__ static void each(F visit)
    {
        each_run([&](Offset start, int count) {
#pragma unroll
            for (int i = 0; i < batch; i++)
                if (i < count)
                    visit(Place{start + i * stride, false});
        });
    }
    template <int Round, class F> __device__ __forceinline__ float sum(F term) const
    {
        return sum_over<Round>(*this, term);
    }
    /* A run's loads all come before its stores, which the compiler could not move them past. */
    template <class F> __device__ __forceinline__ Input write(T *to, F result) const
    {
        each_run([&](Offset start, int count) {
            Values values[batch];
#pragma unroll
            for (int i = 0; i < batch; i++)
                if (i < count)
                    values[i] = result(Place{start + i * stride, true});
#pragma unroll
            for (int i = 0; i < batch; i++)
                if (i < count)
                    store_pack<Hints>(to + start + i * stride, values[i]);
        });
        return {to};
    }
};

/* For any width and alignment: single elements, in registers while they fit. */
template <long long Width, int Threads>
using UnalignedRow =
    typename Choose<(Width <= 8 * Threads), HeldRow<Width, 1, BlockTeam<Threads>, 0>,
                    LoopedRow<Width, 1, Threads, 0>>::Type;
