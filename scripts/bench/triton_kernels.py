"""The ops in Triton. With CHAIN they use dependent launch, and load weights before they wait."""

from itertools import product
from typing import Any, TypeAlias

import triton
import triton.language as tl
from cases import Case
from operations import EPS, Tensors
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

Config = dict[str, int]
Value: TypeAlias = tl.tensor  # what a pointer or a run-time number is inside a kernel
WIDEST_HELD = 32768


@triton.jit
def chain(CHAIN: tl.constexpr) -> None:
    if CHAIN:
        gdc_launch_dependents()
        gdc_wait()


@triton.jit(do_not_specialize=["rows"])
def held_rows(
    x: Value,
    residual: Value,
    w: Value,
    b: Value,
    y: Value,
    total: Value,
    rows: Value,
    eps: Value,
    OP: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    ROWS: tl.constexpr,
    CHAIN: tl.constexpr,
) -> None:
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, BLOCK)[None, :]
    at = row * WIDTH + column
    inside = column < WIDTH
    mask = inside
    if ROWS > 1:
        mask = inside & (row < rows)
    if OP != "softmax":
        weight = tl.load(w + column, inside)
    if OP == "layernorm":
        bias = tl.load(b + column, inside)
    chain(CHAIN)
    if OP == "softmax":
        v = tl.load(x + at, mask, -float("inf")).to(tl.float32)
        v = tl.exp(v - tl.max(v, 1, keep_dims=True))
        v = v * (1 / tl.sum(v, 1, keep_dims=True))
    else:
        v = tl.load(x + at, mask, 0.0)
        if OP == "add_rmsnorm":
            v += tl.load(residual + at, mask, 0.0)
            tl.store(total + at, v, mask)
        v = v.to(tl.float32)
        if OP == "layernorm":
            v = tl.where(inside, v - tl.sum(v, 1, keep_dims=True) * (1 / WIDTH), 0.0)
        v = v * tl.rsqrt(tl.sum(v * v, 1, keep_dims=True) * (1 / WIDTH) + eps) * weight
        if OP == "layernorm":
            v += bias
    tl.store(y + at, v, mask)


@triton.jit
def looped_softmax(
    x: Value, y: Value, WIDTH: tl.constexpr, BLOCK: tl.constexpr, CHAIN: tl.constexpr
) -> None:
    first = tl.program_id(0) * WIDTH
    top, total = -1e30, 0.0
    chain(CHAIN)
    for start in range(0, WIDTH, BLOCK):
        column = start + tl.arange(0, BLOCK)
        v = tl.load(x + first + column, column < WIDTH, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(v))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(v - higher))
        top = higher
    for start in range(0, WIDTH, BLOCK):
        column = start + tl.arange(0, BLOCK)
        v = tl.load(x + first + column, column < WIDTH, eviction_policy="evict_first")
        tl.store(y + first + column, tl.exp(v.to(tl.float32) - top) * (1 / total), column < WIDTH)


