"""A masked sum of rows."""

import torch
from torch import Tensor


def run(table: Tensor, indices: Tensor, lengths: Tensor) -> Tensor:
    used = torch.arange(indices.shape[1], device=table.device) < lengths[:, None]
    return (table[indices.long()] * used[..., None]).sum(1)
