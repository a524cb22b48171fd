/* Adds a residual to a product. */
#pragma once
#include "gemm/product.cuh"

struct AddResidual : Halves<N> {
    Matrix<const T> residual;
    Matrix<T> c;

    template <int Count> struct Fetched {
        Pack<Count> first, second;
    };
    template <int Count> __device__ Fetched<Count> fetch(int row, int column) const
    {
        return {load_pack<Count>(residual.at(row, column)),
                load_pack<Count>(residual.at(row, has_second(column) ? column + span : column))};
    }
    template <int Count>
    __device__ void store(int row, int column, Pack<Count> first, Pack<Count> second,
                          Fetched<Count> old) const
    {
        Store<N>{{}, c}.store(row, column, first + old.first, second + old.second, {});
    }
};
