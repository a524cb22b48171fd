#!/usr/bin/env python3
"""Checks that RMSNorm and both RoPE styles agree with Hugging Face transformers.

Each result must lie within the budget of the fp64 value, which here is half an ulp at each rounding
that the spec permits, plus fp32's own errors. Without a GPU only transformers is checked, which
shows that the specs permit its arithmetic.
"""

import sys
from collections.abc import Iterator
from typing import Any

import operations
import program
import torch
from cases import Case
from contenders import ako_winner
from operations import EPS, Tensors
from torch import Tensor
from transformers.models.gptj import modeling_gptj as gptj
from transformers.models.llama import modeling_llama as llama

UNIT = 2.0**-24
CASES = [
    Case("rmsnorm", 37, 4096),
    Case("rope", 37, 128, (32, 8), "neox"),
    Case("rope", 37, 128, (32, 8), "interleaved"),
]


def rounding(value: Tensor, error: Tensor | float, dtype: torch.dtype) -> Tensor:
    """The error after a value that has `error` is rounded to dtype."""
    limits = torch.finfo(dtype)
    binade = (value.abs() + error).clamp(min=limits.tiny).log2().floor().exp2()
    return error + binade * limits.eps / 2


def rmsnorm_budgets(x: Tensor, w: Tensor) -> Iterator[Tensor]:
    wide = x.double()
    normed = wide * torch.rsqrt((wide * wide).mean(-1, keepdim=True) + EPS)
    error = rounding(normed, normed.abs() * UNIT * (x.shape[-1] ** 0.5 + 8), x.dtype)
    yield rounding(normed * w, error * w.abs(), x.dtype)


def rope_budgets(case: Case, inputs: Tensors, exact: Tensors) -> Iterator[Tensor]:
    cos, sin = (angles[:, None].double() for angles in widened_angles(case, inputs))
    partner = llama.rotate_half if case.style == "neox" else gptj.rotate_every_two
    for x, result in zip(inputs[:2], exact, strict=True):
        error = result.abs() * UNIT
        for factor, angle in ((x.double(), cos), (partner(x[None])[0].double(), sin)):
            error += rounding(factor * angle, factor.abs() * rounding(angle, 0, x.dtype), x.dtype)
        yield rounding(result, error, x.dtype)


def widened_angles(case: Case, inputs: Tensors) -> Tensors:
    rows = (table[inputs[2]] for table in inputs[3:])
    neox = case.style == "neox"
    return tuple(row.repeat(1, 2) if neox else row.repeat_interleave(2, 1) for row in rows)


def transformers_result(case: Case, inputs: Tensors) -> Any:
    x = inputs[0]
    if case.op == "rmsnorm":
        norm = llama.LlamaRMSNorm(case.width, EPS)
        norm.weight.data = inputs[1]
        return [norm(x)]
    if case.style == "neox":
        return llama.apply_rotary_pos_emb(
            *inputs[:2], *(angles.to(x.dtype) for angles in widened_angles(case, inputs))
        )
    cos, sin = (table[inputs[2]][None].to(x.dtype) for table in inputs[3:])
    return [gptj.apply_rotary_pos_emb(heads[None], sin, cos)[0] for heads in inputs[:2]]


def shares_of_budget(case: Case, dtype: torch.dtype, device: str) -> dict[str, float]:
    inputs = operations.draw(case, dtype, device)
    exact = operations.maths(case)(*(x.double() if x.is_floating_point() else x for x in inputs))
    is_rope = case.op == "rope"
    budgets = list(rope_budgets(case, inputs, exact) if is_rope else rmsnorm_budgets(*inputs))
    results = {"transformers": transformers_result(case, inputs)}
    if device == "cuda":
        results["ako"] = ako_winner(False, case, on_miss="tune")[0](inputs)()
    shares = {}
    for name, outputs in results.items():
        triples = zip(outputs, exact, budgets, strict=True)
        worst = [((got - value).abs() / budget).max() for got, value, budget in triples]
        shares[name] = float(torch.stack(worst).max())
    return shares


def main() -> int:
    sys.path.append(str(program.ROOT / "build/python"))
    torch.set_grad_enabled(False)
    device, agreed = "cuda" if torch.cuda.is_available() else "cpu", True
    for case in CASES:
        for dtype in (torch.bfloat16, torch.float16, torch.float32):
            shares = shares_of_budget(case, dtype, device)
            agreed &= all(share <= 1 for share in shares.values())
            figures = ", ".join(f"{name} {share:.2f}" for name, share in shares.items())
            print(f"{case.op} {case.name} {dtype}: largest share of the budget: {figures}")
    print("all within the budget" if agreed else "OVER THE BUDGET")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
