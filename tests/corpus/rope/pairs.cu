/* ako
params: {FAULT: [none, interleaved_pairs, position_ignored, reads_own_result]}
grid: tokens
block: dim / 2
args: [q, positions, cosines, sines]
*/
/* A thread rotates a pair. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(T *q, const long long *positions, const float *cosines,
                                  const float *sines)
{
    int pair = threadIdx.x;
    long long angle = (HAS(position_ignored) ? 0 : positions[blockIdx.x]) * (DIM / 2) + pair;
    T *first = q + (long long)blockIdx.x * DIM + (HAS(interleaved_pairs) ? 2 * pair : pair);
    T *second = first + (HAS(interleaved_pairs) ? 1 : DIM / 2);
    float a = *first, b = *second;
    *first = T(a * cosines[angle] - b * sines[angle]);
    *second = T(b * cosines[angle] + (HAS(reads_own_result) ? float(*first) : a) * sines[angle]);
}
