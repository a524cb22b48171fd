op: corpus_geglu
summary: GELU in both of its forms, times a weight.
dtypes: [fp16, fp32]
axes: {n: dynamic}
inputs:
  x: {shape: [n]}
  w: {shape: [n], constant: true}
outputs:
  exact: {shape: [n]}
  rough: {shape: [n]}
reference: |
  exact(i) = 0.5 * x(i) * (1 + erf(x(i) / sqrt(2.0))) * w(i);
  rough(i) = 0.5 * x(i) * (1 + tanh(0.7978845608 * (x(i) + 0.044715 * x(i) * x(i) * x(i)))) * w(i);
