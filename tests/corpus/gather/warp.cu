/* ako
grid: [bags, width]
block: 32
args: [table, indices, lengths, y, entries]
*/
/* Right: a warp shares the entries of one output. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *table, const int *indices, const int *lengths, T *y,
                                  int entries)
{
    long long bag = blockIdx.x;
    float sum = 0;
    for (int s = threadIdx.x; s < lengths[bag]; s += 32)
        sum += float(table[(long long)indices[bag * SLOTS + s] * WIDTH + blockIdx.y]);
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        y[bag * WIDTH + blockIdx.y] = T(sum);
}
