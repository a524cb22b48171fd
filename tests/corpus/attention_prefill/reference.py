"""Causal attention with rounded weights, over all sequences at once."""

import torch
from torch import Tensor


def run(q: Tensor, k: Tensor, v: Tensor, starts: Tensor, sm_scale: float) -> Tensor:
    k, v = (each.repeat_interleave(q.shape[1] // k.shape[1], 1) for each in (k, v))
    token = torch.arange(len(q), device=q.device)
    sequence = (starts <= token[:, None]).sum(1)
    seen = (sequence[:, None] == sequence) & (token[:, None] >= token)
    scores = torch.einsum("thd,shd->hts", q.float(), k.float()) * sm_scale
    weights = scores.masked_fill(~seen, -torch.inf).softmax(-1)
    return torch.einsum("hts,shd->thd", weights.to(v.dtype), v)
