/* ako
grid: rows
block: 1
args: [x, w, b, y, x.stride0, y.stride0, eps]
*/
/* Right: the mean of the squares less the square of the mean, which fp64 can afford. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, const T *b, T *y, long long x_stride,
                                  long long y_stride, float eps)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    double first = float(x[0]), sum = 0, squares = 0;
    for (int c = 0; c < HIDDEN; c++) {
        double shifted = float(x[c]) - first;
        sum += shifted;
        squares += shifted * shifted;
    }
    double mean = sum / HIDDEN, scale = rsqrt(squares / HIDDEN - mean * mean + eps);
    for (int c = 0; c < HIDDEN; c++)
        y[c] = T((float(x[c]) - first - mean) * scale * float(w[c]) + float(b[c]));
}
