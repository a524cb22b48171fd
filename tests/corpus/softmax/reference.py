"""PyTorch's own softmax."""

import torch
from torch import Tensor


def run(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)
