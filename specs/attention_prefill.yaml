op: attention_prefill
summary: Causal attention within each of several sequences, whose tokens lie one after another.
dtypes: [bf16, fp16]
axes: {tokens: dynamic, sequences: dynamic, q_heads: fixed, kv_heads: fixed, head_dim: fixed}
requires: [q_heads % kv_heads == 0, tokens < 1 << 30]
inputs:
  q: {shape: [tokens, q_heads, head_dim], strided: true}
  k: {shape: [tokens, kv_heads, head_dim], strided: true}
  v: {shape: [tokens, kv_heads, head_dim], strided: true}
  starts: {shape: [sequences + 1], dtype: int32, values: {offsets: tokens}}
scalars:
  sm_scale: {range: [0.01, 1]}
outputs:
  o: {shape: [tokens, q_heads, head_dim], strided: true}
independent: tokens
# Token t sees `seen` keys, from `first` on. A kernel may round the weights for its tensor cores,
# except under a query of zeros, where they are all 1.
reference: |
  first(t < tokens) = max(s, sequences, starts(s) <= t ? starts(s) : 0);
  seen(t < tokens) = t + 1 - first(t);
  dot(t < tokens, h < q_heads, j < tokens) =
      sum(d, j < seen(t) ? head_dim : 0, q(t, h, d) * k(first(t) + j, h / (q_heads / kv_heads), d));
  top(t < tokens, h < q_heads) = max(j, seen(t), sm_scale * dot(t, h, j));
  total(t < tokens, h < q_heads) = sum(j, seen(t), exp(sm_scale * dot(t, h, j) - top(t, h)));
  is_level(t < tokens, h < q_heads) = max(d, head_dim, abs(q(t, h, d))) == 0;
  weight(t < tokens, h < q_heads, j < tokens) = j >= seen(t) ? 0
      : is_level(t, h) ? 1 : may_round_scaled(exp(sm_scale * dot(t, h, j) - top(t, h)));
  mixed(t < tokens, h < q_heads, d < head_dim) =
      sum(j, seen(t), weight(t, h, j) * v(first(t) + j, h / (q_heads / kv_heads), d));
  o(t, h, d) = mixed(t, h, d) / total(t, h);
shapes:
  default: {tokens: [512, 4096], sequences: 1, q_heads: 32, kv_heads: 8, head_dim: [64, 128]}
  batched: {tokens: 16384, sequences: [4, 32], q_heads: 32, kv_heads: 8, head_dim: 128}
