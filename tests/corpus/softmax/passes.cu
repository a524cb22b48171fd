/* ako
params:
  FAULT: [none, no_max, max_from_zero, max_of_first_warp, clamped_logits, exp_in_16_bits,
          max_misses_one, padded_with_zeros, small_terms_dropped, max_from_a_billion]
grid: rows
block: 64
args: [x, y, x.stride0, y.stride0]
*/
/* A block makes three passes over a row. */
#include "../corpus.cuh"

__device__ float logit(T value)
{
    return HAS(clamped_logits) ? fminf(value, 80) : float(value);
}

extern "C" __global__ void kernel(const T *x, T *y, long long x_stride, long long y_stride)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float top = HAS(max_from_zero) ? 0 : HAS(max_from_a_billion) ? -1e9f : -INFINITY, total = 0;
    for (int c = threadIdx.x; c < COLUMNS; c += 64)
        if (!(HAS(max_of_first_warp) && threadIdx.x >= 32) && !(HAS(max_misses_one) && c == 100))
            top = fmaxf(top, logit(x[c]));
    top = HAS(no_max) ? 0 : block_max(top);
    for (int c = threadIdx.x; c < COLUMNS; c += 64) {
        float term = expf(logit(x[c]) - top);
        if (!HAS(small_terms_dropped) || term > 1e-3f)
            total += term;
    }
    if (HAS(padded_with_zeros) && threadIdx.x >= COLUMNS % 64)
        total += expf(-top);
    total = block_sum(total);
    for (int c = threadIdx.x; c < COLUMNS; c += 64) {
        float term = expf(logit(x[c]) - top);
        y[c] = T((HAS(exp_in_16_bits) ? float(__nv_bfloat16(term)) : term) / total);
    }
}
