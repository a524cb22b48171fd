/* ako
params: {FAULT: [none, one_thread, mean_of_squares, sample_variance]}
grid: groups
block: 32
args: [x, y, eps]
*/
/* Running totals over a whole group, which take no notice of its channels. */
#include "../corpus.cuh"

constexpr int size = CHANNELS * PIXELS;

template <class Term> __device__ float total_of(Term term)
{
    float total = 0;
    for (int i = threadIdx.x; i < size && !(HAS(one_thread) && threadIdx.x);
         i += HAS(one_thread) ? 1 : 32)
        total += term(i);
    return warp_sum(total);
}

extern "C" __global__ void kernel(const T *x, T *y, float eps)
{
    x += blockIdx.x * (long long)size;
    y += blockIdx.x * (long long)size;
    float mean = total_of([&](int i) { return float(x[i]); }) / size;
    float centre = HAS(mean_of_squares) ? 0 : mean;
    float variance = total_of([&](int i) { return square(float(x[i]) - centre); }) /
                     (size - HAS(sample_variance));
    float scale = rsqrtf(fmaxf(variance - square(mean - centre), 0) + eps);
    for (int i = threadIdx.x; i < size; i += 32)
        y[i] = T((float(x[i]) - mean) * scale);
}
