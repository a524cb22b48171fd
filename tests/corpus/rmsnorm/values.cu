/* ako
params:
  FAULT: [none, capped_row, dropped_tail, dropped_warp, dropped_term, even_only, no_eps, fixed_eps,
          eps_outside_root, no_weight, padded_count, sum_in_16_bits, truncated_output, scale_off,
          square_overflows, clamped_input, normal_inputs_only, shared_assumed_zero, missing_barrier,
          count_off_by_one]
grid: rows
block: 64
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Wrong values in the right places. */
#include "row.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    normalise(x + blockIdx.x * x_stride, w, y + blockIdx.x * y_stride, eps);
}
