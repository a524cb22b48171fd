/* ako
params: {FAULT: [none, clamped_below, clamped_above, no_labels]}
grid: 1
block: 32
args: [a, b, labels, mean, rows]
*/
/* One warp takes the rows in turn. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *a, const T *b, const int *labels, float *mean,
                                  long long rows)
{
    float total = 0, count = 0;
    for (long long row = 0; row < rows; row++, a += WIDTH, b += WIDTH) {
        float both = 0, left = 0, right = 0;
        for (int c = threadIdx.x; c < WIDTH; c += 32) {
            both += float(a[c]) * float(b[c]);
            left += square(a[c]);
            right += square(b[c]);
        }
        float cosine =
            warp_sum(both) * rsqrtf(warp_sum(left) + 1e-8f) * rsqrtf(warp_sum(right) + 1e-8f);
        cosine = HAS(clamped_below)   ? fmaxf(cosine, -0.9f)
                 : HAS(clamped_above) ? fminf(cosine, 0.9f)
                                      : cosine;
        total += labels[row] < 0 ? 0 : cosine;
        count += labels[row] >= 0;
    }
    if (threadIdx.x == 0)
        *mean = total / (HAS(no_labels) ? count : fmaxf(count, 1));
}
