op: corpus_spellings
summary: Each function of a reference, under CUDA's name for it in fp32.
dtypes: [fp32]
axes: {n: dynamic}
inputs:
  x: {shape: [n], values: [0.25, 1.25]}
outputs:
  y: {shape: [n]}
reference: |
  y(i) = expf(x(i)) + exp2f(x(i)) + expm1f(x(i)) + logf(x(i)) + log2f(x(i)) + log1pf(x(i))
      + sqrtf(x(i)) + rsqrtf(x(i)) + tanhf(x(i)) + erff(x(i)) + erfcf(x(i)) + sinf(x(i))
      + cosf(x(i)) + tanf(x(i)) + powf(x(i), 1.5f) + fmaf(x(i), x(i), 2) + copysignf(x(i), -1)
      + fabsf(x(i) - 1) + fmaxf(x(i), 1) + fminf(x(i), 0.5f) + rintf(x(i)) + roundf(x(i))
      + floorf(x(i)) + ceilf(x(i)) + truncf(x(i));
