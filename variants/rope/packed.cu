/* ako
params: {BYTES: [16, 8, 4], HEADS: [1, 2, 4], THREADS: [64, 128, 256], HINTS: [0, 1, 3, 4]}
where:
  - (q.align | k.align) % BYTES == 0 && head_dim * sizeof(T) % BYTES == 0
  - (cos_table.align | sin_table.align) % 16 == 0
  - "BYTES > sizeof(T) && rotary_dim * sizeof(T) % (style == neox ? 2 * BYTES : BYTES) == 0"
  - "tokens > 128 ? THREADS >= 128 && (BYTES == 16 || HEADS == 4) : HEADS <= 2 && HINTS != 3"
  - tokens > 128 || THREADS == 128 || HEADS == 1 && (THREADS == 64 || BYTES < 16)
grid: "ceil_div(tokens * (ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * (rotary_dim * sizeof(T) / BYTES / (style == neox ? 2 : 1)), THREADS)"
block: THREADS
chains: true
args:
  - q_out
  - k_out
  - positions
  - cos_table
  - sin_table
  - q.stride0
  - q.stride1
  - k.stride0
  - k.stride1
  - "tokens * (ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * (rotary_dim * sizeof(T) / BYTES / (style == neox ? 2 : 1))"
*/
/* Loads of BYTES bytes from HEADS heads: few for latency, more to share the angles at large sizes. */
#include "rope.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(T *q, T *k, const long long *positions, const float *cos_table, const float *sin_table,
           unsigned q_stride, unsigned q_head_stride, unsigned k_stride, unsigned k_head_stride,
           unsigned items)
{
    using Held = Pairs<STYLE == NEOX, ROTARY_DIM, BYTES / sizeof(T)>;
    rope<Held, Q_HEADS, K_HEADS, HEADS, HINTS>({q, q_stride, q_head_stride},
                                               {k, k_stride, k_head_stride}, positions, cos_table,
                                               sin_table, items);
}
