op: corpus_router
summary: The experts with the highest gates, the lower first in a tie; and the best one's gate alone.
dtypes: [bf16, fp32]
axes: {tokens: dynamic, experts: fixed, chosen: fixed}
inputs:
  logits: {shape: [tokens, experts]}
outputs:
  ids: {shape: [tokens, chosen], dtype: int32}
  best: {shape: [tokens, experts], dtype: fp32}
reference: |
  gate(t < tokens, e < experts) = sigmoid(logits(t, e));
  top(t < tokens) = max(e, experts, gate(t, e));
  rank(t < tokens, e < experts) =
      sum(j, experts, gate(t, j) > gate(t, e) || (gate(t, j) == gate(t, e) && j < e));
  ids(t, k) = sum(e, experts, rank(t, e) == k ? e : 0);
  best(t, e) = gate(t, e) >= top(t) ? gate(t, e) : 0;
