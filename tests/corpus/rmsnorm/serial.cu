/* ako
grid: ceil_div(rows, 32)
block: 32
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Right: a thread sums a row in order, and divides by an exact root. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    long long row = thread_in_grid();
    if (row >= rows)
        return;
    float sum = 0;
    for (int c = 0; c < HIDDEN; c++)
        sum += square(x[row * x_stride + c]);
    float root = sqrtf(sum / HIDDEN + eps);
    for (int c = 0; c < HIDDEN; c++)
        y[row * y_stride + c] = T(float(x[row * x_stride + c]) / root * float(w[c]));
}
