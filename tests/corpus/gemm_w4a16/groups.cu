/* ako
params:
  FAULT: [none, not_repacked, nibbles_swapped, signed_nibbles, zero_fixed_at_8, next_groups_scale,
          dropped_term, partials_in_16_bits, scaled_weights_rounded]
grid: m
block: n
args: [a, w, scales, zeros, y, a.stride0, y.stride0]
*/
/* A thread for each output, which scales each group's sum. */
#include "../corpus.cuh"

__device__ int level_at(const unsigned char *w, int row, int column)
{
    int unit = row / 16 * (K / 128) + column / 128, c = column % 128;
    int at = unit * 2048 + c / 64 * 1024 + row % 8 * 128 + c / 8 % 4 * 32 + c / 32 % 2 * 16 +
             c / 4 % 2 * 8 + c % 2 * 4 + c / 2 % 2 * 2 + row / 8 % 2;
    at = HAS(not_repacked) ? row * K + column : at ^ HAS(nibbles_swapped);
    int level = w[at / 2] >> at % 2 * 4 & 15;
    return HAS(signed_nibbles) ? (level ^ 8) - 8 : level;
}

extern "C" __global__ void kernel(const T *a, const unsigned char *w, const T *scales,
                                  const signed char *zeros, T *y, long long a_stride,
                                  long long y_stride)
{
    constexpr int groups = K / 128;
    int row = threadIdx.x;
    auto place = [&](int group) {
        return (row / 16 * groups + group) * 16 + row % 8 * 2 + row / 8 % 2;
    };
    float total = 0;
    for (int group = 0; group < groups; group++) {
        float scale = scales[place((group + HAS(next_groups_scale)) % groups)], sum = 0;
        int zero = HAS(zero_fixed_at_8) ? 8 : zeros[place(group)];
        for (int c = 128 * group; c < 128 * group + 128; c++) {
            float weight = level_at(w, row, c) - zero;
            if (HAS(scaled_weights_rounded))
                weight = T(weight * scale);
            if (!HAS(dropped_term) || c != K - 77)
                sum += float(a[blockIdx.x * a_stride + c]) * weight;
        }
        sum *= HAS(scaled_weights_rounded) ? 1 : scale;
        total += HAS(partials_in_16_bits) ? float(T(sum)) : sum;
    }
    y[blockIdx.x * y_stride + row] = T(total);
}
