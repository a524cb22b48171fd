"""The budgets that python/reference derives from a function."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

torch = pytest.importorskip("torch")
sys.path.insert(0, str(Path(__file__).parents[1] / "reference"))
import solve  # noqa: E402

F = torch.nn.functional
Function = Callable[..., Any]


def expect(function: Function, inputs: list[Any], shape: list[int], runs: int = 32) -> Any:
    """Each element's value and budget."""
    names = [f"input{i}" for i in range(len(inputs))]
    request = {
        "reference": {
            "source": "run = id",
            "path": "none.py",
            "line": 1,
            "function": "run",
            "args": names,
        },
        "inputs": [{"name": name, "dtype": "any"} for name in names],
        "outputs": [{"name": "y", "dtype": "bf16", "shape": shape}],
        "numbers": {},
    }
    problem = solve.Problem(request, dict(zip(names, inputs, strict=True)), inputs[0].device)
    problem.function = function
    cells = problem.expectations(runs)["y"]
    return cells[..., 0], cells[..., 1:].contiguous().view(torch.float32).sum(-1).double()


def draw(device: str, *shape: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.randn(shape, generator=torch.manual_seed(sum(shape))).to(device, dtype)


def in_place(x: Any) -> Any:
    y = torch.empty_like(x, dtype=torch.float32)
    y[:, ::2], y[:, 1::2] = x[:, ::2], x[:, 1::2]
    y.t().div_(3)
    return y.index_add_(0, torch.tensor([0, 0], device=x.device), y[1:3].clone())


def top_experts(x: Any) -> Any:
    weights, chosen = (x.float() + torch.arange(64, device=x.device) / 7919).sigmoid().topk(4)
    return torch.zeros_like(x, dtype=weights.dtype).scatter_(1, chosen, weights / weights.sum())


def recurrence(x: Any) -> Any:
    state, rows = torch.zeros(64, device=x.device), []
    for row in x.float():
        state = state * torch.exp(-F.softplus(row)) + row * float(row[0] / 3)
        rows.append(state)
    return torch.stack(rows)


FUNCTIONS: dict[str, Function] = {
    "in place": in_place,
    "top experts": top_experts,
    "recurrence": recurrence,
    "inference mode": torch.inference_mode()(lambda x: (x.float() / 3).reshape(16, 64).to(x.dtype)),
    "attention": lambda x: F.scaled_dot_product_attention(*[x[None]] * 3, is_causal=True)[0],
    "einsum": lambda x: torch.einsum("ik,jk,jl->il", *[x.float()] * 3),
    "linear": lambda x: F.linear(x, x.repeat(4, 1), x[0]),
    "layer norm": lambda x: F.layer_norm(x, [64]),
    "rms norm": lambda x: F.rms_norm(x.float(), [64], eps=1e-6),
    "gelu": F.gelu,
    "log softmax": lambda x: F.log_softmax(x, 0, dtype=torch.float32),
    "running sum": lambda x: x.float().cumsum(0) + x.float().logsumexp(-1, keepdim=True),
    "convolution": lambda x: F.conv1d(x[None], x[:, None, :3], padding=1, groups=16)[0],
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_budget_covers_fp32_and_is_far_below_bf16(device: str, name: str) -> None:
    x, function = draw(device, 16, 64), FUNCTIONS[name]
    value, budget = expect(function, [x], [16, 64])
    assert ((function(x.float()).cpu() - value).abs() <= budget).all()
    assert (budget / value.abs().clamp(min=1e-3)).median() < 2**-13


def test_the_last_rounding_is_left_to_the_output_and_an_earlier_one_is_budgeted(
    device: str,
) -> None:
    x = draw(device, 16, 64)
    value, budget = expect(lambda x: (x.float() / 3).to(x.dtype), [x], [16, 64])
    assert torch.equal(value, (x.double() / 3).cpu())
    assert (budget <= value.abs() * 2**-20 + 1e-37).all()
    value, budget = expect(lambda x: (x.float() / 3).to(x.dtype) * 5, [x], [16, 64])
    error = ((x.float() / 3).to(x.dtype).double() * 5).cpu() - value
    assert (error.abs() <= budget).all()
    assert (budget <= value.abs() * 2**-6).all()


def test_budgets_follow_the_magnitudes(device: str) -> None:
    x = draw(device, 16, 64, dtype=torch.float32)
    _, budget = expect(lambda x: x @ x.T, [x], [16, 16])
    _, scaled = expect(lambda x: x @ x.T, [x * 2**-20], [16, 16])
    assert torch.allclose(scaled * 2**40, budget, rtol=0.1)


def test_what_the_function_itself_overflows_is_not_judged(device: str) -> None:
    x = torch.tensor([3, 1000], dtype=torch.float16, device=device)
    value, budget = expect(lambda x: (x * x).sqrt(), [x], [2])
    assert value.tolist() == [3, 1000]
    assert budget[0] < 1e-5
    assert budget[1] == torch.inf


def test_vast_scores_are_not_judged_but_masked_ones_are(device: str) -> None:
    def weights(x: Any) -> Any:
        return (x * 1.1 - 1e9 * (torch.arange(64, device=x.device) < 9)).softmax(-1)

    x = draw(device, 16, 64, dtype=torch.float32)
    assert (expect(weights, [x], [16, 64])[1] < 1e-4).all()
    assert expect(weights, [x * 1e8], [16, 64])[1].isinf().all()


def test_integers_are_exact_except_at_a_tie(device: str) -> None:
    x = torch.tensor([1.0, 0.35, 2.0], device=device)
    value, budget = expect(lambda x: (x * 10).round().to(torch.int8), [x], [3])
    assert (value[0], value[2]) == (10, 20)
    assert budget.tolist() == [0, 2, 0]


def test_bytes_can_be_read_as_fp8_with_scales(device: str) -> None:
    fp8, scales = draw(device, 4, 8, dtype=torch.float8_e4m3fn), draw(device, 4, 1).float()
    packed = torch.cat([fp8.view(torch.int8), scales.view(torch.int8)], 1)

    def unpack(packed: Any) -> Any:
        values = packed[:, :8].contiguous().view(torch.float8_e4m3fn).float()
        return values * packed[:, 8:].contiguous().view(torch.float32)

    value, _ = expect(unpack, [packed], [4, 8])
    assert torch.equal(value, (fp8.double() * scales.double()).cpu())


def test_int4_and_packed_weights_arrive_in_their_declared_order() -> None:
    nibbles = solve.as_declared(torch.tensor([[0x21, 0x8F]], dtype=torch.uint8), {"dtype": "int4"})
    assert nibbles.tolist() == [[1, 2, -1, -8]]
    plain = torch.arange(24).reshape(4, 6)
    tiled = plain.reshape(2, 2, 2, 3).permute(2, 0, 3, 1).reshape(4, 6)
    digits = [[1, 3, 0], [0, 2, 0], [1, 1, 3], [0, 1, 2]]
    assert torch.equal(solve.as_declared(tiled, {"dtype": "int32", "digits": digits}), plain)
