/* ako
params:
  FAULT: [none, plain_flag, no_fence]
where: rows <= 1024
scratch:
  parts: 4 * columns * ceil_div(rows, 16)
  flags: {bytes: 4 * ceil_div(rows, 16), zeroed: true}
grid: ceil_div(rows, 16)
block: 64
args: [x, y, rows, parts, flags]
*/
/* Each block waits for the running total of the one before, and adds 16 rows to it. `plain_flag` is
 * right on any GPU, since a store that is not volatile arrives as well. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *x, float *y, long long rows, float *parts, int *flags)
{
    int block = blockIdx.x;
    bool is_last = block == gridDim.x - 1;
    if (block > 0 && threadIdx.x == 0) {
        while (!*(volatile int *)&flags[block - 1])
            continue;
        flags[block - 1] = 0;
        __threadfence();
    }
    __syncthreads();
    for (int c = threadIdx.x; c < COLUMNS; c += blockDim.x) {
        float sum = block > 0 ? parts[(block - 1) * COLUMNS + c] : 0;
        for (int r = block * 16; r < rows && r < (block + 1) * 16; r++)
            sum += float(x[r * COLUMNS + c]);
        (is_last ? y : parts + block * COLUMNS)[c] = sum;
    }
    __syncthreads();
    if (is_last || threadIdx.x > 0)
        return;
    if (!HAS(no_fence))
        __threadfence();
    if (HAS(plain_flag))
        flags[block] = 1;
    else
        *(volatile int *)&flags[block] = 1;
}
