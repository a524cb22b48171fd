op: gemm_add
summary: Multiply rows by a transposed weight, and add a residual.
dtypes: [bf16, fp16]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k], strided: true}
  b: {shape: [n, k], constant: true}
  residual: {shape: [m, n], strided: true}
outputs:
  c: {may_alias: residual}
independent: m
reference: |
  product(i < m, j < n) = sum(p, k, a(i, p) * b(j, p));
  c(i, j) = may_round(product(i, j)) + residual(i, j);
shapes:
  default: {m: [1, 16, 512], n: 4096, k: [4096, 14336]}
  cpu: {m: [3, 20], n: 40, k: 136}
