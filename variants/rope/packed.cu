/* ako
params: {BYTES: [16, 8, 4], HEADS: [1, 2, 4], BLOCKS: [1, 2, 4, 10], HINTS: [0, 4, 32, 36], DENSE: [1, 0]}
where:
  - (q.align | k.align) % BYTES == 0 && head_dim * sizeof(T) % BYTES == 0
  - (cos_table.align | sin_table.align) % 16 == 0
  - "BYTES > sizeof(T) && rotary_dim * sizeof(T) % (style == neox ? 2 * BYTES : BYTES) == 0"
  - "(ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * (rotary_dim * sizeof(T) / BYTES / (style == neox ? 2 : 1)) <= 512 * BLOCKS"
  - BLOCKS == 1 || (q_heads + k_heads) * rotary_dim * sizeof(T) >= 32 * BYTES * HEADS * BLOCKS
  - "tokens > 128 ? BLOCKS <= 4 && BYTES * HEADS >= 16 && BYTES * HEADS <= 32 && HINTS != 36 : (BLOCKS >= 4 || (q_heads + k_heads) * rotary_dim <= 1024) && BYTES * HEADS <= 16 && HINTS != 0"
  - BLOCKS == 1 || tokens <= 32768
  - DENSE == (q.stride0 == q_heads * head_dim && k.stride0 == k_heads * head_dim && q.stride1 == head_dim && k.stride1 == head_dim)
grid: ["BLOCKS == 1 ? tokens : BLOCKS", "BLOCKS == 1 ? 1 : tokens"]
block: "32 * ceil_div((ceil_div(q_heads, HEADS) + ceil_div(k_heads, HEADS)) * (rotary_dim * sizeof(T) / BYTES / (style == neox ? 2 : 1)), 32 * BLOCKS)"
chains: (HINTS & 32) == 0
args: [q_out, k_out, positions, cos_table, sin_table, q.stride0, k.stride0, q.stride1, k.stride1]
*/
/* BLOCKS blocks to a token, with loads of BYTES bytes from HEADS heads: few for latency, more to
 * share the angles at large sizes. */
#include "rope.cuh"

using Held = Pairs<STYLE == NEOX, ROTARY_DIM, BYTES / sizeof(T)>;
constexpr unsigned per_token = threads_per_token<Held, Q_HEADS, K_HEADS, HEADS>;
constexpr unsigned threads = 32 * divide_up(per_token, 32 * BLOCKS);

extern "C" __global__ void __launch_bounds__(threads)
    kernel(T *q, T *k, const long long *positions, const float *cos_table, const float *sin_table,
           unsigned q_stride, unsigned k_stride, unsigned q_head_stride, unsigned k_head_stride)
{
    Heads qs = DENSE ? Heads{q, Q_HEADS * HEAD_DIM, HEAD_DIM} : Heads{q, q_stride, q_head_stride};
    Heads ks = DENSE ? Heads{k, K_HEADS * HEAD_DIM, HEAD_DIM} : Heads{k, k_stride, k_head_stride};
    unsigned token = BLOCKS == 1 ? blockIdx.x : blockIdx.y;
    unsigned place = (BLOCKS == 1 ? 0 : blockIdx.x * threads) + threadIdx.x;
    if (per_token == threads * BLOCKS || place < per_token)
        rope<Held, Q_HEADS, K_HEADS, HEADS, HINTS>(qs, ks, positions, cos_table, sin_table, token,
                                                   place);
}
