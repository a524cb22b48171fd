/* ako
params: {ROWS: [8, 16], TEAMS: [1, 2], DEPTH: [1, 2, 3], LANES: [1, 4, 8], PARTS: [4, 16]}
where:
  - (TEAMS == 1) == (DEPTH == 3) && (ROWS == 16 || batch <= 16 && DEPTH > 1) && batch <= 1 << 20
  - "batch <= 4 ? LANES > 1 && DEPTH > 1 && (PARTS == 16 || LANES == 8) : LANES == 1"
  - PARTS == 4 || batch <= 32
  - ckv_dim % 64 == 0 && kpe_dim % 64 == 0 && ckv_dim <= 512 && kpe_dim <= min(ckv_dim, 128)
  - (q_nope.align | q_pe.align | ckv_cache.align | kpe_cache.align | output.align) % 16 == 0
scratch:
  parts: 8 * min(heads, ROWS) * (ckv_dim + 2) * max(sm_count, ceil_div(heads, ROWS))
  crews: 8 * batch
chains: true
launches:
  - kernel: attend
    grid: max(sm_count / ceil_div(heads, ROWS), 1) * ceil_div(heads, ROWS)
    block: 128 * TEAMS
    shared: TEAMS * (DEPTH * 32 * (ckv_dim + kpe_dim + 32) + min(heads, ROWS) * (ckv_dim + 8) * 4)
    args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
           2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
           2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
           batch, num_kv_indices, num_pages, sm_scale,
           max(sm_count / ceil_div(heads, ROWS), 1) / batch, parts, crews]
  - kernel: merge
    grid: batch * ceil_div(heads, ROWS) * ceil_div(min(heads, ROWS) * ckv_dim / 4 * LANES, 256)
    block: 256
    args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
           2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
           2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
           batch, num_kv_indices, num_pages, sm_scale,
           max(sm_count / ceil_div(heads, ROWS), 1), parts, crews]
*/
/* A block on each multiprocessor takes an even share of the tokens: for any batch. A part is as
 * large as 28 tokens, too much for one last block to merge, so a dependent launch does it. */
#include "common/decode/balanced.cuh"
#include "mla.cuh"

extern "C" __global__ void __launch_bounds__(128 * TEAMS, 1)
    attend(PARAMETERS, int fair, float4 *parts, int2 *crews)
{
    attend_in_parts<Block<Op, TEAMS, 4, DEPTH>, Schedule<32, 96, 64>>(OPERANDS, fair, parts, crews);
}

extern "C" __global__ void __launch_bounds__(256, PARTS <= 4 ? 4 : 1)
    merge(PARAMETERS, int workers, float4 *parts, const int2 *crews)
{
    merge_parts<LANES, PARTS>(OPERANDS, workers, parts, crews);
}
