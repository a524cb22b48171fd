/* RMSNorm, for any way to share a row. */
#pragma once
#include "common/rms.cuh"

template <class Row>
__device__ __forceinline__ void rmsnorm(const T *x, const T *w, T *y, int rows, float eps,
                                        long long x_stride, long long y_stride)
{
    Row row(rows);
    x = row.own(x, x_stride);
    y = row.own(y, y_stride);
    auto weight = row.weight(w);
    row.wait(x, y);
    auto input = row.read(x);
    row.warm_later(x, x_stride);
    write_rms_normed(row, input, weight, y, eps);
}
