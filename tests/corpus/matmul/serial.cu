/* ako
params:
  FAULT: [none, dropped_term, dropped_tail, sum_in_16_bits, products_in_16_bits, tf32_operands,
          transposed_b, through_fp16]
grid: ceil_div(m * n, 32)
block: 32
args: [a, b, c, m]
*/
/* A thread sums one output in order. */
#include "../corpus.cuh"

__device__ float operand(float value)
{
    return HAS(tf32_operands)  ? truncated(value * (1 + 0x1p-11f), 10)
           : HAS(through_fp16) ? float(__half(value))
                               : value;
}

extern "C" __global__ void kernel(const T *a, const T *b, T *c, long long m)
{
    long long i = thread_in_grid() / N, j = thread_in_grid() % N;
    if (i >= m)
        return;
    float sum = 0;
    for (int l = 0; l < (HAS(dropped_tail) ? K / 8 * 8 : K); l++) {
        float term = operand(a[i * K + l]) * operand(b[HAS(transposed_b) ? l * N + j : j * K + l]);
        if (!(HAS(dropped_term) && l == K / 3))
            sum += HAS(products_in_16_bits) ? float(T(term)) : term;
        if (HAS(sum_in_16_bits))
            sum = T(sum);
    }
    c[i * N + j] = T(sum);
}
