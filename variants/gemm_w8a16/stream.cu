/* ako
params: {TOKENS: [1, 2, 4, 8, 16, 32], TILES: [1, 2, 3, 4, 7], SPLIT: [4, 8, 16], DEPTH: [1, 2, 4], START: [0, 1, 2]}
where:
  - (a.align | w.align) % 16 == 0 && (n | k | m) < 1 << 30
  - TOKENS >= min(m, 32) && TOKENS < 2 * m
  - SPLIT * DEPTH * (TILES * 1088 + TOKENS * 128) <= 163 * 1024
  - TILES * TOKENS <= 128 && (DEPTH - 1) * SPLIT * 64 < k && (SPLIT == 4 || SPLIT * 64 <= k)
  # Enough blocks to fill the card, and few enough to keep the activations' traffic down.
  - TILES == 1 || n * ceil_div(m, TOKENS) >= 10 * TILES * sm_count
  - "n <= (TILES == 1 ? 32 : TILES == 3 || TILES == 2 && m > 4 ? 48 : n) * sm_count"
  # From 28 to 112 KB of weights on their way to each multiprocessor.
  - min(ceil_div(n, 16 * TILES * sm_count), 8 / TILES) * TILES * SPLIT * DEPTH <= 112
  - min(ceil_div(n, 16 * TILES * sm_count), 8 / TILES) * TILES * SPLIT * DEPTH >= 28 || k < 4096 || m > 16
  - m <= 32 || START == 0
  # Beyond this, `tiles` is faster wherever it can run.
  - m <= 64 || sm != 90 || y.align % 16 || max(m, n) > 1 << 23 || m * n > 1 << 33
grid: ceil_div(n, 16 * TILES) * ceil_div(m, TOKENS)
block: 32 * SPLIT
shared: SPLIT * DEPTH * (TILES * 1088 + TOKENS * 128)
chains: true
args: [a, w, scales, y, a.stride0, y.stride0, m]
*/
/* The warps of a block split k, so that few rows keep the memory busy. START is how it
 * overlaps its neighbours. */
#include "bytes.cuh"

extern "C" __global__ void __launch_bounds__(32 * SPLIT)
    kernel(const T *a, const uint4 *w, const T *scales, T *y, long long a_stride,
           long long y_stride, int m)
{
    using Stream = Streamer<Bytes, TOKENS, TILES, SPLIT, DEPTH>;
    Stream{{scales}, a, w, y, a_stride, y_stride, m}.run<START>();
}
