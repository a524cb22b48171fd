"""RMSNorm, rounded to int8."""

import torch
from torch import Tensor


def run(x: Tensor, w: Tensor, eps: float, step: float) -> Tensor:
    wide = x.float()
    y = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps) * w.float() / step
    return y.round().clamp(-128, 127).to(torch.int8)
