/* ako
params: {FAULT: [none, fast_intrinsics, waves_in_16_bits, short_pi]}
grid: ceil_div(n, 64)
block: 64
args: [x, angle, y, n]
*/
/* A thread turns one pair. With fast intrinsics it is still right. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const float *angle, T *y, long long n)
{
    long long i = thread_in_grid();
    if (i >= n)
        return;
    float turn = HAS(short_pi) ? fmodf(angle[i], 2 * 3.14159F) : angle[i];
    float sine = HAS(fast_intrinsics) ? __sinf(turn) : sinf(turn);
    float cosine = HAS(fast_intrinsics) ? __cosf(turn) : cosf(turn);
    if (HAS(waves_in_16_bits))
        sine = __half(sine), cosine = __half(cosine);
    float first = x[2 * i], second = x[2 * i + 1];
    y[2 * i] = T(first * cosine - second * sine);
    y[2 * i + 1] = T(second * cosine + first * sine);
}
