/* ako
params: {FAULT: [none, rounded_rate, rate_off]}
grid: ceil_div(n, 32)
block: 32
args: [x, y, n, rate]
*/
/* A rate of 0.9 makes many ties, and a rounded one moves every result one way. Both are right. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, T *y, long long n, float rate)
{
    float factor = HAS(rounded_rate) ? float(T(rate))

                   : HAS(rate_off) ? rate * 1.001f
                                   : rate;
    if (long long i = thread_in_grid(); i < n)
        y[i] = T(float(x[i]) * factor);
}
