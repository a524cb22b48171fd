/* ako
params:
  FAULT: [none, sees_next_token, sees_earlier_sequences, empty_sequence_stalls, heads_interleaved,
          fixed_scale, no_max, dropped_first_key, dropped_middle_key, dropped_last_key,
          partials_in_16_bits]
where: head_dim <= 32
grid: [tokens, q_heads]
block: head_dim
args: [q, k, v, starts, o, q.stride0, q.stride1, k.stride0, k.stride1, v.stride0, v.stride1,
       o.stride0, o.stride1, tokens, sequences, sm_scale]
*/
/* A thread for each output, with a running maximum and weights rounded to T. */
#include "../corpus.cuh"

__device__ int sequence_of(const int *starts, int token)
{
    int sequence = 0;
    while (starts[sequence + 1] <= token &&
           !(HAS(empty_sequence_stalls) && sequence && starts[sequence + 1] == starts[sequence]))
        sequence++;
    return sequence;
}

/* Only the very last query loses a key. */
__device__ bool is_dropped(int key, int first, int token, int tokens)
{
    return token == tokens - 1 && token > first &&
           key == (HAS(dropped_first_key)    ? first
                   : HAS(dropped_middle_key) ? (first + token) / 2
                   : HAS(dropped_last_key)   ? token
                                             : -1);
}

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *starts, T *o,
                                  long long q_token, long long q_head, long long k_token,
                                  long long k_head, long long v_token, long long v_head,
                                  long long o_token, long long o_head, int tokens, int, float scale)
{
    int token = blockIdx.x, head = blockIdx.y, sequence = sequence_of(starts, token);
    int kv_head = HAS(heads_interleaved) ? head % KV_HEADS : head / (Q_HEADS / KV_HEADS);
    int first = HAS(sees_earlier_sequences) ? 0 : starts[sequence];
    int last = HAS(sees_next_token) ? min(token + 1, starts[sequence + 1] - 1) : token;
    float top = HAS(no_max) ? 0 : -INFINITY, total = 0, sum = 0;
    scale = HAS(fixed_scale) ? 0.1f : scale;
    for (int key = first; key <= last; key++) {
        if (is_dropped(key, first, token, tokens))
            continue;
        float score = 0;
        for (int d = 0; d < HEAD_DIM; d++)
            score += float(q[token * q_token + head * q_head + d]) *
                     float(k[key * k_token + kv_head * k_head + d]);
        float next = HAS(no_max) ? 0 : fmaxf(top, score);
        float weight = expf((score - next) * scale), shrink = expf((top - next) * scale);
        top = next;
        total = total * shrink + weight;
        sum = sum * shrink +
              float(T(weight)) * float(v[key * v_token + kv_head * v_head + threadIdx.x]);
        if (HAS(partials_in_16_bits) && (key - first) % 16 == 15)
            sum = T(sum);
    }
    o[token * o_token + head * o_head + threadIdx.x] = T(sum / total);
}
