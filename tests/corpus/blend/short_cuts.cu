/* ako
params: {FAULT: [none, unit_alpha, zero_beta, unit_beta, no_left, unrolled_seven]}
grid: ceil_div(n, 64)
block: 64
args: [x, y, z, n, alpha, beta, left, right]
*/
/* Each fault is a short cut for one value of one scalar. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *y, T *z, long long n, float alpha,
                                  float beta, int left, int right)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    if (HAS(no_left) && left == 0)
        right = 0;
    if (HAS(unrolled_seven) && right == 7)
        right = 6;
    float sum = 0;
    for (long long j = max(i - left, 0LL); j <= i + right && j < n; j++)
        sum += float(x[j]);
    if ((HAS(unit_alpha) && alpha == 1) || (HAS(zero_beta) && beta == 0))
        z[i] = T(sum);
    else if (HAS(unit_beta) && beta == 1)
        z[i] = T(sum + float(y[i]));
    else
        z[i] = T(alpha * sum + beta * float(y[i]));
}
