/* ako
params: {STEPS: [1, 8]}
grid: ceil_div(rows * hidden, 256 * STEPS)
block: 256
chains: true
args: [gate, up, y, gate.stride0, up.stride0, y.stride0, rows * hidden]
*/
/* Single elements and 64-bit indices: for odd widths, tensors at any address, and any size. */
#include "silu_mul.cuh"

extern "C" __global__ void __launch_bounds__(256)
    kernel(const T *gate, const T *up, T *y, long long gate_stride, long long up_stride,
           long long y_stride, unsigned long long elements)
{
    silu_mul<HIDDEN, 1, 256, STEPS, 0>(gate, up, y, gate_stride, up_stride, y_stride, elements);
}
