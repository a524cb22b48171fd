op: corpus_adam
summary: One step of Adam, in place.
dtypes: [bf16, fp32]
axes: {n: dynamic}
inputs:
  p: {shape: [n]}
  g: {shape: [n]}
  m: {shape: [n], dtype: fp32}
  v: {shape: [n], dtype: fp32, values: [0, 100]}
scalars:
  rate: {default: 1e-3, range: [1e-6, 0.1]}
  decay: {default: 0.999, range: [0.95, 0.9999]}
  step: {type: int32, default: 10, range: [1, 100000]}
outputs:
  new_p: {updates: p}
  new_m: {updates: m}
  new_v: {updates: v}
reference: |
  new_m(i) = 0.9 * m(i) + 0.1 * g(i);
  new_v(i) = decay * v(i) + (1 - decay) * g(i) * g(i);
  new_p(i) = p(i) - rate * new_m(i) / (sqrt(new_v(i) / (1 - pow(decay, step))) + 1e-8);
