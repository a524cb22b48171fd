#!/usr/bin/env python3
"""Times products with 4-bit and 8-bit weights beside GemLite, PyTorch and cuBLAS on bf16 weights.

Each m is served by the decision for the next power of two, so the others were not tuned to. GemLite
tunes itself at a shape for which it has no settings; the file $GEMLITE_SETTINGS keeps them.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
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
SETTINGS = os.environ.get("GEMLITE_SETTINGS")
Peers = dict[str, duel.Maker]


def rotating(function: Callable[..., Tensor], *inputs: Tensor) -> list[Launch]:
    def launch_on(copies: list[Tensor]) -> Launch:
        return lambda: (function(*copies),)

    count = set_count(sum(x.nbytes for x in inputs))
    return [launch_on([x.clone() for x in inputs]) for _ in range(count)]


@cache
def load_gemlite() -> Any:
    import gemlite

    if torch.cuda.get_device_capability() == (9, 0):  # it goes by name, and does not know the H200
        gemlite.load_config(Path(gemlite.__file__).with_name("configs") / "h100.json")
    gemlite.load_config(SETTINGS, print_error=False)
    gemlite.set_kernel_caching(True)  # zeroes the outputs of many launches at once
    return gemlite


def gemlite_peers(a: Tensor, helper: str, *weights: Tensor, **named: Tensor) -> Peers:
    """Its own choice of kernel, and split-K just outside the sizes at which it chooses that."""

    def make(kernel: str | None) -> list[Launch]:
        gemlite = load_gemlite()
        layer = getattr(gemlite.helper, helper)(dtype=a.dtype).from_weights(*weights, **named)
        number = gemlite.core.GEMLITE_MATMUL_TYPES_MAPPING.get(kernel, -1)
        meta = layer.get_meta_args()

        def call(x: Tensor, *tensors: Tensor) -> Tensor:
            y: Tensor = gemlite.forward_functional(x, None, list(tensors), meta, number)
            return y

        return rotating(call, a, *layer.get_tensor_args())

    if not find_spec("gemlite"):
        return {}
    split = {"GemLite split-K": partial(make, "GEMM_SPLITK")} if len(a) in (2, 3, 4, 64) else {}
    return {"GemLite": partial(make, None), **split}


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

    peers = {"int4": int4, **gemlite_peers(a, "A16W4_HQQ_INT", levels, scales, zeros)}
    return (levels[:, ::2] | levels[:, 1::2] << 4, scales, zeros), weight.view(n, k), peers


def eight_bit(a: Tensor, n: int) -> tuple[tuple[Tensor, ...], Tensor, Peers]:
    w = torch.randint(-128, 128, (n, a.shape[1]), dtype=torch.int8, device="cuda")
    scales = torch.randn(n, dtype=a.dtype, device="cuda")
    peers: Peers = {"int8": lambda: rotating(torch._weight_int8pack_mm, a, w, scales)[:4]}
    peers |= gemlite_peers(a, "A16W8_INT8", w, scales=scales)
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
    if not find_spec("gemlite"):
        print("GemLite is absent")
    cases = [[int(size) for size in s.replace(":", "x").split("x")] for s in arguments.shapes]
    for bits in sorted({case[0] for case in cases}):
        sizes = [case[1:] for case in cases if case[0] == bits]
        shapes = [{"m": 1 << (m - 1).bit_length(), "n": n, "k": k} for m, n, k in sizes]
        ops = contest.tune(f"gemm_w{bits}a16", shapes)
        for m, n, k in sizes:
            measure(contest, ops, bits, m, n, k)
    if SETTINGS and find_spec("gemlite"):
        load_gemlite().cache_config(SETTINGS)


if __name__ == "__main__":
    main()
