/* ako
params: {TOKENS: [8, 16, 32], TILES: [1, 2, 3, 4, 7], SPLIT: [4, 8, 16], AHEAD: [1, 2, 4], EARLY: [0, 1], WARM: [0, 1]}
where:
  - (a.align | w.align) % 16 == 0 && n <= 1 << 30 && m <= 128
  - "TOKENS == (m <= 8 ? 8 : m <= 16 ? 16 : 32) && TOKENS <= 16 * AHEAD"
  - TILES * (SPLIT * AHEAD * 1024 + 64) <= 160 * 1024
  - TILES * SPLIT * AHEAD >= 16 && (AHEAD - 1) * SPLIT * 64 < k
  - "SPLIT < 16 || TOKENS * (TILES + 2 + 2 * EARLY) <= 176"
  - TOKENS * (TILES + 2 + 2 * EARLY) <= 400
grid: ceil_div(n, 16 * TILES) * ceil_div(m, TOKENS)
block: 32 * SPLIT
shared: TILES * (SPLIT * AHEAD * 1024 + 64)
chains: true
args: [a, w, scales, y, a.stride0, y.stride0, m]
*/
/* The warps of a block split k, so that few rows keep the memory busy: for few tokens. */
#include "bytes.cuh"

extern "C" __global__ void __launch_bounds__(32 * SPLIT)
    kernel(const T *a, const void *w, const T *scales, T *y, long long a_stride, long long y_stride,
           int m)
{
    Streamer<Bytes, TOKENS, TILES, SPLIT, 1, AHEAD> streamer{{scales}};
    streamer.run<EARLY, WARM>(a, w, y, a_stride, y_stride, m);
}
