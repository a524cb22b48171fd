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
  y: {shape: [rows, hidden], strided: true, may_alias: x}
reference: |
  mean_square(r < rows) = sum(c, hidden, x(r, c) * x(r, c)) / hidden;
  y(r, c) = may_round(x(r, c) * rsqrt(mean_square(r) + eps)) * w(c);
shapes:
  default: {rows: [1, 16, 512, 4096], hidden: [4096, 8192]}
  decode: {rows: [1, 2, 4, 8, 16, 32, 64, 128], hidden: [4096, 8192]}
  prefill: {rows: [512, 2048, 8192], hidden: [4096, 8192]}
  # Batches of 1, 4, 8 and 16 sequences of 512, 2048 and 4096 tokens.
  sweep: {rows: [512, 2048, 4096, 8192, 16384, 32768, 65536], hidden: [1024, 2048, 4096]}
