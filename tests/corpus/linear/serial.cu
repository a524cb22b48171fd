/* ako
params: {FAULT: [none, addend_first, short_addend, tf32_operands]}
grid: ceil_div(m * n, 32)
block: 32
args: [a, b, c, y, m, alpha]
*/
/* A thread keeps one running total. It is still right if that starts at the addend. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *a, const T *b, const T *c, T *y, long long m,
                                  float alpha)
{
    long long at = thread_in_grid();
    if (at >= m * N)
        return;
    float addend = truncated(c[at], HAS(short_addend) ? 20 : 23);
    float total = HAS(none) ? 0 : addend;
    for (int p = 0; p < K; p++)
        total += (HAS(none) ? 1 : alpha) *
                 truncated(a[at / N * K + p], HAS(tf32_operands) ? 10 : 23) *
                 float(b[at % N * K + p]);
    y[at] = T(HAS(none) ? alpha * total + addend : total);
}
