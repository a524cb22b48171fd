op: silu_mul
summary: Multiply the SiLU of a gate by a second input, as in a SwiGLU layer.
dtypes: [bf16, fp16, fp32]
axes: {rows: dynamic, hidden: fixed}
inputs:
  gate: {shape: [rows, hidden], strided: true}
  up: {shape: [rows, hidden], strided: true}
outputs:
  y: {shape: [rows, hidden], strided: true, may_alias: gate}
reference: |
  y(r, c) = may_round(gate(r, c) / (1 + exp(-gate(r, c)))) * up(r, c);
shapes:
  default: {rows: [1, 16, 512, 4096], hidden: [8192, 14336]}
  decode: {rows: [1, 2, 4, 8, 16, 32, 64, 128], hidden: [8192, 14336]}
  prefill: {rows: [512, 2048, 8192], hidden: [8192, 14336]}
  sweep: {rows: [1, 16, 128, 1024, 8192], hidden: [2880, 8192, 11008, 14336, 28672]}
