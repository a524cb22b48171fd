# An op whose axes must be worked out from a formula, with outputs of other shapes and types.
op: pairs
dtypes: [fp32, fp16]
axes: {rows: dynamic, half: fixed}
options: {mode: [add, subtract]}
inputs:
  x: {shape: [rows, 2 * half], strided: true}
scalars:
  times: {type: int32, range: [1, 4]}
outputs:
  y: {shape: [rows, half]}
  first: {shape: [rows], dtype: fp32}
reference: |
  y(r, c) = times * (mode == add ? x(r, c) + x(r, half + c) : x(r, c) - x(r, half + c));
  first(r) = x(r, 0);
shapes:
  default: {rows: 4, half: 8}
