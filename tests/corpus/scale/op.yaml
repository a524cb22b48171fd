op: corpus_scale
summary: Cap each element, and double it.
dtypes: [bf16, fp32]
axes: {n: dynamic}
inputs:
  x: {shape: [n]}
scalars:
  cap: {default: 20, range: [1, 40]}
outputs:
  y: {shape: [n]}
reference: |
  y(i) = 2 * min(x(i), cap);
