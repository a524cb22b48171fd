/* Pairs the halves of each head, rotates those of q and k, and stores k and v in their slots. */
#pragma once
#include "gemm/product.cuh"

struct RotateAndAppend {
    static constexpr int span = HEAD_DIM / 2, kv_width = KV_HEADS * HEAD_DIM;
    static constexpr int k_start = Q_HEADS * HEAD_DIM, v_start = k_start + kv_width;
    static constexpr int columns = v_start + kv_width;
    const long long *positions;
    const float *cos_table, *sin_table;
    const long long *slots;
    T *q, *k_cache, *v_cache;

    template <int Count> struct Fetched {
        static constexpr int width = Count < 4 ? Count : 4;
        Pack<width, float> cosines[Count / width], sines[Count / width];
        long long slot;

        __device__ float cosine(int i) const { return cosines[i / width][i % width]; }
        __device__ float sine(int i) const { return sines[i / width][i % width]; }
    };
    template <int Count> __device__ Fetched<Count> fetch(int row, unsigned column) const
    {
        Fetched<Count> got;
        long long angle = positions[row] * span + column % span;
        got.slot = slots[row];
#pragma unroll
        for (int i = 0; i < Count; i += got.width) {
            got.cosines[i / got.width] = load_pack<Fetched<Count>::width>(cos_table + angle + i);
            got.sines[i / got.width] = load_pack<Fetched<Count>::width>(sin_table + angle + i);
        }
        return got;
    }
    template <int Count>
    __device__ void store(long long row, int column, Pack<Count> low, Pack<Count> high,
                          const Fetched<Count> &got) const
    {
        T *to = column < k_start   ? q + row * k_start + column
                : column < v_start ? k_cache + got.slot * kv_width + (column - k_start)
                                   : v_cache + got.slot * kv_width + (column - v_start);
        auto turned_low =
            Pack<Count>::of([&](int i) { return low[i] * got.cosine(i) - high[i] * got.sine(i); });
        auto turned_high =
            Pack<Count>::of([&](int i) { return high[i] * got.cosine(i) + low[i] * got.sine(i); });
        if (column < v_start)
            low = turned_low, high = turned_high;
        store_pack(to, low);
        store_pack(to + span, high);
    }
};
