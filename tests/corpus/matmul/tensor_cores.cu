/* ako
where: sizeof(T) == 2
grid: ["ceil_div(m, 16)", "ceil_div(n, 16)"]
block: 32
args: [a, b, c, m]
*/
/* Right: tensor cores, whose sums truncate. */
#include "../corpus.cuh"

#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void kernel(const T *a, const T *b, T *c, long long m)
{
    __shared__ __align__(32) T a_tile[256], b_tile[256];
    __shared__ __align__(32) float c_tile[256];
    fragment<matrix_a, 16, 16, 16, T, row_major> a_part;
    fragment<matrix_b, 16, 16, 16, T, col_major> b_part;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    long long i = blockIdx.x * 16LL, j = blockIdx.y * 16LL;
    for (int l = threadIdx.x % 16; l - int(threadIdx.x % 16) < K; l += 16) {
        for (int at = threadIdx.x; at < 256; at += 32) {
            a_tile[at] = i + at / 16 < m && l < K ? a[(i + at / 16) * K + l] : T(0);
            b_tile[at] = j + at / 16 < N && l < K ? b[(j + at / 16) * K + l] : T(0);
        }
        __syncwarp();
        load_matrix_sync(a_part, a_tile, 16);
        load_matrix_sync(b_part, b_tile, 16);
        mma_sync(sums, a_part, b_part, sums);
        __syncwarp();
    }
    store_matrix_sync(c_tile, sums, 16, mem_row_major);
    __syncwarp();
    for (int at = threadIdx.x; at < 256; at += 32)
        if (i + at / 16 < m && j + at % 16 < N)
            c[(i + at / 16) * N + j + at % 16] = T(c_tile[at]);
}