@triton.jit
def looped_rmsnorm(
    x: Value,
    w: Value,
    y: Value,
    eps: Value,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    UNROLL: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """space.cu in Triton, for comparing tuners. BLOCK divides WIDTH, and ROWS the rows."""
    column = tl.arange(0, BLOCK)
    for row in range(ROWS):
        first = (tl.program_id(0) * ROWS + row) * WIDTH + column
        squares = tl.zeros([BLOCK], tl.float32)
        for start in tl.range(0, WIDTH, BLOCK, loop_unroll_factor=UNROLL):
            v = tl.load(x + first + start).to(tl.float32)
            squares += v * v
        scale = tl.rsqrt(tl.sum(squares) / WIDTH + eps)
        for start in tl.range(0, WIDTH, BLOCK, loop_unroll_factor=UNROLL):
            v = tl.load(x + first + start).to(tl.float32)
            tl.store(y + first + start, v * scale * tl.load(w + column + start))


@triton.jit
def silu_mul(
    gate: Value, up: Value, y: Value, count: Value, BLOCK: tl.constexpr, CHAIN: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    chain(CHAIN)
    g = tl.load(gate + at, at < count).to(tl.float32)
    tl.store(y + at, g * tl.sigmoid(g) * tl.load(up + at, at < count), at < count)


@triton.jit
def rope(
    q: Value,
    k: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    Q_HEADS: tl.constexpr,
    K_HEADS: tl.constexpr,
    WIDTH: tl.constexpr,
    NEOX: tl.constexpr,
    HEADS: tl.constexpr,
    CHAIN: tl.constexpr,
) -> None:
    groups: tl.constexpr = (Q_HEADS + K_HEADS) // HEADS
    token, head = tl.program_id(0) // groups, tl.program_id(0) % groups * HEADS
    if head < Q_HEADS:
        first = q + (token * Q_HEADS + head) * WIDTH
    else:
        first = k + (token * K_HEADS + head - Q_HEADS) * WIDTH
    heads = tl.multiple_of(first, 16) + tl.arange(0, HEADS)[:, None] * WIDTH
    pair = tl.arange(0, WIDTH // 2)[None, :]
    whole = heads + tl.arange(0, WIDTH)[None, :]
    chain(CHAIN)
    angle = tl.load(positions + token) * (WIDTH // 2) + pair
    if NEOX:
        a, b = tl.load(heads + pair), tl.load(heads + WIDTH // 2 + pair)
    else:
        a, b = tl.split(tl.reshape(tl.load(whole), HEADS, WIDTH // 2, 2))
    c, s = tl.load(cos + angle), tl.load(sin + angle)
    if NEOX:
        tl.store(heads + pair, a * c - b * s)
        tl.store(heads + WIDTH // 2 + pair, b * c + a * s)
    else:
        tl.store(whole, tl.interleave(a * c - b * s, b * c + a * s))


def configs(case: Case) -> list[Config]:
    if case.op == "rope":
        shapes = [(2, 1), (4, 1), (4, 2), (8, 1), (8, 2), (8, 4)]
        return [{"HEADS": heads, "num_warps": warps} for heads, warps in shapes]
    if case.op == "silu_mul":
        shapes = [(256, 4), (512, 4), (512, 8), (1024, 4), (2048, 4), (2048, 8), (4096, 16)]
        return [{"BLOCK": block, "num_warps": warps} for block, warps in shapes]
    if case.width > WIDEST_HELD:
        shapes = [(4096, 8), (8192, 16), (8192, 32), (16384, 16), (16384, 32), (32768, 32)]
        return [{"BLOCK": block, "num_warps": warps} for block, warps in shapes]
    block = triton.next_power_of_2(case.width)
    row_counts = (1, 8, 32) if block <= 256 else (1, 2) if block <= 2048 else (1,)
    return [
        {"BLOCK": block, "ROWS": rows, "num_warps": warps}
        for rows, warps in product(row_counts, (1, 2, 4, 8, 16, 32))
        if (4 if rows == 1 else 8) <= rows * block // (32 * warps) <= 64
    ]


def launch(case: Case, config: Config, chained: bool, inputs: Tensors, out: Tensors) -> Tensors:
    options: dict[str, Any] = {**config, "CHAIN": chained, "launch_pdl": chained}
    x = inputs[0]
    if case.op == "rope":
        grid = (case.rows * sum(case.heads) // config["HEADS"],)
        rope[grid](*inputs, *case.heads, case.width, case.style == "neox", **options)
        return inputs[:2]
    if case.op == "silu_mul":
        silu_mul[(triton.cdiv(x.numel(), config["BLOCK"]),)](*inputs, *out, x.numel(), **options)
    elif case.width > WIDEST_HELD:
        looped_softmax[(case.rows,)](x, *out, case.width, **options)
    else:
        # The ops share one kernel; x stands in for the tensors that an op lacks.
        residual, *vectors = inputs[1:] if case.op == "add_rmsnorm" else (x, *inputs[1:])
        w, b = (*vectors, x, x)[:2]
        held_rows[(triton.cdiv(case.rows, config["ROWS"]),)](
            x, residual, w, b, out[0], out[-1], case.rows, EPS, case.op, case.width, **options
        )
    return out
