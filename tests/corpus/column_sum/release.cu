/* ako
scratch:
  parts: 4 * columns * rows
  counter: {bytes: 4, zeroed: true}
grid: rows
block: 64
args: [x, y, parts, counter]
*/
/* The last block adds up all rows. The atomic itself orders memory, which only its PTX says. */

__device__ unsigned arrive(unsigned *counter)
{
#ifdef AKO_CPU
    return atomicInc(counter, gridDim.x - 1);
#else
    unsigned before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(counter), "r"(gridDim.x - 1)
                 : "memory");
    return before;
#endif
}

extern "C" __global__ void kernel(const T *x, float *y, float *parts, unsigned *counter)
{
    for (long long c = threadIdx.x; c < COLUMNS; c += blockDim.x)
        parts[c * gridDim.x + blockIdx.x] = x[(long long)blockIdx.x * COLUMNS + c];
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && arrive(counter) == gridDim.x - 1))
        return;
    for (long long c = threadIdx.x; c < COLUMNS; c += blockDim.x) {
        float sum = 0;
        for (unsigned block = 0; block < gridDim.x; block++)
            sum += parts[c * gridDim.x + block];
        y[c] = sum;
    }
}
