"""Causal attention with rounded weights, one sequence at a time."""

import torch
from torch import Tensor


def run(q: Tensor, k: Tensor, v: Tensor, lengths: Tensor) -> Tensor:
    out = torch.zeros_like(q)
    for b, length in enumerate(lengths.tolist()):
        if length:
            scores = q[b].float() @ k[b, :length].float().T / 4
            future = torch.ones_like(scores, dtype=torch.bool).triu(1)
            weights = scores.masked_fill(future, -torch.inf).softmax(-1)
            out[b] = weights.to(v.dtype) @ v[b, :length]
    return out
