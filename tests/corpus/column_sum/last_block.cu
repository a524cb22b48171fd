/* ako
params:
  FAULT: [none, one_fence, no_barrier, no_fence, early_fence]
scratch:
  parts: 4 * columns * ceil_div(rows, 16)
  counter: {bytes: 4, zeroed: true}
grid: ceil_div(rows, 16)
block: 128
args: [x, y, rows, parts, counter]
*/
/* Each block adds up 16 rows, and the last one to finish adds up their parts. `one_fence` is right:
 * after the barrier, one thread's fence covers the stores of all. */
#include "../corpus.cuh"

__device__ bool is_last_block(unsigned *counter)
{
    if (HAS(none) || HAS(no_barrier))
        __threadfence();
    if (!HAS(no_barrier))
        __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0) {
        if (HAS(one_fence))
            __threadfence();
        is_last = atomicInc(counter, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last);
}

extern "C" __global__ void kernel(const T *x, float *y, long long rows, float *parts,
                                  unsigned *counter)
{
    if (HAS(early_fence))
        __threadfence();
    for (int c = threadIdx.x; c < COLUMNS; c += blockDim.x) {
        float sum = 0;
        for (long long r = blockIdx.x * 16LL; r < rows && r < (blockIdx.x + 1) * 16LL; r++)
            sum += float(x[r * COLUMNS + c]);
        parts[(long long)blockIdx.x * COLUMNS + c] = sum;
    }
    if (!is_last_block(counter))
        return;
    for (int c = threadIdx.x; c < COLUMNS; c += blockDim.x) {
        float sum = 0;
        for (long long block = 0; block < gridDim.x; block++)
            sum += parts[block * COLUMNS + c];
        y[c] = sum;
    }
}
