/* ako
params: {WARPS: [4, 8], STRIPS: [1, 2], KEYS: [32, 64, 128]}
where:
  - head_dim % 16 == 0 && head_dim <= 256 && (q.align | k.align | v.align | o.align) % 16 == 0
  - WARPS * STRIPS <= 8 && STRIPS * (head_dim + KEYS) <= 384 && (KEYS > 32 || head_dim > 96)
  - (16 * WARPS * STRIPS + 2 * KEYS) * (head_dim + 8) * 2 <= 99 * 1024
grid: (tokens + sequences * (16 * WARPS * STRIPS - 1)) / (16 * WARPS * STRIPS) * q_heads
block: 32 * WARPS
shared: (16 * WARPS * STRIPS + 2 * KEYS) * (head_dim + 8) * 2
chains: true
args: [q, k, v, starts, o, q.stride0, q.stride1, k.stride0, k.stride1, v.stride0, v.stride1,
       o.stride0, o.stride1, tokens, sequences, sm_scale]
*/
/* Flash attention on mma.sync, for sm_80 and up. A warp holds STRIPS strips of 16 queries. Values
 * load during the product with the keys, and the next keys during the product with the values. */
#include "common/chain.cuh"
#include "common/mma.cuh"
#include "online.cuh"
#include "sequences.cuh"

constexpr int threads = 32 * WARPS, rows = 16 * WARPS * STRIPS;
constexpr int pitch = HEAD_DIM + 8; /* so that eight rows fall in different banks */

/* Rows from `present` on become zeros, so that no other sequence's values are read. */
template <int Rows>
__device__ __forceinline__ void fetch(T *to, const T *from, long long stride, int present)
{
    constexpr int chunks = HEAD_DIM / 8;
#pragma unroll
    for (int i = 0; i < divide_up(Rows * chunks, threads); i++) {
        unsigned chunk = threadIdx.x + i * threads;
        int row = chunk / chunks, column = chunk % chunks * 8;
        if (Rows * chunks % threads == 0 || row < Rows)
            copy_async(to + row * pitch + column,
                       from + (row < present ? row * stride : 0) + column, row < present);
    }
    copies_commit();
}

__device__ __forceinline__ float (&fragment(float *values, int index))[4]
{
    return *(float(*)[4])(values + 4 * index);
}

__device__ __forceinline__ void add_scores(float (&scores)[STRIPS][KEYS / 2], const T *queries,
                                           const T *keys)
{
    int lane = threadIdx.x % 32;
    queries += lane % 16 * pitch + lane / 16 * 8;
    keys += (lane % 8 + lane / 16 * 8) * pitch + lane / 8 % 2 * 8;
#pragma unroll
    for (int d = 0; d < HEAD_DIM; d += 16) {
        unsigned left[STRIPS][4], right[4];
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++)
            load_matrices(left[strip], queries + 16 * strip * pitch + d);
#pragma unroll
        for (int key = 0; key < KEYS; key += 16) {
            load_matrices(right, keys + key * pitch + d);
#pragma unroll
            for (int i = 0; i < 2 * STRIPS; i++)
                mma(fragment(scores[i / 2], key / 8 + i % 2), left[i / 2], right[i % 2 * 2],
                    right[i % 2 * 2 + 1]);
        }
    }
}

__device__ __forceinline__ void add_values(float (&sums)[STRIPS][HEAD_DIM / 2],
                                           const unsigned (&weights)[STRIPS][KEYS / 16][4],
                                           const T *values)
{
    int lane = threadIdx.x % 32;
    values += lane % 16 * pitch + lane / 16 * 8;
#pragma unroll
    for (int key = 0; key < KEYS; key += 16)
#pragma unroll
        for (int d = 0; d < HEAD_DIM; d += 16) {
            unsigned right[4];
            load_matrices<true>(right, values + key * pitch + d);
#pragma unroll
            for (int i = 0; i < 2 * STRIPS; i++)
                mma(fragment(sums[i / 2], d / 8 + i % 2), weights[i / 2][key / 16],
                    right[i % 2 * 2], right[i % 2 * 2 + 1]);
        }
}

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const T *q, const T *k, const T *v, const int *starts, T *o, long long q_token,
           long long q_head, long long k_token, long long k_head, long long v_token,
           long long v_head, long long o_token, long long o_head, int tokens, int sequences,
           float scale)
{
    extern __shared__ uint4 memory[];
    T *queries = (T *)memory, *keys = queries + rows * pitch, *values = keys + KEYS * pitch;
    chain_signal();
    chain_wait();
    Tile<rows> tile(starts, tokens, sequences, blockIdx.x);
    if (tile.is_empty())
        return;
    int own = threadIdx.x / 32 * 16 * STRIPS, position = tile.position + own, end = tile.keys();
    k += tile.start * k_token + tile.head / group_size * k_head;
    v += tile.start * v_token + tile.head / group_size * v_head;
    fetch<rows>(queries, q + (tile.start + tile.position) * q_token + tile.head * q_head, q_token,
                end - tile.position);
    fetch<KEYS>(keys, k, k_token, end);
    Online softmax[STRIPS];
    float sums[STRIPS][HEAD_DIM / 2] = {};
    for (int key = 0; key < end; key += KEYS) {
        bool sees_any = key < position + 16 * STRIPS && position < end;
        float scores[STRIPS][KEYS / 2] = {};
        copies_wait<0>();
        __syncthreads();
        fetch<KEYS>(values, v + key * v_token, v_token, end - key);
        if (sees_any)
            add_scores(scores, queries + own * pitch, keys);
        copies_wait<0>();
        __syncthreads();
        if (key + KEYS < end)
            fetch<KEYS>(keys, k + (key + KEYS) * k_token, k_token, end - key - KEYS);
        if (!sees_any)
            continue;
        unsigned weights[STRIPS][KEYS / 16][4];
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            if (key + KEYS > position)
                mask_future(scores[strip], position + 16 * strip - key);
            softmax[strip].weigh(scores[strip], scale * 1.4426950408889634f);
            softmax[strip].fade_sums(sums[strip]);
            round_weights(scores[strip], weights[strip]);
        }
        add_values(sums, weights, values);
    }
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++, position += 16)
        softmax[strip].store(sums[strip],
                             o + (tile.start + position) * o_token + tile.head * o_head, o_token,
                             end - position);
}
