/* ako
grid: rows
block: hidden
args: [y]
*/
/* A thread for each column, which cannot be launched for a wide row. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(T *y)
{
    y[threadIdx.x] = T(0);
}
