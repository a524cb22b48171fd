/* ako
params: {TOKENS: [1, 2, 4, 8, 16, 32], TILES: [1, 2, 4, 7], SPLIT: [2, 4, 8, 16], DEPTH: [1, 2, 3, 4], EARLY: [0, 1], LATE: [0]}
where:
  - (a.align | w.align) % 16 == 0 && (n | k | m) < 1 << 30
  - TOKENS >= min(m, 32) && TOKENS < 2 * m
  - SPLIT * DEPTH * (TILES * 1088 + TOKENS * 128) <= 163 * 1024
  - TILES * TOKENS <= 128 && (DEPTH - 1) * SPLIT * 64 < k
  - min(ceil_div(n, 16 * TILES * sm_count), 8 / TILES) * TILES * SPLIT * DEPTH <= 150
  - min(ceil_div(n, 16 * TILES * sm_count), 8 / TILES) * TILES * SPLIT * DEPTH >= 24 || k < 2048
  - n >= 8 * TILES * sm_count || TILES == 1
grid: ceil_div(n, 16 * TILES) * ceil_div(m, TOKENS)
block: 32 * SPLIT
shared: SPLIT * DEPTH * (TILES * 1088 + TOKENS * 128)
chains: true
args: [a, w, scales, y, a.stride0, y.stride0, m]
*/
/* The warps of a block split k, so that few rows keep the memory busy. */
#include "bytes.cuh"

extern "C" __global__ void __launch_bounds__(32 * SPLIT)
    kernel(const T *a, const uint4 *w, const T *scales, T *y, long long a_stride,
           long long y_stride, int m)
{
    using Stream = Streamer<Bytes, TOKENS, TILES, SPLIT, DEPTH, EARLY * DEPTH>;
    Stream{{scales}, a, w, y, a_stride, y_stride, m}.run<LATE>();
}
