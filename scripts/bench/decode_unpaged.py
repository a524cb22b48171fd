"""PyTorch's decode attention, on what it takes: unpaged sequences of equal length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from decode_cases import MLA, Case
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

SCALE = 0.09


@dataclass
class Inputs:
    """The query is [batch, heads, width], the others [batch, kv heads, length, width]."""

    query: torch.Tensor
    keys: torch.Tensor
    values: torch.Tensor


def normal(count: int, *shape: int) -> Sequence[torch.Tensor]:
    return list(torch.randn(count, *shape, dtype=torch.bfloat16, device="cuda"))


def draw(case: Case, count: int) -> list[Inputs]:
    width = case.head_dim + case.kpe_dim
    cache = count, case.batch, case.kv_heads, case.mean_length, width
    keys = normal(*cache)
    values = [k[..., : case.head_dim] for k in keys] if case.op == MLA else normal(*cache)
    return list(map(Inputs, normal(count, case.batch, case.heads, width), keys, values))


def folded(x: Inputs) -> torch.Tensor:
    """The heads of a group as the rows of one product."""
    return x.query.unflatten(1, (x.keys.shape[1], -1))


def products(x: Inputs) -> torch.Tensor:
    keys, values = x.keys.flatten(0, 1), x.values.flatten(0, 1)
    query = folded(x).flatten(0, 1)
    unused = query.new_empty(len(keys), query.shape[1], keys.shape[1])
    return torch.bmm(unused.baddbmm_(query, keys.mT, beta=0, alpha=SCALE).softmax(-1), values)


def attention(backend: SDPBackend, fold: bool, x: Inputs) -> torch.Tensor:
    query = folded(x) if fold else x.query.unsqueeze(2)
    with sdpa_kernel(backend):
        return scaled_dot_product_attention(
            query, x.keys, x.values, scale=SCALE, enable_gqa=not fold
        )


def peers(case: Case) -> dict[str, Callable[[Inputs], torch.Tensor]]:
    if case.op == MLA:  # FlashAttention-2 takes heads of up to 256
        return {
            "efficient": partial(attention, SDPBackend.EFFICIENT_ATTENTION, True),
            "cublas": products,
        }
    return {
        "cudnn": partial(attention, SDPBackend.CUDNN_ATTENTION, False),
        "flash": partial(attention, SDPBackend.FLASH_ATTENTION, False),
    }
