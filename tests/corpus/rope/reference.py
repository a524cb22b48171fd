"""A rotation of halves."""

import torch
from torch import Tensor


def run(q: Tensor, positions: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = q.float().chunk(2, -1)
    cosine, sine = cosines[positions], sines[positions]
    return torch.cat([first * cosine - second * sine, second * cosine + first * sine], -1)
