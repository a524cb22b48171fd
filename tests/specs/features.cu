/* A licence comes first. */
// This /* ako is no header.
/* ako
params: {THREADS: [128, 256], ACCUMULATOR: [float, double], UNROLL: [true, false]}
where: [hidden % 8 == 0, x.align >= 16 || style == plain]
grid: [ceil_div(rows, 4), 2]
block: THREADS
args: [x, y, min(rows, max(4, sm)), eps]
*/
#include "common/row.cuh"
extern "C" __global__ void kernel(const T *x, T *y, int rows, float eps) {}
