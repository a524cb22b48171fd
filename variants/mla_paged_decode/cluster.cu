/* ako
params: {ROWS: [4, 8, 16], TEAMS: [1, 2], DEPTH: [1, 2]}
where:
  - sm >= 90 && batch <= 2 && batch * ceil_div(heads, ROWS) * 16 <= sm_count
  - TEAMS + DEPTH == 3 && (ROWS < 16 || heads > 16)
  - ckv_dim % 64 == 0 && kpe_dim % 64 == 0 && ckv_dim <= 512 && kpe_dim <= min(ckv_dim, 128)
  - (q_nope.align | q_pe.align | ckv_cache.align | kpe_cache.align | output.align) % 16 == 0
grid: batch * ceil_div(heads, ROWS) * 16
cluster: 16
block: 128 * TEAMS
shared: TEAMS * (DEPTH * 32 * (ckv_dim + kpe_dim + 32) + min(heads, ROWS) * (ckv_dim + 8) * 4)
  + min(heads, ROWS) * ckv_dim * 4
chains: true
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
       2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A cluster splits each sequence and merges in shared memory: for one or two short sequences. With
 * fewer ROWS of heads to a block, more clusters read the same tokens and each has less to merge. */
#include "common/decode/clustered.cuh"
#include "mla.cuh"

extern "C" __global__ void __launch_bounds__(128 * TEAMS, 1) kernel(PARAMETERS)
{
    attend_clustered<Block<Op, TEAMS, 4, DEPTH>, 16>(OPERANDS);
}
