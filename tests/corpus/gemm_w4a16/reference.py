"""A product with a weight that is dequantised in fp32."""

from torch import Tensor


def run(a: Tensor, w: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    groups = (w & 15).float().unflatten(1, (-1, 128))
    return a.float() @ ((groups - zeros[..., None]) * scales[..., None].float()).flatten(1).T
