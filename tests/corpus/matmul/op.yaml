op: corpus_matmul
summary: Multiply a by the transpose of b.
dtypes: [bf16, fp16, fp32]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k]}
  b: {shape: [n, k], constant: true}
outputs:
  c: {shape: [m, n]}
reference: |
  c(i, j) = sum(l, k, a(i, l) * b(j, l));
shapes:
  default: {m: 7, n: 20, k: 300}
