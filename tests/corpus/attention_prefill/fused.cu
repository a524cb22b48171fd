/* ako
where: head_dim <= 32
grid: [tokens, q_heads]
block: head_dim
args: [q, k, v, starts, o, q.stride0, q.stride1, k.stride0, k.stride1, v.stride0, v.stride1,
       o.stride0, o.stride1, sm_scale]
*/
/* Right: scales a score and takes off the maximum in one fma, as flash attention does. The largest
 * weight is then not exactly 1, and overflows where scores are so vast that their errors are too. */
#include "../corpus.cuh"

extern "C" __global__ void kernel(const T *q, const T *k, const T *v, const int *starts, T *o,
                                  long long q_token, long long q_head, long long k_token,
                                  long long k_head, long long v_token, long long v_head,
                                  long long o_token, long long o_head, float scale)
{
    int token = blockIdx.x, head = blockIdx.y, kv_head = head / (Q_HEADS / KV_HEADS);
    while (starts[1] <= token)
        starts++;
    q += token * q_token + head * q_head;
    scale *= 1.4426950408889634f;
    float top = -INFINITY, total = 0, sum = 0;
    for (int key = *starts; key <= token; key++) {
        const T *row = k + key * k_token + kv_head * k_head;
        float score = 0;
        for (int d = 0; d < HEAD_DIM; d++)
            score = fmaf(q[d], row[d], score);
        float raised = fmaxf(top, score * scale), fade = exp2f(top - raised);
        float weight = exp2f(fmaf(score, scale, -raised));
        top = raised;
        total = total * fade + weight;
        sum = sum * fade +
              float(T(weight)) * float(v[key * v_token + kv_head * v_head + threadIdx.x]);
    }
    o[token * o_token + head * o_head + threadIdx.x] = T(sum / total);
}
