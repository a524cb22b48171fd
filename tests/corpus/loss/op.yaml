op: corpus_loss
summary: Cross-entropy, weighted by how little of a row a mask keeps; 0 without a label or with an empty mask.
dtypes: [bf16, fp32]
axes: {rows: dynamic, classes: fixed}
inputs:
  logits: {shape: [rows, classes]}
  keep: {shape: [rows, classes], dtype: int8, values: [0, 1]}
  labels: {shape: [rows], dtype: int64, values: {below: classes, also: -100}}
outputs:
  loss: {shape: [rows], dtype: fp32}
reference: |
  top(r < rows) = max(c, classes, logits(r, c));
  kept(r < rows) = sum(c, classes, keep(r, c));
  total(r < rows) = sum(c, classes, exp(logits(r, c) - top(r)));
  loss(r) = labels(r) < 0 || kept(r) == 0 ? 0
      : (log(total(r)) + top(r) - logits(r, labels(r))) * classes / kept(r);
