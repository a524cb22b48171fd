/* ako
params: {FAULT: [none, masked_lane, no_rescale]}
grid: rows
block: 32
args: [x, y, x.stride0, y.stride0]
*/
/* A warp keeps a running maximum and total, with fast intrinsics. */
#include "../corpus.cuh"

/* exp(a - top), where a masked value gives 0 even if all so far were masked. */
__device__ float below(float a, float top)
{
    return a == -INFINITY && !HAS(masked_lane) ? 0 : __expf(a - top);
}

extern "C" __global__ void kernel(const T *x, T *y, long long x_stride, long long y_stride)
{
    x += blockIdx.x * x_stride;
    y += blockIdx.x * y_stride;
    float top = -INFINITY, total = 0;
    for (int c = threadIdx.x; c < COLUMNS; c += 32) {
        float next = fmaxf(top, x[c]);
        total = total * (HAS(no_rescale) ? 1 : below(top, next)) + below(x[c], next);
        top = next;
    }
    float row_top = warp_max(top), scale = __fdividef(1, warp_sum(total * below(top, row_top)));
    for (int c = threadIdx.x; c < COLUMNS; c += 32)
        y[c] = T(__expf(float(x[c]) - row_top) * scale);
}
