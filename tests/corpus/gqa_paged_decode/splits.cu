/* ako
params:
  FAULT: [none, rounded_weights, dropped_token, token_not_in_sums, token_not_in_total, capped_length,
          sums_in_16_bits, partials_in_16_bits, splits_not_rescaled, max_from_zero, last_page_full,
          masks_by_multiplying, first_page_only, empty_unwritten, empty_gives_nan, empty_lse_is_zero,
          natural_lse, interleaved_groups, fixed_scale, page_in_32_bits, reads_to_the_list_end]
where:
  - q.stride0 == q_heads * head_dim && q.stride1 == head_dim
  - k_cache.stride1 == kv_heads * head_dim && k_cache.stride2 == head_dim
  - v_cache.stride0 == page_size * kv_heads * head_dim
grid: batch
block: q_heads
args: [q, k_cache, v_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse, k_cache.stride0,
       num_kv_indices, sm_scale]
*/
#include "../paged.cuh"

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *indptr,
                                  const int *indices, const int *last_page_len, T *output,
                                  float *lse, long long k_stride, int listed, float scale)
{
    long long head = (long long)blockIdx.x * Q_HEADS + threadIdx.x;
    int kv_head =
        HAS(interleaved_groups) ? threadIdx.x % KV_HEADS : threadIdx.x / (Q_HEADS / KV_HEADS);
    auto score = [&](int page, int slot) {
        long long start = HAS(page_in_32_bits) ? int(page * k_stride) : page * k_stride;
        return dot<HEAD_DIM>(q + head * HEAD_DIM,
                             k + start + (slot * KV_HEADS + kv_head) * HEAD_DIM) *
               (HAS(fixed_scale) ? 0.1f : scale);
    };
    auto value = [&](int page, int slot) {
        return v + ((page * PAGE_SIZE + slot) * KV_HEADS + kv_head) * HEAD_DIM;
    };
    if (HAS(reads_to_the_list_end))
        touch(value(indices[listed - 1], 0));
    attend<HEAD_DIM>({indptr, indices, last_page_len}, blockIdx.x, score, value,
                     output + head * HEAD_DIM, lse + head);
}
