/* ako
grid: ceil_div(tokens * q_heads, 4)
block: 128
args: [q, k, v, starts, o, q.stride0, q.stride1, k.stride0, k.stride1, v.stride0, v.stride1,
       o.stride0, o.stride1, tokens, sequences, sm_scale]
*/
/* A warp for each token and head, with no tensor cores: for any head size and alignment. */
#include "common/reduce.cuh"
#include "sequences.cuh"

constexpr int per_lane = divide_up(HEAD_DIM, 32);

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *starts, T *o,
                                  long long q_token, long long q_head, long long k_token,
                                  long long k_head, long long v_token, long long v_head,
                                  long long o_token, long long o_head, int tokens, int sequences,
                                  float scale)
{
    long long row = blockIdx.x * 4ll + threadIdx.x / 32, token = row / Q_HEADS;
    if (token >= tokens)
        return;
    int lane = threadIdx.x % 32, head = row % Q_HEADS;
    q += token * q_token + head * q_head;
    k += head / group_size * k_head;
    v += head / group_size * v_head;
    float top = -INFINITY, total = 0, sums[per_lane] = {};
    int sequence = last_where(sequences, [&](int s) { return starts[s] <= token; });
    for (long long key = starts[sequence]; key <= token; key++) {
        float score = 0;
        for (int d = lane; d < HEAD_DIM; d += 32)
            score += float(q[d]) * float(k[key * k_token + d]);
        score = lanes_sum<32>(score);
        float raised = fmaxf(top, score);
        float fade = expf((top - raised) * scale), weight = expf((score - raised) * scale);
        top = raised;
        total = total * fade + weight;
#pragma unroll
        for (int i = 0; i < per_lane; i++)
            if (32 * i + lane < HEAD_DIM)
                sums[i] = sums[i] * fade + weight * float(v[key * v_token + 32 * i + lane]);
    }
#pragma unroll
    for (int i = 0; i < per_lane; i++)
        if (32 * i + lane < HEAD_DIM)
            o[token * o_token + head * o_head + 32 * i + lane] = T(sums[i] / total);
}
