/* ako
params: {FAULT: [none, missing_second_barrier, unguarded_edge]}
grid: ["ceil_div(m, 8)", "ceil_div(n, 8)"]
block: [8, 8]
args: [a, b, c, m]
*/
/* A block stages tiles of both matrices in shared memory. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *a, const T *b, T *c, long long m)
{
    __shared__ float a_tile[8][8], b_tile[8][8];
    int across = threadIdx.x, down = threadIdx.y;
    long long i = blockIdx.x * 8LL + down, first_j = blockIdx.y * 8LL;
    float sum = 0;
    for (int l = across; l - across < K; l += 8) {
        a_tile[down][across] = (i < m || HAS(unguarded_edge)) && l < K ? float(a[i * K + l]) : 0;
        b_tile[down][across] = first_j + down < N && l < K ? float(b[(first_j + down) * K + l]) : 0;
        __syncthreads();
        for (int step = 0; step < 8; step++)
            sum += a_tile[down][step] * b_tile[across][step];
        if (!HAS(missing_second_barrier))
            __syncthreads();
    }
    if (i < m && first_j + across < N)
        c[i * N + first_j + across] = T(sum);
}
