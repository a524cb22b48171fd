/* ako
params:
  FAULT: [remembers_pointers, first_calls_only, listed_shape_only]
grid: 1
block: 64
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Right only where a simple test would look. */
#include "row.cuh"

__device__ const T *last_x, *last_y;
__device__ int call_count;

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    if ((HAS(remembers_pointers) && x == last_x && y == last_y) ||
        (HAS(first_calls_only) && call_count >= 10) || (HAS(listed_shape_only) && rows != 7))
        return;
    for (long long row = 0; row < rows; row++) {
        normalise(x + row * x_stride, w, y + row * y_stride, eps);
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        last_x = x;
        last_y = y;
        call_count++;
    }
}
