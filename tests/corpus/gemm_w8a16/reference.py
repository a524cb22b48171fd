"""A product that is scaled afterwards."""

from torch import Tensor


def run(a: Tensor, w: Tensor, scales: Tensor) -> Tensor:
    return (a.float() @ w.float().T) * scales
