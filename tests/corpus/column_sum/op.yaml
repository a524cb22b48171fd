op: column_sum
summary: Add up each column.
dtypes: [bf16, fp32]
axes: {rows: dynamic, columns: fixed}
inputs:
  x: {shape: [rows, columns]}
outputs:
  y: {shape: [columns], dtype: fp32}
reference: |
  y(c) = sum(r, rows, x(r, c));
shapes:
  default: {rows: 128, columns: 128}
