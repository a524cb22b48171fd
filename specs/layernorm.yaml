op: layernorm
summary: Bring each row to zero mean and unit variance, then scale by a weight and add a bias.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, hidden: fixed}
inputs:
  x: {shape: [rows, hidden], strided: true}
  w: {shape: [hidden], constant: true}
  b: {shape: [hidden], constant: true}
scalars:
  eps: {default: 1e-5, range: [1e-8, 1e-3]}
outputs:
  y: {shape: [rows, hidden], strided: true, may_alias: x}
reference: |
  mean(r < rows) = sum(c, hidden, x(r, c)) / hidden;
  variance(r < rows) = sum(c, hidden, (x(r, c) - mean(r)) * (x(r, c) - mean(r))) / hidden;
  y(r, c) = (x(r, c) - mean(r)) * rsqrt(variance(r) + eps) * w(c) + b(c);
shapes:
  default: {rows: [1, 16, 512, 4096], hidden: [4096, 8192]}
  decode: {rows: [1, 2, 4, 8, 16, 32, 64, 128], hidden: [4096, 8192]}
  prefill: {rows: [512, 2048, 8192], hidden: [4096, 8192]}
  sweep: {rows: [1, 16, 128, 1024, 8192], hidden: [1024, 2880, 4096, 5120, 7168]}
