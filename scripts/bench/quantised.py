#!/usr/bin/env python3
"""Times products with 4-bit and 8-bit weights beside PyTorch's kernels and cuBLAS on bf16 weights.

Each m is served by the decision for the next power of two, so the others were not tuned to.
"""

from collections.abc import Callable
from typing import Any

import ako
import duel
import torch
from timer import Launch, set_count
from torch import Tensor

SHAPES = (
    "4:1x14336x4096 4:16x14336x4096 4:13x14336x4096 4:64x14336x4096 4:1x4096x4096 "
    "4:16x4096x14336 8:1x14336x4096 8:16x14336x4096"
)
Peers = dict[str, duel.Maker]


def rotating(function: Callable[..., Tensor], *inputs: Tensor) -> list[Launch]:
    def launch_on(copies: list[Tensor]) -> Launch:
        return lambda: (function(*copies),)

    count = set_count(sum(x.nbytes for x in inputs))
    return [launch_on([x.clone() for x in inputs]) for _ in range(count)]


def four_bit(a: Tensor, n: int) -> tuple[tuple[Tensor, ...], Tensor, Peers]:
    """The op's weight tensors, the weight that they mean, and the peers."""
    k = a.shape[1]
    levels = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
    scales = torch.randn(n, k // 128, dtype=a.dtype, device="cuda")
    zeros = torch.randint(16, scales.shape, dtype=torch.int8, device="cuda")
    weight = (levels.view(n, -1, 128).float() - zeros[..., None]) * scales[..., None]

    def int4() -> list[Launch]:
        packed = torch._convert_weight_to_int4pack(levels[:, ::2] << 4 | levels[:, 1::2], 8)
        pairs = torch.stack((scales, (8 - zeros) * scales), -1).transpose(0, 1).contiguous()
        return rotating(lambda x, w, p: torch._weight_int4pack_mm(x, w, 128, p), a, packed, pairs)

    return (levels[:, ::2] | levels[:, 1::2] << 4, scales, zeros), weight.view(n, k), {"int4": int4}


def eight_bit(a: Tensor, n: int) -> tuple[tuple[Tensor, ...], Tensor, Peers]:
    w = torch.randint(-128, 128, (n, a.shape[1]), dtype=torch.int8, device="cuda")
    scales = torch.randn(n, dtype=a.dtype, device="cuda")
    peers: Peers = {"int8": lambda: rotating(torch._weight_int8pack_mm, a, w, scales)[:4]}
    return (w, scales), w.float() * scales[:, None], peers


def maker(op: Any, a: Tensor, weights: tuple[Tensor, ...]) -> duel.Maker:
    def make() -> list[Launch]:
        given = op.pack(*weights) if len(weights) == 3 else (op.pack(weights[0]),)

        def call(x: Tensor, *arrays: Tensor) -> Tensor:
            packed = [ako.Packed(array, p.packing) for array, p in zip(arrays, given, strict=False)]
            y: Tensor = op(x, *packed, *arrays[len(given) :])
            return y

        return rotating(call, a, *(p.array for p in given), *weights[len(given) :])

    return make


def measure(contest: duel.Duel, ops: dict[str, Any], bits: int, m: int, n: int, k: int) -> None:
    a = torch.randn(m, k, dtype=torch.bfloat16, device="cuda")
    weights, weight, makers = (four_bit if bits == 4 else eight_bit)(a, n)
    makers["cuBLAS"] = lambda: rotating(torch.nn.functional.linear, a, weight.bfloat16())
    makers |= {timing: maker(op, a, weights) for timing, op in ops.items()}
    times = contest.race(f"w{bits} {m}x{n}x{k}", makers, a.float() @ weight.T)
    least_us = (sum(x.nbytes for x in (a, *weights)) + 2 * m * n) / duel.copy_bytes_per_us()
    shares = (f"{timing} {least_us / times[timing]:.0%}" for timing in ops if timing in times)
    print(f"  of the copy rate, {duel.copy_bytes_per_us() / 1e6:.2f} TB/s: {', '.join(shares)}")


def main() -> None:
    arguments = duel.parse_arguments(__doc__, SHAPES, "BITS:MxNxK")
    contest = duel.Duel(arguments)
    cases = [[int(size) for size in s.replace(":", "x").split("x")] for s in arguments.shapes]
    for bits in sorted({case[0] for case in cases}):
        sizes = [case[1:] for case in cases if case[0] == bits]
        shapes = [{"m": 1 << (m - 1).bit_length(), "n": n, "k": k} for m, n, k in sizes]
        ops = contest.tune(f"gemm_w{bits}a16", shapes)
        for m, n, k in sizes:
            measure(contest, ops, bits, m, n, k)


if __name__ == "__main__":
    main()
