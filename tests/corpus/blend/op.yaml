op: corpus_blend
summary: Scale the sum over a window, and add a scaled second input.
dtypes: [bf16, fp32]
axes: {n: dynamic}
inputs:
  x: {shape: [n]}
  y: {shape: [n]}
scalars:
  alpha: {default: 1, range: [-2, 2]}
  beta: {default: 0, range: [-2, 2]}
  left: {type: int32, default: 1, range: [0, 12]}
  right: {type: int32, default: 1, range: [0, 12]}
outputs:
  z: {shape: [n]}
reference: |
  first(i < n) = max(i - left, 0);
  z(i) = alpha * sum(j, min(i + right + 1, n) - first(i), x(first(i) + j)) + beta * y(i);
