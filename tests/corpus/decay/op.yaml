op: corpus_decay
summary: Multiply by a scalar, which a kernel may hold in 16 bits.
dtypes: [bf16]
axes: {n: dynamic}
inputs:
  x: {shape: [n]}
scalars:
  rate: {default: 0.9, range: [0.5, 1]}
outputs:
  y: {shape: [n]}
reference: |
  y(i) = x(i) * may_round(rate);
