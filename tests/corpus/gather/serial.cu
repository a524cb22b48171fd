/* ako
params:
  FAULT: [none, length_ignored, empty_bag_unwritten, full_bag_cut, repeats_skipped,
          zero_is_padding, last_entry_missed, index_in_16_bits]
grid: bags
block: width
args: [table, indices, lengths, y, entries]
*/
/* A thread sums one column of a bag. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *table, const int *indices, const int *lengths, T *y,
                                  int entries)
{
    indices += (long long)blockIdx.x * SLOTS;
    int length = HAS(length_ignored) ? SLOTS : lengths[blockIdx.x];
    if (HAS(empty_bag_unwritten) && length == 0)
        return;
    float sum = 0;
    for (int s = 0; s < (HAS(full_bag_cut) ? min(length, int(SLOTS) - 1) : length); s++) {
        long long index = HAS(index_in_16_bits) ? indices[s] & 0xffff : indices[s];
        if ((HAS(repeats_skipped) && s > 0 && index == indices[s - 1]) ||
            (HAS(zero_is_padding) && index == 0) ||
            (HAS(last_entry_missed) && index == entries - 1))
            continue;
        sum += float(table[index * WIDTH + threadIdx.x]);
    }
    y[thread_in_grid()] = T(sum);
}
