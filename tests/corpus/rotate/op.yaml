op: corpus_rotate
summary: Turn each pair by its own angle.
dtypes: [fp16, fp32]
axes: {n: dynamic}
inputs:
  x: {shape: [n, 2]}
  angle: {shape: [n], dtype: fp32, values: [-100, 100]}
outputs:
  y: {shape: [n, 2]}
reference: |
  y(i, h) = x(i, h) * cos(angle(i)) + (h ? 1 : -1) * x(i, 1 - h) * sin(angle(i));
