/* ako
grid: [1, rows]
block: 32
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Wrong past 65,535 rows, where the grid cannot be launched. */
#include "row.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    normalise(x + blockIdx.y * x_stride, w, y + blockIdx.y * y_stride, eps);
}
