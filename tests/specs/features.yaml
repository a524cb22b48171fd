op: features
summary: Uses most keys, in a café.
dtypes: [bf16, fp32]
axes: {rows: dynamic, hidden: fixed, pages: {kind: capacity, max: 64}}
options: {style: [plain, twisted]}
requires: hidden % 2 == 0
inputs:
  x: {shape: [rows, hidden], strided: true, special: [-inf]}
  table: {shape: [pages, min(hidden, 8)], dtype: fp32, constant: true, values: [-1, 1]}
  page: {shape: [rows], dtype: int32, values: {below: pages, distinct: true}}
scalars:
  eps: {default: 1e-6, range: [1e-8, 1e-3]}
outputs:
  y: {may_alias: x}
reference: |
  // A comment; with a semicolon.
  total = sum(p, pages, table(p, 0));
  mean(r < rows) =
      sum(c, hidden, x(r, c)) /* ; */
      / hidden;

  y(r, c) = x(r, c) - mean(r) * 0.5 + eps * total + table(page(r), 0);
independent: rows
shapes:
  default: {rows: [1, 16], hidden: 8, pages: 16}
