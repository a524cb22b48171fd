"""PyTorch's own product."""

import torch
from torch import Tensor


def run(a: Tensor, b: Tensor) -> Tensor:
    return torch.matmul(a, b.T)
