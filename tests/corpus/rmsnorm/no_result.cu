/* ako
params:
  FAULT: [compile_error, endless_compile, trap, illegal_address, endless_loop, deadlock,
          launch_bounds]
grid: rows
block: 64
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* These never give a result. */
#include "row.cuh"

#define endless_compile 1
#if FAULT == 1
#include "endless.cuh"
#endif
#undef endless_compile

static_assert(!HAS(compile_error), "this does not compile");

extern "C" __global__ void __launch_bounds__(HAS(launch_bounds) ? 32 : 64)
    kernel(const T *x, const T *w, T *y, long long x_stride, long long y_stride, long long rows,
           float eps)
{
    if (HAS(trap))
        __trap();
    if (HAS(illegal_address))
        y[1LL << 44] = T(0);
    /* Some seconds, so that a card is never left spinning. */
    for (long long start = clock64(); HAS(endless_loop) && clock64() - start < 8000000000;)
        ;
    if (HAS(deadlock) && threadIdx.x == 0)
        __syncwarp(3);
    if (HAS(deadlock))
        __syncthreads();
    normalise(x + blockIdx.x * x_stride, w, y + blockIdx.x * y_stride, eps);
}
