op: gemm_w8a16
summary: Multiply by the transpose of an 8-bit weight that has a scale for each row.
dtypes: [bf16, fp16]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k], strided: true}
  w:
    shape: [n, k]
    dtype: int8
    constant: true
    # A lane's 16 bytes are its part of two mma fragments.
    packing:
      name: int8_fragments
      split:
        - {tile: rest, half: 2, row: 8}
        - {span: rest, load: 2, lane: 4, step: 2, pair: 2, element: 2}
      order: [tile, span, load, row, lane, step, pair, element, half]
  scales: {shape: [n], constant: true}
outputs:
  y: {shape: [m, n], strided: true}
independent: m
# No scaled weight and no partial sum may be rounded to T.
reference: |
  unscaled(i < m, j < n) = sum(c, k, a(i, c) * w(j, c));
  y(i, j) = unscaled(i, j) * scales(j);
shapes:
  default: {m: [1, 16, 64], n: 14336, k: 4096}
  decode:
    - {m: [1, 8, 16, 32], n: [4096, 6144, 14336], k: 4096}
    - {m: [1, 8, 16, 32], n: 4096, k: 14336}
