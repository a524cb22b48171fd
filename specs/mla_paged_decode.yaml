op: mla_paged_decode
summary: Attend from one new token of each sequence to its pages of a latent cache, which all heads share.
dtypes: [bf16, fp16]
axes:
  batch: dynamic
  num_kv_indices: dynamic
  heads: fixed
  ckv_dim: fixed
  kpe_dim: fixed
  page_size: fixed
  num_pages: {kind: capacity, max: 16777216}
requires:
  - num_pages * page_size * ckv_dim <= 1 << 31
  - num_kv_indices * page_size <= 1 << 30
inputs:
  q_nope: {shape: [batch, heads, ckv_dim], strided: true}
  q_pe: {shape: [batch, heads, kpe_dim], strided: true}
  ckv_cache: {shape: [num_pages, page_size, ckv_dim], strided: true, partly_used: true}
  kpe_cache: {shape: [num_pages, page_size, kpe_dim], strided: true, partly_used: true}
  kv_indptr: {shape: [batch + 1], dtype: int32, values: {offsets: num_kv_indices, may_end_short: true}}
  kv_indices: {shape: [num_kv_indices], dtype: int32, values: {below: num_pages}, partly_used: true}
  kv_last_page_len: {shape: [batch], dtype: int32, values: {lengths: page_size}}
scalars:
  sm_scale: {range: [0.01, 1]}
outputs:
  output: {shape: [batch, heads, ckv_dim]}
  lse: {shape: [batch, heads], dtype: fp32}
# As gqa_paged_decode, with ckv_cache as both keys and values, and kpe_cache as more of each key.
reference: |
  first(b < batch) = kv_indptr(b) * page_size;
  length(b < batch) = max(0, (kv_indptr(b + 1) - kv_indptr(b) - 1) * page_size
      + (page_size == 1 ? 1 : kv_last_page_len(b)));
  owner(p < num_kv_indices) = sum(b, batch, kv_indptr(b + 1) <= p);
  row(i < num_kv_indices * page_size) = owner(i / page_size);
  is_used(i < num_kv_indices * page_size) = row(i) < batch && i - first(row(i)) < length(row(i));
  is_level(b < batch, h < heads) =
      max(d, ckv_dim, abs(q_nope(b, h, d))) == 0 && max(d, kpe_dim, abs(q_pe(b, h, d))) == 0;
  score(h < heads, i < num_kv_indices * page_size) = !is_used(i) ? 0 : sm_scale * sum(d, ckv_dim + kpe_dim,
      d < ckv_dim ? q_nope(row(i), h, d) * ckv_cache(kv_indices(i / page_size), i % page_size, d)
      : q_pe(row(i), h, d - ckv_dim) * kpe_cache(kv_indices(i / page_size), i % page_size, d - ckv_dim));
  top(b < batch, h < heads) = max(t, length(b), score(h, first(b) + t));
  total(b < batch, h < heads) = sum(t, length(b), exp(score(h, first(b) + t) - top(b, h)));
  weight(h < heads, i < num_kv_indices * page_size) = !is_used(i) ? 0 : is_level(row(i), h) ? 1
      : may_round_scaled(exp(score(h, i) - top(row(i), h)));
  output(b, h, d) = length(b) == 0 ? 0 : sum(t, length(b), weight(h, first(b) + t)
      * ckv_cache(kv_indices(kv_indptr(b) + t / page_size), t % page_size, d)) / total(b, h);
  lse(b, h) = length(b) == 0 ? -INFINITY : top(b, h) * 1.4426950408889634 + log2(total(b, h));
shapes:
  default:
    - {batch: 1, num_kv_indices: [64, 1024], heads: 16, ckv_dim: 512, kpe_dim: 64, page_size: 16, num_pages: 1024}
    - {batch: 16, num_kv_indices: 8192, heads: 16, ckv_dim: 512, kpe_dim: 64, page_size: 1, num_pages: 8192, kv_indptr.spread: 100}
    - {batch: 64, num_kv_indices: 57344, heads: 16, ckv_dim: 512, kpe_dim: 64, page_size: 1, num_pages: 65536, kv_indptr.spread: 100}
  cpu:
    - {batch: 3, num_kv_indices: 60, heads: 2, ckv_dim: 128, kpe_dim: 64, page_size: 1, num_pages: 64}
