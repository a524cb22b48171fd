/* ako
params: {ROWS: [4, 8, 16], CLUSTER: [1, 2, 3, 6], DEPTH: [2, 3, 4], WARM: [0, 64], STRIPS: [1, 2], LANES: [1, 2, 4, 8]}
where:
  - "ROWS == 16 ? batch <= 1 << 20 : heads > ROWS && batch * heads <= (ROWS == 8 ? 256 : 32)"
  - CLUSTER == 1 || sm >= 90 && batch * ceil_div(heads, ROWS) * CLUSTER <= sm_count
  - "CLUSTER == 1 || batch * ceil_div(heads, ROWS) > (CLUSTER == 2 ? 32 : CLUSTER == 3 ? 16 : 4)"
  - "batch * heads > 512 ? LANES == 1 : STRIPS == 1 && LANES > 1 && (batch * heads > 64 ? LANES < 8 : LANES > 2)"
  - WARM > 0 || num_kv_indices * page_size > 4096
  - "DEPTH == (sm == 80 ? 3 : sm >= 90 && sm < 110 ? 4 : 2)"
  - ckv_dim % 64 == 0 && kpe_dim % 64 == 0 && ckv_dim <= 512 && kpe_dim <= 128
  - (q_nope.align | q_pe.align | ckv_cache.align | kpe_cache.align | output.align) % 16 == 0
scratch: (8 * ROWS * ckv_dim + 256) * max(sm_count, ceil_div(heads, ROWS))
chains: true
args: [q_nope, q_pe, ckv_cache, kpe_cache, kv_indptr, kv_indices, kv_last_page_len, output, lse,
       2 * q_nope.stride0, 2 * q_nope.stride1, 2 * q_pe.stride0, 2 * q_pe.stride1,
       2 * ckv_cache.stride0, 2 * ckv_cache.stride1, 2 * kpe_cache.stride0, 2 * kpe_cache.stride1,
       batch, num_kv_indices, num_pages, sm_scale,
       "(CLUSTER > 2 ? batch : max(sm_count / ceil_div(heads, ROWS) / CLUSTER, 1)) * CLUSTER",
       "CLUSTER > 1 ? CLUSTER : max(sm_count / ceil_div(heads, ROWS), 1) / batch", scratch]
launches:
  - kernel: attend
    grid: "(CLUSTER > 2 ? batch : max(sm_count / ceil_div(heads, ROWS) / CLUSTER, 1)) * CLUSTER * ceil_div(heads, ROWS)"
    cluster: CLUSTER
    block: 384
    shared: DEPTH * (64 * (ckv_dim + kpe_dim) + 2048) + (CLUSTER > 1) * (4 * ROWS * ckv_dim + 4096)
  - kernel: merge
    grid: ceil_div(batch * ceil_div(heads, ROWS) * ceil_div(min(heads, ROWS), 8) * ckv_dim / 16 / STRIPS *
      ceil_div(min(min(heads, ROWS), 8) * LANES, 8), 8)
    block: 256
*/
/* A fixed grid shares out the tokens, and a dependent launch merges its parts: for any batch. Where
 * the lengths let each sequence have a cluster, that merges sooner, and leaves the second idle. */
#include "parts.cuh"
#include "worker.cuh"

/* Its registers leave room for a block of `merge` to be ready on each multiprocessor. */
extern "C" __global__ void __launch_bounds__(512, 1)
    attend(PARAMETERS, int workers, int fair, void *scratch)
{
    Op op = OPERANDS;
    Worker worker{op, workers};
    worker.start(fair);
    BalancedSchedule schedule(op.table, worker.index, workers, fair);
    worker.attend(schedule, [&](const Summer &summer, Crew crew) {
#if CLUSTER > 1
        if (schedule.is_fair)
            return Inbox::own().send(summer);
#endif
        Parts(scratch, worker.unit, workers).store(summer, crew, worker.index - crew.first);
    });
#if CLUSTER > 1
    if (schedule.is_fair)
        worker.merge_in_cluster(schedule.first_crew);
#endif
}

extern "C" __global__ void __launch_bounds__(256, 4)
    merge(PARAMETERS, int workers, int fair, void *scratch)
{
    merge_parts<STRIPS, LANES, STRIPS == 1 ? 6 : 4>(OPERANDS, workers, fair, scratch);
}
