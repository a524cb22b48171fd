op: gemm_w4a16
summary: Multiply by the transpose of a 4-bit weight that has a scale and a zero point for each 128 columns.
dtypes: [bf16, fp16]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k], strided: true}
  w:
    shape: [n, k]
    dtype: int4
    constant: true
    # A lane's 16 bytes are its part of four mma fragments, one to a word.
    packing:
      name: int4_fragments
      split:
        - {tile: rest, half: 2, row: 8}
        - {group: rest, load: 2, span: 2, lane: 4, step: 2, pair: 2, element: 2}
      order: [tile, group, load, row, lane, span, step, element, pair, half]
  scales:
    shape: [n, k / 128]
    constant: true
    packing: &groups
      name: tile_groups
      split: [{tile: rest, half: 2, row: 8}, {group: rest}]
      order: [tile, group, row, half]
  zeros: {shape: [n, k / 128], dtype: int8, constant: true, values: [0, 15], packing: *groups}
outputs:
  y: {shape: [m, n], strided: true}
independent: m
# A weight's four bits are unsigned. No scaled weight and no partial sum may be rounded to T.
reference: |
  y(i, j) = sum(c, k, a(i, c) * (((w(j, c) & 15) - zeros(j, c / 128)) * scales(j, c / 128)));
shapes:
  default: {m: [1, 16, 64], n: 14336, k: 4096}
  decode:
    - {m: [1, 8, 16, 32], n: [4096, 6144, 14336], k: 4096}
    - {m: [1, 8, 16, 32], n: 4096, k: 14336}
