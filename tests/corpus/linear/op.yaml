op: corpus_linear
summary: A scaled product, as a statement of its own, and an addend.
dtypes: [bf16, fp32]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k]}
  b: {shape: [n, k], constant: true}
  c: {shape: [m, n]}
scalars:
  alpha: {default: 0.01, range: [0.0001, 2]}
outputs:
  y: {shape: [m, n]}
reference: |
  product(i < m, j < n) = sum(p, k, a(i, p) * b(j, p));
  y(i, j) = alpha * product(i, j) + c(i, j);
