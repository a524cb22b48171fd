/* Reductions over part of a warp, a block or a cluster, whose result every thread gets.
 *
 * What is reduced is a struct of one or two floats, like Sum: none() is its neutral value, merge()
 * joins two, across<N>() joins those of N neighbouring lanes, and `batch` is how many one thread
 * merges faster than shuffles would. */
#pragma once
#include "common/maths.cuh"
#include "common/pack.cuh"

template <int Lanes> __device__ __forceinline__ float lanes_sum(float value)
{
#pragma unroll
    for (int distance = Lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

template <int Lanes> __device__ __forceinline__ float lanes_max(float value)
{
#pragma unroll
    for (int distance = Lanes / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, distance));
    return value;
}

#ifndef AKO_CPU
/* One integer instruction: with the other bits of negatives flipped, floats order as integers. */
template <> __device__ __forceinline__ float lanes_max<32>(float value)
{
    auto flip = [](int bits) { return bits ^ (bits >> 31 & 0x7fffffff); };
    return __int_as_float(flip(__reduce_max_sync(0xffffffffu, flip(__float_as_int(value)))));
}
#endif

struct Sum {
    static constexpr int batch = 4;
    float total;

    __device__ static Sum none() { return {-0.0f}; }
    __device__ Sum merge(Sum other) const { return {total + other.total}; }
    template <int Lanes> __device__ Sum across() const { return {lanes_sum<Lanes>(total)}; }
};

/* Count partial results in shared memory, which each warp merges for itself. */
template <class Value, int Count> struct alignas(16) Partials {
    static constexpr int least = Count > 32 * Value::batch ? divide_up(Count, 32) : Value::batch;
    static constexpr int each = power_of_two_from(Count < least ? Count : least);
    static constexpr int lanes = power_of_two_from(divide_up(Count, each));
    struct alignas(each * sizeof(Value)) Batch {
        Value values[each];
    } batches[lanes];

    __device__ Value &operator[](unsigned i) { return ((Value *)batches)[i]; }
    __device__ __forceinline__ Value merged() const
    {
        unsigned lane = threadIdx.x % lanes;
        Batch batch = batches[lane];
        auto value = [&](int i) {
            bool written = Count == lanes * each || lane * each + i < Count;
            return written ? batch.values[i] : Value::none();
        };
        Value result = value(0);
#pragma unroll
        for (int i = 1; i < each; i++)
            result = result.merge(value(i));
        return result.template across<lanes>();
    }
};

/* Lanes threads that reduce together: a power of two within a warp, or a whole block. A reduction
 * takes one barrier, because each `Round` of a kernel has shared memory of its own. */
template <int Lanes, int Threads = Lanes> struct BlockTeam {
    static constexpr int size = Lanes;

    __device__ static unsigned member() { return Lanes > 32 ? threadIdx.x : threadIdx.x % Lanes; }
    __device__ static unsigned index()
    {
        return Lanes > 32 ? blockIdx.x : blockIdx.x * (Threads / Lanes) + threadIdx.x / Lanes;
    }
    __device__ static void start() {}
    template <int Round, class Value> __device__ __forceinline__ static Value reduce(Value value)
    {
        if constexpr (Lanes <= 32) {
            return value.template across<Lanes>();
        } else {
            __shared__ Partials<Value, Lanes / 32> partials;
            value = value.template across<32>();
            if (threadIdx.x % 32 == 0)
                partials[threadIdx.x / 32] = value;
            __syncthreads();
            return partials.merged();
        }
    }
};

/* Count neighbouring blocks along x that share some work, but cannot reduce together. */
template <int Threads, int Count> struct Blocks {
    static constexpr int size = Threads * Count;

    __device__ static unsigned member() { return blockIdx.x % Count * Threads + threadIdx.x; }
    __device__ static unsigned index() { return blockIdx.x / Count; }
    __device__ static void start() {}
};
