/* ako
params: {FAULT: [none, small_variance_lost, step_in_16_bits]}
grid: ceil_div(n, 64)
block: 64
args: [new_p, g, new_m, new_v, n, rate, decay, step]
*/
/* A thread updates one parameter. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(T *p, const T *g, float *m, float *v, long long n, float rate,
                                  float decay, int step)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    float gradient = g[i], variance = HAS(small_variance_lost) && v[i] < 1e-6F ? 0 : v[i];
    float correction = 1 - powf(decay, HAS(step_in_16_bits) ? short(step) : step);
    m[i] = 0.9F * m[i] + 0.1F * gradient;
    v[i] = decay * variance + (1 - decay) * square(gradient);
    p[i] = T(float(p[i]) - rate * m[i] / (sqrtf(v[i]) * rsqrtf(correction) + 1e-8F));
}
