op: corpus_rope
summary: Rotate each pair (d, d + dim / 2) in place, by the angles of the token's position.
dtypes: [bf16, fp16, fp32]
axes: {tokens: dynamic, dim: fixed, max_positions: {kind: capacity, max: 4096}}
requires: [dim % 2 == 0]
inputs:
  q: {shape: [tokens, dim]}
  positions: {shape: [tokens], dtype: int64, values: {below: max_positions}}
  cosines: {shape: [max_positions, dim / 2], dtype: fp32, values: {range: [-1, 1]}}
  sines: {shape: [max_positions, dim / 2], dtype: fp32, values: {range: [-1, 1]}}
outputs:
  rotated: {updates: q}
reference: |
  rotated(t, d) = q(t, d) * cosines(positions(t), d % (dim / 2))
      + (d < dim / 2 ? -1 : 1) * q(t, (d + dim / 2) % dim) * sines(positions(t), d % (dim / 2));
shapes:
  default: {tokens: 7, dim: 64, max_positions: 50}
