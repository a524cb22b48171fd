op: corpus_gather
summary: Sum the rows of a table that the first entries of each bag name.
dtypes: [bf16, fp16, fp32]
axes: {bags: dynamic, slots: fixed, width: fixed, entries: {kind: capacity, max: 100000}}
inputs:
  table: {shape: [entries, width]}
  indices: {shape: [bags, slots], dtype: int32, values: {below: entries}}
  lengths: {shape: [bags], dtype: int32, values: {lengths: slots}}
outputs:
  y: {shape: [bags, width]}
reference: |
  y(b, c) = sum(s, lengths(b), table(indices(b, s), c));
shapes:
  default: {bags: 7, slots: 12, width: 10, entries: 300}
