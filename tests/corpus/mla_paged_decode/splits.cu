/* ako
params:
  FAULT: [none, rounded_weights, dropped_token, token_not_in_sums, token_not_in_total, sums_in_16_bits,
          partials_in_16_bits, masks_by_multiplying, empty_gives_nan, no_positions, scores_in_16_bits]
where:
  - q_nope.stride0 == heads * ckv_dim && q_pe.stride0 == heads * kpe_dim
  - ckv_cache.stride0 == page_size * ckv_dim && kpe_cache.stride0 == page_size * kpe_dim
grid: batch
block: heads
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse, sm_scale]
*/
#include "../paged.cuh"

extern "C" __global__ void kernel(const T *q_nope, const T *q_pe, const T *ckv, const T *kpe,
                                  const int *indptr, const int *indices, const int *last_page_len,
                                  T *output, float *lse, float scale)
{
    long long head = (long long)blockIdx.x * HEADS + threadIdx.x;
    auto value = [&](int page, int slot) { return ckv + (page * PAGE_SIZE + slot) * CKV_DIM; };
    auto score = [&](int page, int slot) {
        float sum = dot<CKV_DIM>(q_nope + head * CKV_DIM, value(page, slot));
        if (!HAS(no_positions))
            sum += dot<KPE_DIM>(q_pe + head * KPE_DIM, kpe + (page * PAGE_SIZE + slot) * KPE_DIM);
        return scale * (HAS(scores_in_16_bits) ? float(T(sum)) : sum);
    };
    attend<CKV_DIM>({indptr, indices, last_page_len}, blockIdx.x, score, value,
                    output + head * CKV_DIM, lse + head);
}
