/* ako
grid: rows
block: 1
args: [x, y, x.stride0, y.stride0]
*/
/* Right: one thread, in fp64, through the logarithm of the total. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, T *y, long long x_stride, long long y_stride)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    double top = float(x[0]), total = 0;
    for (int c = 1; c < COLUMNS; c++)
        top = fmax(top, double(float(x[c])));
    for (int c = 0; c < COLUMNS; c++)
        total += exp(float(x[c]) - top);
    for (int c = 0; c < COLUMNS; c++)
        y[c] = T(exp(float(x[c]) - top - log(total)));
}
