op: rmsnorm
summary: Scale each row to unit root mean square, then by a weight.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, hidden: fixed}
inputs:
  x: {shape: [rows, hidden], strided: true}
  w: {shape: [hidden], constant: true}
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
outputs:
  y: {shape: [rows, hidden], strided: true}
reference: |
  mean_square(r < rows) = sum(c, hidden, x(r, c) * x(r, c)) / hidden;
  y(r, c) = may_round(x(r, c) * rsqrt(mean_square(r) + eps)) * w(c);
shapes:
  default: {rows: [1, 16, 512, 4096], hidden: [4096, 8192]}
