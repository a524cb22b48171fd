/* ako
params: {FAULT: [none, other_functions, forms_confused, clamped_weight]}
grid: ceil_div(n, 32)
block: 32
args: [x, w, exact, rough, n]
*/
/* It is right to reach erf by way of erfc, and tanh by way of exp. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *exact, T *rough, long long n)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    float v = x[i], weight = HAS(clamped_weight) ? fminf(w[i], 4000) : float(w[i]);
    float inner = 0.7978845608f * (v + 0.044715f * v * v * v);
    float by_erf = HAS(other_functions) ? erfcf(-v * 0.70710678f) : 1 + erff(v * 0.70710678f);
    float by_tanh = 1 + (HAS(other_functions) ? 1 - 2 / (1 + expf(2 * inner)) : tanhf(inner));
    exact[i] = T(0.5f * v * (HAS(forms_confused) ? by_tanh : by_erf) * weight);
    rough[i] = T(0.5f * v * by_tanh * weight);
}
