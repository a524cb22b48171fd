/* ako
params: {ROWS: [4, 8, 16], CLUSTER: [1, 4, 6, 8, 16], DEPTH: [2, 4], WARM: [0, 64]}
where:
  - sm >= 90 && batch * ceil_div(heads, ROWS) * CLUSTER <= sm_count && (ROWS == 16 || heads > ROWS)
  - "num_kv_indices * page_size <= (CLUSTER == 1 ? 512 : 8192) || batch <= 2 && CLUSTER == 16"
  - CLUSTER == 1 || CLUSTER > 6 || batch * ceil_div(heads, ROWS) > 8
  - WARM > 0 || num_kv_indices * page_size > 4096
  - "DEPTH == (sm == 80 ? 3 : sm >= 90 && sm < 110 ? 4 : 2)"
  - ckv_dim % 64 == 0 && kpe_dim % 64 == 0 && ckv_dim <= 512 && kpe_dim <= 128
  - (q_nope.align | q_pe.align | ckv_cache.align | kpe_cache.align | output.align) % 16 == 0
grid: batch * ceil_div(heads, ROWS) * CLUSTER
cluster: CLUSTER
block: 384
shared: DEPTH * (64 * (ckv_dim + kpe_dim) + 2048) + 4 * ROWS * ckv_dim + 4096
chains: true
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
       2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
       batch, num_kv_indices, num_pages, sm_scale]
*/
/* A cluster splits each sequence and merges in shared memory: for few or short sequences, since
 * the longest sets the time. With fewer ROWS of heads to a block, more clusters read the same
 * tokens and each has less to merge. */
#include "worker.cuh"

extern "C" __global__ void __launch_bounds__(block_threads, 1) kernel(PARAMETERS)
{
    Op op = OPERANDS;
    Worker worker{op, batch * CLUSTER};
    worker.start(CLUSTER);
    FairSchedule schedule(op.table, worker.index / CLUSTER, CLUSTER);
#if CLUSTER > 1
    worker.attend(schedule, [](const Summer &summer, Crew) { Inbox::own().send(summer); });
    worker.merge_in_cluster(schedule.first_crew);
#else
    worker.attend(schedule, [](const Summer &, Crew) {});
#endif
}
