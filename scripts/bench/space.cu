/* An RMSNorm with many settings, for comparing tuners. tuning.py adds what each tuner needs. */
struct alignas(COUNT * sizeof(T)) Values {
    T at[COUNT];
};
constexpr int packs = HIDDEN / COUNT, unroll = UNROLL;

__device__ void normalise(const Values *x, const Values *w, Values *y, float eps, float *partials)
{
    float squares = 0;
#pragma unroll unroll
    for (int pack = threadIdx.x; pack < packs; pack += THREADS) {
        Values values = x[pack];
        for (int i = 0; i < COUNT; i++)
            squares += float(values.at[i]) * float(values.at[i]);
    }
    for (int distance = 16; distance > 0; distance /= 2)
        squares += __shfl_xor_sync(0xffffffffu, squares, distance);
    if (threadIdx.x % 32 == 0)
        partials[threadIdx.x / 32] = squares;
    __syncthreads();
    squares = 0;
    for (int warp = 0; warp < THREADS / 32; warp++)
        squares += partials[warp];
    float scale = rsqrtf(squares / HIDDEN + eps);
#pragma unroll unroll
    for (int turn = threadIdx.x; turn < packs; turn += THREADS) {
        int pack = BACKWARDS ? packs - 1 - turn : turn;
        Values values = x[pack], weights = w[pack];
        for (int i = 0; i < COUNT; i++)
            values.at[i] = T(float(values.at[i]) * scale * float(weights.at[i]));
        y[pack] = values;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    kernel(const T *x, const T *w, T *y, long long x_stride, long long y_stride, int rows,
           float eps)
{
    __shared__ float partials[GROUP][THREADS / 32];
#pragma unroll 1
    for (int i = 0; i < GROUP; i++) {
        long long row = (long long)blockIdx.x * GROUP + i;
        if (row < rows)
            normalise((const Values *)(x + row * x_stride), (const Values *)w,
                      (Values *)(y + row * y_stride), eps, partials[i]);
    }
}
