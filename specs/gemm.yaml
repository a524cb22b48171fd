op: gemm
summary: Multiply rows by a transposed weight, as a linear layer does, summing in fp32.
dtypes: [bf16, fp16]
axes: {m: dynamic, n: fixed, k: fixed}
inputs:
  a: {shape: [m, k], strided: true}
  b: {shape: [n, k], strided: true, constant: true}
outputs:
  c: {shape: [m, n], strided: true}
independent: m
reference: |
  c(i, j) = sum(p, k, a(i, p) * b(j, p));
shapes:
  default: {m: [1, 16, 64, 512], n: 2048, k: 4096}
  decode: {m: [1, 2, 4, 8, 16, 32, 64], n: [2048, 14336], k: 4096}
  prefill: {m: [512, 2048, 8192], n: [2048, 4096], k: 4096}
