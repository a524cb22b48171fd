/* ako
params: {FAULT: [none, bias_first, short_bias, dropped_term, tf32_operands]}
grid: ceil_div(n, 32)
block: 32
args: [x, w, bias, y, n]
*/
/* A thread keeps one running total. It is still right if that starts at the bias. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, const T *bias, T *y, long long n)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    float addend = truncated(bias[i], HAS(short_bias) ? 20 : 23);
    float total = HAS(none) ? 0 : addend;
    for (int term = HAS(dropped_term); term < CHANNELS * 9; term++)
        total += truncated(x[term / 9 * (n + 8) + i + term % 9], HAS(tf32_operands) ? 10 : 23) *
                 float(w[term]);
    y[i] = T(HAS(none) ? total + addend : total);
}
