/* SiLU-mul over all rows as one run of packs, so that no width leaves threads idle. */
#pragma once
#include "common/chain.cuh"
#include "common/maths.cuh"
#include "common/memory.cuh"

/* A thread takes Steps packs of Count elements, Threads apart. `packs` counts those of all rows. */
template <long long Width, int Count, int Threads, int Steps, int Hints, class Index>
__device__ __forceinline__ void silu_mul(const T *gate, const T *up, T *y, long long gate_stride,
                                         long long up_stride, long long y_stride, Index packs)
{
    constexpr Index per_row = Width / Count;
    Index first = Index(blockIdx.x) * (Threads * Steps) + threadIdx.x;
    if (first >= packs)
        return;
    auto each = [&](auto visit) {
#pragma unroll
        for (int step = 0; step < Steps; step++) {
            Index pack = first + step * Threads;
            Index row = Hints & dense_rows ? 0 : pack / per_row;
            if (step == 0 || pack < packs)
                visit(step, row, (pack - row * per_row) * (long long)Count);
        }
    };
    if (!(Hints & unchained))
        chain_signal();
    each([&](int, Index row, long long column) {
        warm_input<Hints>(gate + row * gate_stride + column);
        warm_input<Hints>(up + row * up_stride + column);
        warm_output<Hints>(y + row * y_stride + column);
    });
    if (!(Hints & unchained))
        chain_wait();
    Pack<Count> gates[Steps], ups[Steps];
    each([&](int step, Index row, long long column) {
        gates[step] = load_pack<Count, Hints>(gate + row * gate_stride + column);
        ups[step] = load_pack<Count, Hints>(up + row * up_stride + column);
    });
    each([&](int step, Index row, long long column) {
        auto silu = [](float v) { return v * quick_reciprocal(1.0f + quick_exp(-v)); };
        store_pack<Hints>(y + row * y_stride + column, gates[step].map(silu) * ups[step]);
    });
}
