/* Finds a block's queries among sequences whose lengths only the device knows. */
#pragma once
#include <math.h>

constexpr int group_size = Q_HEADS / KV_HEADS;

/* The last index below `count` that `holds` for, given that it holds up to there and for 0. */
template <class F> __device__ __forceinline__ int last_where(int count, F holds)
{
    int low = 0;
    for (int high = count - 1; low < high;) {
        int middle = (low + high + 1) / 2;
        if (holds(middle))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* One head's Rows queries, from `position` in a sequence. */
template <int Rows> struct Tile {
    int head, start, length, position;

    /* Sequence s has the slots from (starts[s] + s * (Rows - 1)) / Rows on, which are enough, so no
     * running sum is needed. A slot has an item for each head. Later slots are longer: they go first. */
    __device__ __forceinline__ Tile(const int *starts, int tokens, int sequences, unsigned item)
    {
        auto first_slot = [&](int s) { return int((starts[s] + s * (Rows - 1ll)) / Rows); };
        int slot = (tokens + sequences * (Rows - 1ll)) / Rows - 1 - item / Q_HEADS;
        head = item % Q_HEADS;
        if (sequences == 1) {
            start = 0, length = tokens, position = slot * Rows;
            return;
        }
        int sequence = last_where(sequences, [&](int s) { return first_slot(s) <= slot; });
        start = starts[sequence];
        length = starts[sequence + 1] - start;
        position = (slot - first_slot(sequence)) * Rows;
    }
    __device__ bool is_empty() const { return position >= length; }
    /* How many keys its last query sees. */
    __device__ int keys() const { return min(position + Rows, length); }
};
