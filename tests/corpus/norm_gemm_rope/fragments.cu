/* ako
params: {FAULT: [none, dropped_term, turns_v, turns_back, slot_is_row, position_ignored]}
grid: [m, q_heads + 2 * kv_heads]
block: head_dim / 2
args: [x, norm, b, positions, cos_table, sin_table, slots, q, k_out, v_out, eps, x.stride0]
*/
/* A thread to a pair. */
#include "../products.cuh"

extern "C" __global__ void kernel(const T *x, const T *norm, const T *b, const long long *positions,
                                  const float *cos_table, const float *sin_table,
                                  const long long *slots, T *q, T *k, T *v, float eps,
                                  long long x_stride)
{
    constexpr int half = HEAD_DIM / 2;
    long long row = blockIdx.x, head = blockIdx.y, slot = HAS(slot_is_row) ? row : slots[row];
    long long angle = (HAS(position_ignored) ? 0 : positions[row]) * half + threadIdx.x;
    b += (head * HEAD_DIM + threadIdx.x) * K;
    float low = normed_product(x + row * x_stride, norm, b, eps),
          high = normed_product(x + row * x_stride, norm, b + half * K, eps);
    bool is_v = head >= Q_HEADS + KV_HEADS, turns = !is_v || HAS(turns_v);
    float cosine = turns ? cos_table[angle] : 1,
          sine = turns ? sin_table[angle] * (HAS(turns_back) ? -1 : 1) : 0;
    T *to = head < Q_HEADS
                ? q + (row * Q_HEADS + head) * HEAD_DIM
                : (is_v ? v : k) + (slot * KV_HEADS + (head - Q_HEADS) % KV_HEADS) * HEAD_DIM;
    to[threadIdx.x] = T(low * cosine - high * sine);
    to[threadIdx.x + half] = T(high * cosine + low * sine);
}
