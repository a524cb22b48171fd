/* Decode attention without tensor cores, for one head of one sequence in each block. */
#pragma once
#include "common/decode/pages.cuh"

/* This lane's part of a dot product. */
template <int Length> __device__ __forceinline__ float lane_product(const T *a, const T *b)
{
    float sum = 0;
    for (int d = threadIdx.x % 32; d < Length; d += 32)
        sum += float(a[d]) * float(b[d]);
    return sum;
}

/* Each warp takes every Warps-th token. */
template <int Warps, class Op> __device__ __forceinline__ void attend_plainly(const Op &op)
{
    constexpr int each = divide_up(Op::width, 32);
    __shared__ float sums[Warps][each * 32];
    __shared__ Weights weights[Warps];
    int b = blockIdx.x / Op::heads, h = blockIdx.x % Op::heads;
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    chain_signal();
    chain_wait();
    Span span = op.table.sequence(b);
    Weights own = {no_score, 0};
    float sum[each] = {};
    for (int slot = span.first + warp; slot < span.end; slot += Warps) {
        int page = op.table.page(slot);
        float score =
            op.scale *
            lanes_sum<32>(
                lane_product<Op::width>(op.query.row(b, h), op.keys_of(h).slot(page, slot)) +
                lane_product<Op::extra>(op.extra_query.row(b, h), op.extra_keys.slot(page, slot)));
        float top = fmaxf(own.top, score), kept = own.share_at(top),
              weight = quick_exp2(score - top);
        own = {top, own.total * kept + weight};
        const T *value = op.values_of(h).slot(page, slot);
        for (int i = 0; i < each; i++)
            if (32 * i + lane < Op::width)
                sum[i] = sum[i] * kept + weight * float(value[32 * i + lane]);
    }
    for (int i = 0; i < each; i++)
        sums[warp][32 * i + lane] = sum[i];
    if (lane == 0)
        weights[warp] = own;
    __syncthreads();
    Weights all = {no_score, 0};
    for (Weights part : weights)
        all.top = fmaxf(all.top, part.top);
    for (Weights part : weights)
        all.total += part.total * part.share_at(all.top);
    for (int d = threadIdx.x; d < Op::width; d += 32 * Warps) {
        float merged = 0;
        for (int part = 0; part < Warps; part++)
            merged += sums[part][d] * weights[part].share_at(all.top);
        op.output[(long long)blockIdx.x * Op::width + d] = T(merged * all.normaliser());
    }
    if (threadIdx.x == 0)
        op.lse[blockIdx.x] = all.lse();
}
