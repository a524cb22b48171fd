op: add_rmsnorm
summary: Add a residual to each row; return the RMSNorm of the rounded sum, and the sum.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, hidden: fixed}
inputs:
  x: {shape: [rows, hidden], strided: true}
  residual: {shape: [rows, hidden], strided: true}
  w: {shape: [hidden], constant: true}
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
outputs:
  y: {shape: [rows, hidden], strided: true, may_alias: x}
  total: {shape: [rows, hidden], strided: true, may_alias: residual}
reference: |
  total(r, c) = x(r, c) + residual(r, c);
  mean_square(r < rows) = sum(c, hidden, total(r, c) * total(r, c)) / hidden;
  y(r, c) = may_round(total(r, c) * rsqrt(mean_square(r) + eps)) * w(c);
shapes:
  default: {rows: [1, 16, 512, 4096], hidden: [4096, 8192]}
  decode: {rows: [1, 2, 4, 8, 16, 32, 64, 128], hidden: [4096, 8192]}
  prefill: {rows: [512, 2048, 8192], hidden: [4096, 8192]}
  sweep: {rows: [1, 16, 128, 1024, 8192], hidden: [1024, 2880, 4096, 5120, 7168]}
