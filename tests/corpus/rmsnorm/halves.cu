/* ako
grid: [rows, 2]
block: 64
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Wrong in place: two blocks each read all of a row and write half of it. */
#include "row.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    normalise(x + blockIdx.x * x_stride, w, y + blockIdx.x * y_stride, eps, blockIdx.y * HIDDEN / 2,
              (blockIdx.y + 1) * HIDDEN / 2);
}
