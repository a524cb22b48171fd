op: corpus_convolution
summary: Nine taps over each channel, summed, and a bias.
dtypes: [bf16, fp32]
axes: {n: dynamic, channels: fixed}
inputs:
  x: {shape: [channels, n + 8]}
  w: {shape: [channels, 9], constant: true}
  bias: {shape: [n], constant: true}
outputs:
  y: {shape: [n]}
reference: |
  y(i) = sum(c, channels, sum(tap, 9, x(c, i + tap) * w(c, tap))) + bias(i);
