#!/usr/bin/env python3
"""Times causal attention beside PyTorch's FlashAttention-2 and cuDNN, with 32 and 8 heads.

q, k and v are slices of one tensor. Each size is served by the decision for the next power of two.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import duel
import program
import torch
from timer import Launch, set_count
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

SHAPES = "1x512x64 1x512x128 4x1024x128 1x4096x64 1x4096x128 1x3000x128"
HEADS = (32, 8, 8)
BACKENDS = {"FlashAttention-2": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}


def peer(backend: SDPBackend, qkv: Tensor) -> Tensor:
    q, k, v = qkv.transpose(1, 2).split(HEADS, 1)
    with sdpa_kernel(backend):
        o = scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    return o.transpose(1, 2)


def own(op: Any, starts: Tensor, qkv: Tensor) -> Tensor:
    o: Tensor = op(*qkv.flatten(0, 1).split(HEADS, 1), starts, qkv.shape[-1] ** -0.5)
    return o


def launches(function: Callable[[Tensor], Tensor], sets: list[Tensor]) -> list[Launch]:
    return [partial(lambda qkv: (function(qkv),), qkv) for qkv in sets]


def tuned_shape(sequences: int, length: int, head_dim: int) -> program.Json:
    return {
        "tokens": 1 << (sequences * length - 1).bit_length(),
        "sequences": sequences,
        "q_heads": HEADS[0],
        "kv_heads": HEADS[1],
        "head_dim": head_dim,
        **{f"{name}.stride0": sum(HEADS) * head_dim for name in "qkv"},
    }


def measure(contest: duel.Duel, ops: dict[str, Any], sequences: int, length: int, dim: int) -> None:
    first = torch.randn(sequences, length, sum(HEADS), dim, dtype=torch.bfloat16, device="cuda")
    sets = [first, *(torch.randn_like(first) for _ in range(set_count(2 * first.nbytes) - 1))]
    starts = torch.arange(sequences + 1, dtype=torch.int32, device="cuda") * length
    functions = {name: partial(peer, backend) for name, backend in BACKENDS.items()}
    functions |= {timing: partial(own, op, starts) for timing, op in ops.items()}
    contest.race(
        f"{sequences}x{length}x{dim}",
        {name: partial(launches, function, sets) for name, function in functions.items()},
        peer(SDPBackend.FLASH_ATTENTION, first).float(),
    )


def main() -> None:
    arguments = duel.parse_arguments(__doc__, SHAPES, "SEQUENCESxLENGTHxHEAD_DIM")
    contest = duel.Duel(arguments)
    cases = [[int(size) for size in shape.split("x")] for shape in arguments.shapes]
    ops = contest.tune("attention_prefill", [tuned_shape(*case) for case in cases])
    for case in cases:
        measure(contest, ops, *case)


if __name__ == "__main__":
    main()
