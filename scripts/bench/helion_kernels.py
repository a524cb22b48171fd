"""The ops in Helion, named as in operations.py."""

import helion
import helion.language as hl
import torch
from torch import Tensor


@helion.kernel
def rmsnorm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        v = x[rows, :].float()
        scale = torch.rsqrt((v * v).mean(-1, keepdim=True) + eps)
        y[rows, :] = (v * scale * w[:].float()).to(y.dtype)
    return y


@helion.kernel
def add_rmsnorm(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    y = torch.empty_like(x)
    total = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        added = x[rows, :] + residual[rows, :]
        total[rows, :] = added
        v = added.float()
        scale = torch.rsqrt((v * v).mean(-1, keepdim=True) + eps)
        y[rows, :] = (v * scale * w[:].float()).to(y.dtype)
    return y, total


@helion.kernel
def layernorm(x: Tensor, w: Tensor, b: Tensor, eps: float) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        v = x[rows, :].float()
        centred = v - v.mean(-1, keepdim=True)
        scale = torch.rsqrt((centred * centred).mean(-1, keepdim=True) + eps)
        y[rows, :] = (centred * scale * w[:].float() + b[:].float()).to(y.dtype)
    return y


@helion.kernel
def silu_mul(gate: Tensor, up: Tensor) -> Tensor:
    y = torch.empty_like(gate)
    for tile in hl.tile(gate.size()):
        v = gate[tile].float()
        y[tile] = (v * torch.sigmoid(v)).to(y.dtype) * up[tile]
    return y


@helion.kernel
def softmax(x: Tensor) -> Tensor:
    y = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        y[rows, :] = torch.softmax(x[rows, :].float(), -1).to(y.dtype)
    return y
