op: corpus_norm_int8
summary: RMSNorm, quantised to int8 in steps of a given size.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, hidden: fixed}
inputs:
  x: {shape: [rows, hidden]}
  w: {shape: [hidden], constant: true}
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
  step: {default: 0.1, range: [0.01, 1]}
outputs:
  y: {shape: [rows, hidden], dtype: int8}
reference: |
  mean_square(r < rows) = sum(c, hidden, x(r, c) * x(r, c)) / hidden;
  y(r, c) = x(r, c) * rsqrt(mean_square(r) + eps) * w(c) / step;
shapes:
  default: {rows: 7, hidden: 300}
