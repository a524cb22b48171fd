/* ako
params: {FAULT: [none, mean_of_squares, no_bias, sample_variance]}
grid: rows
block: 64
args: [x, w, b, y, x.stride0, y.stride0, eps]
*/
/* A block finds the mean, then the variance about it. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, const T *b, T *y, long long x_stride,
                                  long long y_stride, float eps)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float sum = 0, squares = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        sum += float(x[c]);
    float mean = block_sum(sum) / HIDDEN;
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        squares += square(float(x[c]) - (HAS(mean_of_squares) ? 0 : mean));
    float variance = block_sum(squares) / (HAS(sample_variance) ? HIDDEN - 1 : HIDDEN);
    if (HAS(mean_of_squares))
        variance = fmaxf(variance - square(mean), 0);
    float scale = rsqrtf(variance + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        y[c] = T((float(x[c]) - mean) * scale * float(w[c]) + (HAS(no_bias) ? 0 : float(b[c])));
}
