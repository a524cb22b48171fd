/* ako
params: {FAULT: [none, tail_of_2, tail_of_4, whole_scalar]}
grid: ceil_div(n, 256)
block: 32
args: [x, y, n, cap]
*/
/* A thread takes eight elements, with no bounds checks where the size and addresses allow it. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, T *y, long long n, float cap)
{
    long long first = thread_in_grid() * 8;
    int unit = HAS(tail_of_4) ? 4 : 8;
    bool is_fast =
        (n % unit == 0 || (HAS(tail_of_2) && n % 4 == 2)) && ((size_t)x | (size_t)y) % 16 == 0;
    if (is_fast && first + 8 > n)
        return;
    for (long long i = first; i < first + 8 && (is_fast || i < n); i++)
        y[i] = T(2 * fminf(float(x[i]), HAS(whole_scalar) ? truncf(cap) : cap));
}
