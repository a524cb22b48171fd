op: corpus_cosine
summary: The mean cosine of the pairs of rows that have a label; 0 if none has.
dtypes: [bf16, fp32]
axes: {rows: dynamic, width: fixed}
inputs:
  a: {shape: [rows, width]}
  b: {shape: [rows, width]}
  labels: {shape: [rows], dtype: int32, values: {below: width, also: -1}}
outputs:
  mean: {shape: [1], dtype: fp32}
reference: |
  cosine(r < rows) = sum(c, width, a(r, c) * b(r, c))
      * rsqrt(sum(c, width, a(r, c) * a(r, c)) + 1e-8) * rsqrt(sum(c, width, b(r, c) * b(r, c)) + 1e-8);
  mean(i) = sum(r, rows, labels(r) < 0 ? 0 : cosine(r)) / max(sum(r, rows, labels(r) >= 0), 1);
