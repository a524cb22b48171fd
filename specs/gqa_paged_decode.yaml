op: gqa_paged_decode
summary: Attend from one new token of each sequence to its pages of a KV cache, with grouped query heads.
dtypes: [bf16, fp16]
axes:
  batch: dynamic
  num_kv_indices: dynamic
  q_heads: fixed
  kv_heads: fixed
  head_dim: fixed
  page_size: fixed
  num_pages: {kind: capacity, max: 16777216}
requires:
  - q_heads % kv_heads == 0
  - num_pages * page_size * kv_heads * head_dim <= 1 << 31
  - num_kv_indices * page_size <= 1 << 30
inputs:
  q: {shape: [batch, q_heads, head_dim], strided: true}
  k_cache: {shape: [num_pages, page_size, kv_heads, head_dim], strided: true, partly_used: true}
  v_cache: {shape: [num_pages, page_size, kv_heads, head_dim], strided: true, partly_used: true}
  kv_indptr: {shape: [batch + 1], dtype: int32, values: {offsets: num_kv_indices, may_end_short: true}}
  kv_indices: {shape: [num_kv_indices], dtype: int32, values: {below: num_pages}, partly_used: true}
  kv_last_page_len: {shape: [batch], dtype: int32, values: {lengths: page_size}}
scalars:
  sm_scale: {range: [0.01, 1]}
outputs:
  output: {shape: [batch, q_heads, head_dim]}
  lse: {shape: [batch, q_heads], dtype: fp32}
# i counts the slots of the listed pages. A kernel may round the weights for its tensor cores, except
# under a query of zeros, where they are all 1.
reference: |
  first(b < batch) = kv_indptr(b) * page_size;
  length(b < batch) = max(0, (kv_indptr(b + 1) - kv_indptr(b) - 1) * page_size
      + (page_size == 1 ? 1 : kv_last_page_len(b)));
  owner(p < num_kv_indices) = sum(b, batch, kv_indptr(b + 1) <= p);
  row(i < num_kv_indices * page_size) = owner(i / page_size);
  is_used(i < num_kv_indices * page_size) = row(i) < batch && i - first(row(i)) < length(row(i));
  is_level(b < batch, h < q_heads) = max(d, head_dim, abs(q(b, h, d))) == 0;
  score(h < q_heads, i < num_kv_indices * page_size) = !is_used(i) ? 0 : sm_scale * sum(d, head_dim,
      q(row(i), h, d) * k_cache(kv_indices(i / page_size), i % page_size, h / (q_heads / kv_heads), d));
  top(b < batch, h < q_heads) = max(t, length(b), score(h, first(b) + t));
  total(b < batch, h < q_heads) = sum(t, length(b), exp(score(h, first(b) + t) - top(b, h)));
  weight(h < q_heads, i < num_kv_indices * page_size) = !is_used(i) ? 0 : is_level(row(i), h) ? 1
      : may_round_scaled(exp(score(h, i) - top(row(i), h)));
  output(b, h, d) = length(b) == 0 ? 0 : sum(t, length(b), weight(h, first(b) + t)
      * v_cache(kv_indices(kv_indptr(b) + t / page_size), t % page_size, h / (q_heads / kv_heads), d)) / total(b, h);
  lse(b, h) = length(b) == 0 ? -INFINITY : top(b, h) * 1.4426950408889634 + log2(total(b, h));
shapes:
  default:
    - {batch: 1, num_kv_indices: [64, 1024], q_heads: 32, kv_heads: 8, head_dim: 128, page_size: 16, num_pages: 1024}
    - {batch: 16, num_kv_indices: 1024, q_heads: 32, kv_heads: 8, head_dim: 128, page_size: 16, num_pages: 1024, kv_indptr.spread: 100}
    - {batch: 64, num_kv_indices: 57344, q_heads: 32, kv_heads: 8, head_dim: 128, page_size: 1, num_pages: 65536, kv_indptr.spread: 100}
  cpu:
    - {batch: 3, num_kv_indices: 100, q_heads: 4, kv_heads: 2, head_dim: 64, page_size: 1, num_pages: 128}
    - {batch: 2, num_kv_indices: 7, q_heads: 3, kv_heads: 1, head_dim: 64, page_size: 16, num_pages: 8}
