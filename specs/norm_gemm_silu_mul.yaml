op: norm_gemm_silu_mul
summary: RMSNorm each row, multiply by a gate's and an up weight, and return SiLU(gate) times up.
# The norm's scale comes last, so that one pass over x serves. That needs the range of bf16.
dtypes: [bf16]
axes: {m: dynamic, n: fixed, k: fixed}
requires: [n % 8 == 0, k % 8 == 0]
inputs:
  x: {shape: [m, k], strided: true}
  norm: {shape: [k], constant: true}
  b: {shape: [2 * n, k], constant: true} # the gate's rows, then the up's
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
outputs:
  y: {shape: [m, n], strided: true}
independent: m
reference: |
  scale(i < m) = rsqrt(sum(p, k, x(i, p) * x(i, p)) / k + eps);
  weighted(i < m, p < k) = rounded(x(i, p) * norm(p));
  unscaled(i < m, j < 2 * n) = sum(p, k, weighted(i, p) * b(j, p));
  product(i < m, j < 2 * n) = unscaled(i, j) * scale(i);
  gate(i < m, j < n) = may_round(product(i, j));
  y(i, j) = may_round(gate(i, j) * sigmoid(gate(i, j))) * may_round(product(i, n + j));
shapes:
  default: {m: [1, 16, 512], n: 14336, k: 4096}
  cpu: {m: [3, 20], n: 24, k: 136}
