/* ako
grid: rows
block: 64
shared: 64 * 4
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Right: a tree in dynamic shared memory, and both of the permitted roundings. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    extern __shared__ float sums[];
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    sums[threadIdx.x] = 0;
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        sums[threadIdx.x] += square(x[c]);
    for (int by = 32; by > 0; by /= 2) {
        __syncthreads();
        if (threadIdx.x < by)
            sums[threadIdx.x] += sums[threadIdx.x + by];
    }
    __syncthreads();
    float scale = rsqrtf(sums[0] / HIDDEN + eps);
    for (int c = threadIdx.x; c < HIDDEN; c += 64)
        y[c] = T(float(x[c]) * scale) * w[c];
}
