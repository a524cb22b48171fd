op: rope
summary: Rotate pairs in each head of q and k, in place, by the angles of each token's position.
dtypes: [bf16, fp16, fp32]
axes:
  tokens: dynamic
  q_heads: fixed
  k_heads: fixed
  head_dim: fixed
  rotary_dim: fixed
  max_positions: {kind: capacity, max: 1048576}
options: {style: [neox, interleaved]}
requires: [rotary_dim % 2 == 0, rotary_dim <= head_dim]
inputs:
  q: {shape: [tokens, q_heads, head_dim], strided: true}
  k: {shape: [tokens, k_heads, head_dim], strided: true}
  positions: {shape: [tokens], dtype: int64, values: {below: max_positions}}
  cos_table: {shape: [max_positions, rotary_dim / 2], dtype: fp32, constant: true, values: {range: [-1, 1]}}
  sin_table: {shape: [max_positions, rotary_dim / 2], dtype: fp32, constant: true, values: {range: [-1, 1]}}
outputs:
  q_out: {updates: q}
  k_out: {updates: k}
# neox pairs d with d + rotary_dim / 2, and interleaved pairs 2i with 2i + 1. The roundings that
# may happen are those of Hugging Face's models, which keep the angles and both products in T.
reference: |
  cosine(t < tokens, d < rotary_dim) =
      may_round(cos_table(positions(t), style == neox ? d % (rotary_dim / 2) : d / 2));
  sine(t < tokens, d < rotary_dim) =
      may_round(sin_table(positions(t), style == neox ? d % (rotary_dim / 2) : d / 2))
      * ((style == neox ? d < rotary_dim / 2 : d % 2 == 0) ? -1 : 1);
  q_out(t, h, d) = d >= rotary_dim ? q(t, h, d) : may_round(q(t, h, d) * cosine(t, d))
      + may_round(q(t, h, style == neox ? (d + rotary_dim / 2) % rotary_dim : d ^ 1) * sine(t, d));
  k_out(t, h, d) = d >= rotary_dim ? k(t, h, d) : may_round(k(t, h, d) * cosine(t, d))
      + may_round(k(t, h, style == neox ? (d + rotary_dim / 2) % rotary_dim : d ^ 1) * sine(t, d));
shapes:
  default: {tokens: [1, 16, 512, 4096], q_heads: 32, k_heads: 8, head_dim: 128, rotary_dim: 128, max_positions: 8192}
  decode: {tokens: [1, 2, 4, 8, 16, 32, 64, 128], q_heads: 32, k_heads: 8, head_dim: 128, rotary_dim: 128, max_positions: 8192}
  prefill: {tokens: [512, 2048, 8192], q_heads: 32, k_heads: 8, head_dim: 128, rotary_dim: 128, max_positions: 8192}
  # Batches of 1 and 8 sequences of 512 and 2048 tokens.
  sweep:
    - {tokens: [512, 2048, 4096, 16384], q_heads: 32, k_heads: 32, head_dim: 64, rotary_dim: 64, max_positions: 8192}
    - {tokens: [512, 2048, 4096, 16384], q_heads: 32, k_heads: 32, head_dim: 128, rotary_dim: 128, max_positions: 8192}
