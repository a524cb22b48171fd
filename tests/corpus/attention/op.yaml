op: corpus_attention
summary: Causal attention over the used slots of a cache; a query with none gives zeros.
dtypes: [bf16, fp16, fp32]
axes: {batch: dynamic, slots: fixed, dim: fixed}
inputs:
  q: {shape: [batch, slots, dim]}
  k: {shape: [batch, slots, dim], partly_used: true}
  v: {shape: [batch, slots, dim], partly_used: true}
  lengths: {shape: [batch], dtype: int32, values: {lengths: slots}}
outputs:
  o: {shape: [batch, slots, dim]}
reference: |
  score(b < batch, i < slots, j < slots) =
      j <= i && j < lengths(b) ? sum(d, dim, q(b, i, d) * k(b, j, d)) / 4 : -INFINITY;
  top(b < batch, i < slots) = max(j, slots, score(b, i, j));
  total(b < batch, i < slots) = sum(j, min(i + 1, lengths(b)), exp(score(b, i, j) - top(b, i)));
  o(b, i, d) = sum(j, min(i + 1, lengths(b)),
      may_round_scaled(exp(score(b, i, j) - top(b, i))) * v(b, j, d) / total(b, i));
shapes:
  default: {batch: 3, slots: 10, dim: 16}
