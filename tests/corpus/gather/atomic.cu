/* ako
params: {FAULT: [none, plain_add]}
grid: bags
block: 64
args: [table, indices, lengths, y, entries]
*/
/* A block adds all elements of a bag into shared memory, in any order. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *table, const int *indices, const int *lengths, T *y,
                                  int entries)
{
    __shared__ float sums[WIDTH];
    long long bag = blockIdx.x;
    for (int c = threadIdx.x; c < WIDTH; c += 64)
        sums[c] = 0;
    __syncthreads();
    for (int at = threadIdx.x; at < lengths[bag] * WIDTH; at += 64) {
        float term = table[(long long)indices[bag * SLOTS + at / WIDTH] * WIDTH + at % WIDTH];
        if (HAS(plain_add))
            sums[at % WIDTH] += term;
        else
            atomicAdd(&sums[at % WIDTH], term);
    }
    __syncthreads();
    for (int c = threadIdx.x; c < WIDTH; c += 64)
        y[bag * WIDTH + c] = T(sums[c]);
}
