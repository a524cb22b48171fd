/* ako
params:
  FAULT: [none, never_written, dropped_row, first_half, second_half, last_unwritten, read_before,
          read_past, write_before, write_past, write_in_gap, write_in_next_row, changed_input,
          ignored_stride, assumed_alignment, offset_in_32_bits, stride_in_32_bits, even_rows_only,
          unsigned_offset]
grid: rows
block: 64
args: [x, w, y, x.stride0, y.stride0, rows, eps]
*/
/* Right values in the wrong places. */
#include "row.cuh"

extern "C" __global__ void kernel(const T *x, const T *w, T *y, long long x_stride,
                                  long long y_stride, long long rows, float eps)
{
    long long row = blockIdx.x;
    bool is_first = row == 0 && threadIdx.x == 0, is_last = row == rows - 1 && threadIdx.x == 0;
    if (HAS(never_written) || (HAS(dropped_row) && row == 5) ||
        (HAS(even_rows_only) && row >= rows / 2 * 2))
        return;
    x += HAS(ignored_stride)      ? row * HIDDEN
         : HAS(stride_in_32_bits) ? int(row * x_stride)
                                  : row * x_stride;
    y += HAS(offset_in_32_bits) ? int(row * y_stride)
         : HAS(unsigned_offset) ? (long long)unsigned(row * y_stride)
                                : row * y_stride;
    if (HAS(assumed_alignment))
        __stcg((uint4 *)y, __ldcg((const uint4 *)x));
    normalise(x, w, y, eps, HAS(second_half) ? HIDDEN / 2 : 0,
              HAS(first_half) ? HIDDEN / 2 : HIDDEN - (HAS(last_unwritten) && row == rows - 1));
    if (HAS(read_before) && is_first)
        touch(x - 1);
    if (HAS(read_past) && is_last)
        touch(x + HIDDEN);
    if (HAS(write_before) && is_first)
        y[-1] = T(0);
    if ((HAS(write_past) && is_last) || (HAS(write_in_gap) && is_first && y_stride > HIDDEN) ||
        (HAS(write_in_next_row) && row < rows - 1))
        y[HIDDEN] = T(0);
    if (HAS(changed_input) && is_last && x != y)
        *(T *)x = T(0);
}
