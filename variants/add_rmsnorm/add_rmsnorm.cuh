/* A residual sum and its RMSNorm, for any way to share a row. */
#pragma once
#include "common/rms.cuh"

template <class Row>
__device__ __forceinline__ void add_rmsnorm(const T *x, const T *residual, const T *w, T *y,
                                            T *total, int rows, float eps, long long x_stride,
                                            long long residual_stride, long long y_stride,
                                            long long total_stride)
{
    Row row(rows);
    x = row.own(x, x_stride);
    residual = row.own(residual, residual_stride);
    y = row.own(y, y_stride);
    total = row.own(total, total_stride);
    auto weight = row.weight(w);
    row.wait(x, residual, y, total);
    auto left = row.read(x), right = row.read(residual);
    row.warm_later(x, x_stride, 1);
    row.warm_later(residual, residual_stride, 1);
    auto added = row.write(total, [&](auto at) { return left[at] + right[at]; });
    write_rms_normed(row, added, weight, y, eps);
}
