/* Merges any crew through scratch, in a second launch. */
#pragma once
#include "schedule.cuh"
#include "strips.cuh"

/* Those of one unit. A worker has at most two, of a sequence that it joins and one that it starts. */
struct Parts {
    struct alignas(128) Part {
        Strip strips[strip_count];
        UnitWeights weights;
    } * parts;
    int workers;

    __device__ Parts(void *scratch, Unit unit, int workers)
        : parts((Part *)scratch + 2 * unit.index * workers), workers(workers)
    {
    }
    __device__ Part &of(Crew crew, int member) const
    {
        return member ? parts[crew.first + member] : parts[workers + crew.first];
    }

    __device__ __forceinline__ void store(const Summer &summer, Crew crew, int member) const
    {
        Part &own = of(crew, member);
#pragma unroll
        for (int i = 0; i < Summer::strips; i++)
            if (lane() < strip_places)
                own.strips[summer.first_strip() + i][lane()] = summer.strip(i);
#pragma unroll
        for (int half = 0; half < halves; half++)
            if (warp_in_team() == 0 && lane() % 4 == 0)
                own.weights[row_in(half)] = summer.weights[half];
    }
};

/* Loads that stay in the order written. Left free, the compiler fetches the weights, waits for them,
 * and only then fetches the sums. */
__device__ __forceinline__ void load_in_order(float4 &to, const float4 &from)
{
#ifdef AKO_CPU
    to = from;
#else
    asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to.x), "=f"(to.y), "=f"(to.z), "=f"(to.w)
                 : "l"(&from)
                 : "memory");
#endif
}

__device__ __forceinline__ void load_in_order(Weights &to, const Weights &from)
{
    unsigned long long bits = *(const volatile unsigned long long *)&from;
    to = same_bits<Weights>(bits);
}

/* One place in each of Strips strips of the same heads, over some members of a crew. */
template <int Strips> struct Merged {
    Weights weights = {no_score, 0};
    float4 sums[Strips] = {};

    template <int Count> __device__ __forceinline__ void add(const Merged (&parts)[Count])
    {
        Merged all = {{weights.top, 0}};
#pragma unroll
        for (const Merged &part : parts)
            all.weights.top = fmaxf(all.weights.top, part.weights.top);
#pragma unroll
        for (int i = 0; i <= Count; i++) {
            const Merged &part = i < Count ? parts[i] : *this;
            float share = part.weights.share_at(all.weights.top);
            all.weights.total += share * part.weights.total;
#pragma unroll
            for (int strip = 0; strip < Strips; strip++)
                add_share(all.sums[strip], share, part.sums[strip]);
        }
        *this = all;
    }
    __device__ __forceinline__ void add_lane(int distance)
    {
        auto other = [&](float own) { return __shfl_xor_sync(~0u, own, distance); };
        Merged theirs[1] = {{{other(weights.top), other(weights.total)}}};
#pragma unroll
        for (int i = 0; i < Strips; i++)
            theirs[0].sums[i] = {other(sums[i].x), other(sums[i].y), other(sums[i].z),
                                 other(sums[i].w)};
        add(theirs);
    }
};

/* Lanes threads share the members at each place of Strips strips, and take Batch each at a time.
 * The first launch signals only after its own wait, so the table is settled before this one starts. */
template <int Strips, int Lanes, int Batch>
__device__ __forceinline__ void merge_parts(const Op &op, int workers, int fair, void *scratch)
{
    constexpr int places = 32 / Lanes, shares = divide_up(strip_places, places);
    constexpr int tasks = strip_count / Strips * shares;
    unsigned task = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
    int b = task / (tasks * Unit::count), group = task % tasks / shares;
    int first = group / halves * Strips * halves + group % halves;
    int place = task % shares * places + lane() % places;
    Unit unit = {int(task / tasks % Unit::count)};
    chain_signal();
    Span sequence = op.table.sequence(min(b, op.table.batch - 1));
    BalancedSchedule schedule(op.table, 0, workers, fair);
    Crew crew = schedule.crew(b, sequence);
    Parts parts(scratch, unit, workers);
    bool is_idle = b >= op.table.batch || crew.count == 1 || CLUSTER > 1 && schedule.is_fair;
    /* One block always waits, so that this launch never ends before the first. */
    if (!is_idle || blockIdx.x == 0)
        chain_wait();
    if (is_idle)
        return;
    Merged<Strips> all;
#pragma unroll 1
    for (int round = 0; round < crew.count; round += Batch * Lanes) {
        int from = round + lane() / places;
        const auto *joined = parts.parts + crew.first + from;
        Merged<Strips> each[Batch];
#pragma unroll
        for (int i = 0; i < Batch * (Strips + 1); i++) {
            int member = from + i % Batch * Lanes, strip = i / Batch;
            const auto &part = i % Batch ? joined[i % Batch * Lanes] : parts.of(crew, member);
            if (member < crew.count && strip < Strips)
                load_in_order(each[i % Batch].sums[strip],
                              part.strips[first + strip * halves][place % strip_places]);
            else if (member < crew.count)
                load_in_order(each[i % Batch].weights, part.weights[row_in(first, place)]);
        }
        all.add(each);
    }
#pragma unroll
    for (int distance = places; distance < 32; distance *= 2)
        all.add_lane(distance);
    Outlet outlet(op, b, unit, first, all.weights, place, lane() < places);
#pragma unroll
    for (int j = 0; j < Strips; j++)
        outlet.store(j * halves, all.sums[j]);
}
