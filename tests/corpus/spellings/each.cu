/* ako
params: {FAULT: [none, max_for_min]}
grid: ceil_div(n, 32)
block: 32
args: [x, y, n]
*/
/* The reference's own words. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const float *x, float *y, long long n)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    float v = x[i];
    y[i] = expf(v) + exp2f(v) + expm1f(v) + logf(v) + log2f(v) + log1pf(v) + sqrtf(v) + rsqrtf(v) +
           tanhf(v) + erff(v) + erfcf(v) + sinf(v) + cosf(v) + tanf(v) + powf(v, 1.5f) +
           fmaf(v, v, 2) + copysignf(v, -1) + fabsf(v - 1) + fmaxf(v, 1) +
           (HAS(max_for_min) ? fmaxf(v, 0.5f) : fminf(v, 0.5f)) + rintf(v) + roundf(v) + floorf(v) +
           ceilf(v) + truncf(v);
}
