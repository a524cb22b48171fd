/* ako
grid: rows
block: 1
args: [x, w, b, y, x.stride0, y.stride0, eps]
*/
/* Right: Welford's running mean, in one thread. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, const T *b, T *y, long long x_stride,
                                  long long y_stride, float eps)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float mean = 0, squares = 0;
    for (int c = 0; c < HIDDEN; c++) {
        float step = float(x[c]) - mean;
        mean += step / (c + 1);
        squares += step * (float(x[c]) - mean);
    }
    for (int c = 0; c < HIDDEN; c++)
        y[c] = T((float(x[c]) - mean) * rsqrtf(squares / HIDDEN + eps) * float(w[c]) + float(b[c]));
}
