/* ako
params:
  FAULT: [none, not_repacked, unsigned_bytes, stops_at_minus_127, dropped_term, partials_in_16_bits,
          rounded_before_scale]
grid: m
block: n
args: [a, w, scales, y, a.stride0, y.stride0]
*/
/* A thread for each output, with one sum for the even columns and one for the odd. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *a, const signed char *w, const T *scales, T *y,
                                  long long a_stride, long long y_stride)
{
    int row = threadIdx.x;
    float sums[2] = {};
    for (int c = 0; c < K; c++) {
        int at = row / 16 * 16 * K + c / 32 * 512 + row % 8 * 64 + c % 32 * 2 + row / 8 % 2;
        int weight = w[HAS(not_repacked) ? row * K + c : at];
        weight = HAS(unsigned_bytes) ? weight & 255 : weight;
        weight = HAS(stops_at_minus_127) ? max(weight, -127) : weight;
        if (!HAS(dropped_term) || c != K - 77)
            sums[c % 2] += float(a[blockIdx.x * a_stride + c]) * weight;
    }
    float sum = (HAS(partials_in_16_bits) ? float(T(sums[0])) : sums[0]) + sums[1];
    sum = HAS(rounded_before_scale) ? float(T(sum)) : sum;
    y[blockIdx.x * y_stride + row] = T(sum * float(scales[row]));
}
