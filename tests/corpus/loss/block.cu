/* ako
params: {FAULT: [none, empty_mask, full_mask, max_skips_last, max_from_mask_value, label_zero_ignored, no_ignored_label]}
grid: rows
block: 64
args: [logits, keep, labels, loss]
*/
/* A block takes a row in two passes. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *logits, const signed char *keep, const long long *labels,
                                  float *loss)
{
    long long row = blockIdx.x, label = labels[row];
    logits += row * CLASSES;
    float top = HAS(max_from_mask_value) ? -1e4f : -INFINITY, kept = 0, total = 0;
    for (int c = threadIdx.x; c < CLASSES - HAS(max_skips_last); c += 64)
        top = fmaxf(top, float(logits[c]));
    top = block_max(top);
    for (int c = threadIdx.x; c < CLASSES; c += 64) {
        kept += keep[row * CLASSES + c];
        total += expf(float(logits[c]) - top);
    }
    kept = block_sum(kept);
    total = block_sum(total);
    kept = HAS(full_mask) ? fminf(kept, CLASSES - 1) : kept;
    bool ignored = HAS(no_ignored_label) ? false : HAS(label_zero_ignored) ? label <= 0 : label < 0;
    if (threadIdx.x == 0)
        loss[row] = ignored || (kept == 0 && !HAS(empty_mask))
                        ? 0
                        : (logf(total) + top - float(logits[label])) * CLASSES / kept;
}
