#!/usr/bin/env python3
"""Times gemm beside cuBLAS, as PyTorch calls it. "own" is ako's best kernel without a library.

Each M is served by the decision for the next power of two.
"""

import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import ako
import duel
import torch
from timer import Launch, set_count
from torch import Tensor

SHAPES = """1x2048x4096 7x2048x4096 16x2048x4096 64x2048x4096 1x14336x4096 16x14336x4096
    13x5120x2880 200x2048x4096 300x2048x4096 512x2048x4096 700x2048x4096 1100x2048x4096
    1500x2048x4096 5000x2048x4096 8192x2048x4096 300x6144x4096 300x14336x4096"""


def launches(function: Callable[..., Tensor], sets: list[tuple[Tensor, Tensor]]) -> list[Launch]:
    return [partial(lambda a, b: (function(a, b),), a, b) for a, b in sets]


def own_kernels(contest: duel.Duel) -> Any:
    """A bundle holds no library's steps."""
    bundle = contest.home / "bundle"
    subprocess.run([contest.arguments.ako, "export", "gemm", "--bundle", bundle], check=True)
    return ako.Cache(bundle=bundle, on_miss="fail").load("gemm")


def measure(contest: duel.Duel, ops: dict[str, Any], m: int, n: int, k: int) -> None:
    draw = partial(torch.randn, dtype=torch.bfloat16, device="cuda")
    sets = [(draw(m, k), draw(n, k)) for _ in range(set_count(2 * (m * k + n * k + m * n)))]
    functions = {"cuBLAS": torch.nn.functional.linear, **ops}
    times = contest.race(
        f"{m}x{n}x{k}",
        {name: partial(launches, function, sets) for name, function in functions.items()},
        sets[0][0].float() @ sets[0][1].float().T,
    )
    copy_us = sum(x.nbytes for x in sets[0]) / duel.copy_bytes_per_us()
    for name in (name for name in ops if name in times):
        share = f"{copy_us / times[name]:.0%} of the copy rate"
        rate = f"{2 * m * n * k / times[name] / 1e6:.0f} TFLOP/s"
        print(f"    {name}: {ops[name].choose(*sets[0]).variant}, {share if m <= 64 else rate}")


def main() -> None:
    arguments = duel.parse_arguments(__doc__, SHAPES, "MxNxK")
    contest = duel.Duel(arguments)
    cases = [[int(size) for size in shape.split("x")] for shape in arguments.shapes]
    shapes = [{"m": 1 << (m - 1).bit_length(), "n": n, "k": k} for m, n, k in cases]
    ops = contest.tune("gemm", shapes)
    if "lone" in ops:
        ops["own"] = own_kernels(contest)
    for case in cases:
        measure(contest, ops, *case)


if __name__ == "__main__":
    main()
