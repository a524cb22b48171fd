op: softmax
summary: Turn each row of logits into probabilities; -inf masks a column.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, columns: fixed}
inputs:
  x: {shape: [rows, columns], strided: true, special: [-inf]}
outputs:
  y: {shape: [rows, columns], strided: true, may_alias: x}
reference: |
  top(r < rows) = max(c, columns, x(r, c));
  total(r < rows) = sum(c, columns, exp(x(r, c) - top(r)));
  y(r, c) = exp(x(r, c) - top(r)) / total(r);
shapes:
  default: {rows: [1, 64, 512], columns: [4096, 128256]}
  decode: {rows: [1, 2, 4, 8, 16, 32, 64, 128], columns: [32000, 128256]}
  prefill: {rows: [512, 2048], columns: [4096, 32000, 128256]}
  sweep: {rows: [1, 64, 1024], columns: [128, 1024, 8192, 50257, 128256, 262144]}
