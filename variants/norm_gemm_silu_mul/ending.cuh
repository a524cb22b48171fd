/* Pairs each column of the gate with its column of the up, and stores SiLU(gate) * up. */
#pragma once
#include "gemm/product.cuh"

struct SiluMul : Halves<2 * N> {
    Matrix<T> y;

    template <int Count> __device__ Nothing fetch(int, int) const { return {}; }
    template <class P> __device__ void store(int row, int column, P gate, P up, Nothing) const
    {
        store_pack(y.at(row, column), gate.map([](float v) {
            return v * quick_reciprocal(1.0f + quick_exp(-v));
        }) * up);
    }
};
