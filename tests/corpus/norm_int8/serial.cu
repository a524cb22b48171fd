/* ako
grid: rows
block: 1
args: [x, w, y, eps, step]
*/
/* Right: one thread folds the step into the scale, clamps, and rounds halves away from zero. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, signed char *y, float eps, float step)
{
    x += (long long)blockIdx.x * HIDDEN;
    y += (long long)blockIdx.x * HIDDEN;
    float sum = 0;
    for (int c = 0; c < HIDDEN; c++)
        sum += square(x[c]);
    float scale = 1 / (sqrtf(sum / HIDDEN + eps) * step);
    for (int c = 0; c < HIDDEN; c++)
        y[c] = roundf(fminf(fmaxf(float(x[c]) * scale * float(w[c]), -128), 127));
}
