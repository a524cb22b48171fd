/* ako
params: {FAULT: [none, early_read, early_write]}
where: hidden * sizeof(T) % 16 == 0 && (x.align | w.align | y.align) % 16 == 0
grid: rows
block: 32
chains: true
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* A warp takes a row in 16-byte loads, and starts before the kernel before it has ended. */
#include "../corpus.cuh"

constexpr int WIDTH = 16 / sizeof(T);
struct alignas(16) Pack {
    T at[WIDTH];
};

__device__ void wait_for_predecessor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    const Pack *in = (const Pack *)(x + blockIdx.x * x_stride);
    if (HAS(early_write))
        y[blockIdx.x * y_stride + threadIdx.x] = T(0.0f);
    if (!HAS(early_read))
        wait_for_predecessor();
    float sum = 0;
    for (int p = threadIdx.x; p < HIDDEN / WIDTH; p += 32) {
        Pack pack = in[p];
        for (T value : pack.at)
            sum = fmaf(value, value, sum);
    }
    float scale = rsqrtf(warp_sum(sum) * (1.0f / HIDDEN) + eps);
    wait_for_predecessor();
    for (int p = threadIdx.x; p < HIDDEN / WIDTH; p += 32) {
        Pack pack = in[p], weights = ((const Pack *)w)[p];
        for (int i = 0; i < WIDTH; i++)
            pack.at[i] = T(float(pack.at[i]) * (scale * float(weights.at[i])));
        ((Pack *)(y + blockIdx.x * y_stride))[p] = pack;
    }
}
