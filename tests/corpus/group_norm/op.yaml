op: corpus_group_norm
summary: Standardise each group of channels, by sums of sums.
dtypes: [bf16, fp32]
axes: {groups: dynamic, channels: fixed, pixels: fixed}
inputs:
  x: {shape: [groups, channels, pixels]}
scalars:
  eps: {default: 1e-5, range: [1e-8, 1e-3]}
outputs:
  y: {shape: [groups, channels, pixels]}
reference: |
  channel(g < groups, c < channels) = sum(p, pixels, x(g, c, p));
  mean(g < groups) = sum(c, channels, channel(g, c)) / (channels * pixels);
  centred(g < groups, c < channels, p < pixels) = x(g, c, p) - mean(g);
  squares(g < groups) = sum(c, channels, sum(p, pixels, centred(g, c, p) * centred(g, c, p)));
  y(g, c, p) = centred(g, c, p) * rsqrt(squares(g) / (channels * pixels) + eps);
