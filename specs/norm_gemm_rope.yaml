op: norm_gemm_rope
summary: RMSNorm each row, project it to q, k and v, rotate q and k, and write k and v to a cache.
# The norm's scale comes last, so that one pass over x serves. That needs the range of bf16.
dtypes: [bf16]
axes:
  m: dynamic
  k: fixed
  q_heads: fixed
  kv_heads: fixed
  head_dim: fixed
  max_positions: {kind: capacity, max: 1048576}
  num_slots: {kind: capacity, max: 16777216}
requires:
  - head_dim % 16 == 0 && k % 8 == 0
  - m <= num_slots && num_slots * kv_heads * head_dim <= 1 << 30
inputs:
  x: {shape: [m, k], strided: true}
  norm: {shape: [k], constant: true}
  b: {shape: [(q_heads + 2 * kv_heads) * head_dim, k], constant: true} # q's rows, then k's, then v's
  positions: {shape: [m], dtype: int64, values: {below: max_positions}}
  cos_table: {shape: [max_positions, head_dim / 2], dtype: fp32, constant: true, values: {range: [-1, 1]}}
  sin_table: {shape: [max_positions, head_dim / 2], dtype: fp32, constant: true, values: {range: [-1, 1]}}
  slots: {shape: [m], dtype: int64, values: {below: num_slots, distinct: true}}
  k_cache: {shape: [num_slots, kv_heads, head_dim]}
  v_cache: {shape: [num_slots, kv_heads, head_dim]}
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
outputs:
  q: {shape: [m, q_heads, head_dim]}
  k_out: {updates: k_cache}
  v_out: {updates: v_cache}
# The rotation pairs d with d + head_dim / 2, and may round where Hugging Face's models do.
reference: |
  scale(i < m) = rsqrt(sum(p, k, x(i, p) * x(i, p)) / k + eps);
  weighted(i < m, p < k) = rounded(x(i, p) * norm(p));
  unscaled(i < m, j < (q_heads + 2 * kv_heads) * head_dim) = sum(p, k, weighted(i, p) * b(j, p));
  product(i < m, j < (q_heads + 2 * kv_heads) * head_dim) = unscaled(i, j) * scale(i);
  cosine(i < m, d < head_dim) = may_round(cos_table(positions(i), d % (head_dim / 2)));
  sine(i < m, d < head_dim) =
      may_round(sin_table(positions(i), d % (head_dim / 2))) * (d < head_dim / 2 ? -1 : 1);
  turned(i < m, h < q_heads + kv_heads, d < head_dim) =
      may_round(may_round(product(i, h * head_dim + d)) * cosine(i, d))
      + may_round(may_round(product(i, h * head_dim + (d + head_dim / 2) % head_dim)) * sine(i, d));
  writer(s < num_slots) = max(i, m, slots(i) == s ? i : -1);
  q(i, h, d) = turned(i, h, d);
  k_out(s, h, d) = writer(s) < 0 ? k_cache(s, h, d) : turned(writer(s), q_heads + h, d);
  v_out(s, h, d) = writer(s) < 0 ? v_cache(s, h, d)
      : product(writer(s), (q_heads + kv_heads + h) * head_dim + d);
shapes:
  default: {m: [1, 16, 512], k: 4096, q_heads: 32, kv_heads: 8, head_dim: 128, max_positions: 8192, num_slots: 1024}
  cpu: {m: [3, 20], k: 136, q_heads: 2, kv_heads: 1, head_dim: 16, max_positions: 64, num_slots: 48}
