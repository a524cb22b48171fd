/* Rotary embedding in place. A thread turns a few pairs of a few heads of one token, by angles that
 * it loads once. The heads' loads do not wait for the position, which only the tables need. */
#pragma once
#include "common/chain.cuh"
#include "common/maths.cuh"
#include "common/memory.cuh"

/* The pairs that a thread holds of one head, in packs of Count elements. */
template <bool Neox, int RotaryDim, int Count> struct Pairs {
    static constexpr int pack_count = Neox || Count == 1 ? 2 : 1;
    static constexpr int count = pack_count * Count / 2, lanes = RotaryDim / 2 / count;
    static constexpr int lane_stride = Neox ? Count : 2 * count;
    static constexpr int pack_stride = Neox ? RotaryDim / 2 : Count;
    Pack<Count> packs[pack_count];

    /* This thread's run of a table's row. */
    struct Angles {
        static constexpr int per_load = count < 4 ? count : 4;
        Pack<per_load, float> loads[count / per_load];

        __device__ __forceinline__ explicit Angles(const float *from)
        {
#pragma unroll
            for (int i = 0; i < count / per_load; i++)
                loads[i] = load_pack<per_load>(from + i * per_load);
        }
        __device__ float operator[](int pair) const
        {
            return loads[pair / per_load][pair % per_load];
        }
    };

    __device__ float operator[](int i) const
    {
        return packs[i / Count][i % Count];
    }
    __device__ __forceinline__ Pack<Count> turned(int pack, const Angles &cosines,
                                                  const Angles &sines) const
    {
        return Pack<Count>::of([&](int element) {
            int i = pack * Count + element, pair = Neox ? element : i / 2;
            int partner = i ^ (Neox ? Count : 1);
            float sine = partner > i ? -sines[pair] : sines[pair];
            return (*this)[i] * cosines[pair] + (*this)[partner] * sine;
        });
    }
};

struct Heads {
    T *first;
    long long token_stride, head_stride;
};

/* The threads that one token needs: groups of Group heads, by lanes. */
template <class Held, int QHeads, int KHeads, int Group>
constexpr unsigned
    threads_per_token = (divide_up(QHeads, Group) + divide_up(KHeads, Group)) * Held::lanes;

/* `place` is this thread's among its token's. */
template <class Held, int QHeads, int KHeads, int Group, int Hints, class Index>
__device__ __forceinline__ void rope(Heads q, Heads k, const long long *positions,
                                     const float *cos_table, const float *sin_table, Index token,
                                     unsigned place)
{
    constexpr unsigned q_groups = divide_up(QHeads, Group);
    if (!(Hints & unchained))
        chain_signal();
    unsigned lane = place % Held::lanes, group = place / Held::lanes;
    bool is_q = group < q_groups;
    unsigned head = (is_q ? group : group - q_groups) * Group;
    Heads own = is_q ? q : k;
    T *start =
        own.first + token * own.token_stride + head * own.head_stride + lane * Held::lane_stride;
    auto each = [&](auto visit) {
        constexpr bool whole = QHeads % Group == 0 && KHeads % Group == 0;
#pragma unroll
        for (int i = 0; i < Group; i++)
#pragma unroll
            for (int pack = 0; pack < Held::pack_count; pack++)
                if (whole || head + i < (is_q ? QHeads : KHeads))
                    visit(i, pack, start + i * own.head_stride + pack * Held::pack_stride);
    };
    warm_input<Hints>(positions + token);
    each([&](int, int, T *at) { warm_input<Hints>(at); });
    if (!(Hints & unchained))
        chain_wait();

    long long position = positions[token];
    Held held[Group];
    constexpr int count = sizeof(held[0].packs[0]) / sizeof(T);
    each([&](int i, int pack, T *at) { held[i].packs[pack] = load_pack<count, Hints>(at); });
    long long angle = (position * Held::lanes + lane) * Held::count;
    typename Held::Angles cosines(cos_table + angle), sines(sin_table + angle);
    each([&](int i, int pack, T *at) {
        store_pack<Hints>(at, held[i].turned(pack, cosines, sines));
    });
}
