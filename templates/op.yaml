# The interface and the maths of an op. Replace this example with yours.
op: NAME
summary: Scale a matrix and add a bias to each row.
dtypes: [bf16, fp16, fp32]              # T, the tensors' type, takes each in turn
axes: {rows: dynamic, columns: fixed}   # dynamic changes from call to call; fixed is compiled in
inputs:
  x: {shape: [rows, columns]}
  bias: {shape: [columns], constant: true}
scalars:
  scale: {default: 0.5, range: [-2, 2]}
outputs:
  y: {shape: [rows, columns]}
reference: |
  y(r, c) = scale * x(r, c) + bias(c);
shapes:
  default: {rows: [1, 64], columns: 1024}
variants: [NAME.cu]
