/* ako
params: {BYTES: [16, 8, 4], THREADS: [64, 128, 256, 512, 1024], STEPS: [1, 2], HINTS: [0, 1, 2, 4, 32, 36, 48], DENSE: [1, 0]}
where:
  - hidden * sizeof(T) % BYTES == 0 && (gate.align | up.align | y.align) % BYTES == 0
  - "rows > 128 ? THREADS >= 128 && HINTS <= 4 : THREADS <= 256 && STEPS == 1 && HINTS >= 4"
  - DENSE == (gate.stride0 == hidden && up.stride0 == hidden && y.stride0 == hidden)
  - BYTES == 16 || THREADS == 128 || THREADS == 256 && rows <= 128
  - STEPS == 1 || THREADS <= 256 && BYTES == 16
grid: ceil_div(rows * hidden * sizeof(T) / BYTES, THREADS * STEPS)
block: THREADS
chains: (HINTS & 32) == 0
args: [gate, up, y, gate.stride0, up.stride0, y.stride0, rows * hidden * sizeof(T) / BYTES]
*/
/* Loads of BYTES bytes: narrow ones spread a few rows over more threads, wide ones fill the bus. */
#include "silu_mul.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(const T *gate, const T *up, T *y, unsigned gate_stride, unsigned up_stride,
           unsigned y_stride, unsigned packs)
{
    silu_mul<HIDDEN, BYTES / sizeof(T), THREADS, STEPS, HINTS + DENSE * dense_rows>(
        gate, up, y, gate_stride, up_stride, y_stride, packs);
}
