"""Each op's inputs, and its maths in PyTorch: the eager peer, the compiled one and the check."""

from collections.abc import Callable
from functools import partial

import torch
from cases import MAX_POSITIONS, Case
from torch import Tensor
from torch.nn import functional

EPS = 1e-6
Tensors = tuple[Tensor, ...]


def draw(case: Case, dtype: torch.dtype, device: str = "cuda") -> Tensors:
    """One set of inputs, in the order of the op's spec."""
    normal = partial(torch.randn, dtype=dtype, device=device)
    if case.op == "rope":
        angles = torch.randn(MAX_POSITIONS, case.width // 2, device=device)
        positions = torch.randint(MAX_POSITIONS, (case.rows,), device=device)
        q, k = (normal(case.rows, heads, case.width) for heads in case.heads)
        return q, k, positions, angles.cos(), angles.sin()
    ranks = {
        "rmsnorm": (2, 1),
        "add_rmsnorm": (2, 2, 1),
        "layernorm": (2, 1, 1),
        "silu_mul": (2, 2),
        "softmax": (2,),
    }[case.op]
    return tuple(normal((case.rows, case.width)[-rank:]) for rank in ranks)


def new_outputs(case: Case, inputs: Tensors) -> Tensors:
    count = {"add_rmsnorm": 2, "rope": 0}.get(case.op, 1)
    return tuple(torch.empty_like(inputs[0]) for _ in range(count))


def rmsnorm(x: Tensor, w: Tensor) -> Tensors:
    return (functional.rms_norm(x, w.shape, w, EPS),)


def add_rmsnorm(x: Tensor, residual: Tensor, w: Tensor) -> Tensors:
    total = x + residual
    return *rmsnorm(total, w), total


def layernorm(x: Tensor, w: Tensor, b: Tensor) -> Tensors:
    return (functional.layer_norm(x, w.shape, w, b, EPS),)


def silu_mul(gate: Tensor, up: Tensor) -> Tensors:
    return (functional.silu(gate) * up,)


def softmax(x: Tensor) -> Tensors:
    return (torch.softmax(x, -1),)


def rope_neox(q: Tensor, k: Tensor, positions: Tensor, cos: Tensor, sin: Tensor) -> Tensors:
    c, s = cos[positions, None], sin[positions, None]

    def turn(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat((a * c - b * s, b * c + a * s), -1).to(x.dtype)

    return turn(q), turn(k)


def rope_interleaved(q: Tensor, k: Tensor, positions: Tensor, cos: Tensor, sin: Tensor) -> Tensors:
    c, s = cos[positions, None], sin[positions, None]

    def turn(x: Tensor) -> Tensor:
        a, b = x[..., 0::2], x[..., 1::2]
        return torch.stack((a * c - b * s, b * c + a * s), -1).flatten(-2).to(x.dtype)

    return turn(q), turn(k)


def maths_name(case: Case) -> str:
    return f"rope_{case.style}" if case.op == "rope" else case.op


def maths(case: Case) -> Callable[..., Tensors]:
    function: Callable[..., Tensors] = globals()[maths_name(case)]
    return function
