"""PyTorch's own LayerNorm."""

import torch
from torch import Tensor


def run(x: Tensor, w: Tensor, b: Tensor, eps: float) -> Tensor:
    return torch.nn.functional.layer_norm(x, w.shape, w, b, eps)
