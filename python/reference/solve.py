"""What a reference function expects of each output element, and within what budget."""

import linecache
import math
import statistics
import sys
import time
import types
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from shadow import UNIT, Shadowed, roundoff, unrounded
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Json = dict[str, Any]
_BITS = {"fp32": 32, "fp16": 16, "bf16": 16}


class Refusal(Exception):
    """The function does not fit its spec."""


@cache
def load(source: str, path: str, line: int, name: str) -> Callable[..., Any]:
    text = "\n" * (line - 1) + source
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    module = sys.modules["ako_reference"] = types.ModuleType("ako_reference")
    module.__file__ = path
    exec(compile(text, path, "exec"), vars(module))
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise Refusal(f"it defines no function '{name}'; define it, or name another in 'function'")
    return function


def as_declared(tensor: Tensor, declared: Json) -> Tensor:
    """An input with one element for each index, in the order of its shape."""
    if declared["dtype"] == "int4":
        halves = torch.stack([tensor & 15, tensor >> 4], dim=-1).flatten(-2)
        tensor = (halves.to(torch.int8) ^ 8) - 8
    digits = declared.get("digits")
    if not digits:
        return tensor
    sizes = [size or tensor.shape[dimension] // step for dimension, step, size in digits]
    order = sorted(range(len(digits)), key=lambda i: (digits[i][0], -digits[i][1]))
    return tensor.reshape(sizes).permute(order).reshape(tensor.shape)


def match_outputs(returned: Any, outputs: list[Json]) -> list[Tensor]:
    names = [output["name"] for output in outputs]
    if isinstance(returned, dict):
        returned = [returned.get(name) for name in names]
    tensors = list(returned) if isinstance(returned, tuple | list) else [returned]
    if len(tensors) != len(names) or not all(isinstance(each, Tensor) for each in tensors):
        kinds = ", ".join(type(each).__name__ for each in tensors)
        raise Refusal(f"it returns ({kinds}); return a tensor for each of ({', '.join(names)})")
    for tensor, output in zip(tensors, outputs, strict=True):
        if (list(tensor.shape) or [1]) != output["shape"]:
            raise Refusal(
                f"it returns '{output['name']}' with the shape {list(tensor.shape)}, "
                f"where the spec has {output['shape']}"
            )
    return tensors


def distance(a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a == b, 0, (a - b).abs()).nan_to_num(math.inf, math.inf)


def own_error(returned: Tensor, value: Tensor, output: Json) -> Tensor:
    """How far the function as written is from fp64, apart from rounding to the output's type."""
    if not returned.is_floating_point():
        return torch.zeros_like(value)
    relative, absolute = roundoff(returned.dtype)
    rounding = (value.abs() * relative + absolute).nan_to_num(0, 0)
    is_rounded = returned.double() == value.to(returned.dtype).double()
    error = torch.where(is_rounded, 0, distance(returned.double(), value) - rounding).clamp(min=0)
    return error + rounding if 8 * returned.itemsize < _BITS.get(output["dtype"], 0) else error


def as_expected(value: Tensor, error: Tensor, is_real: bool) -> Tensor:
    """Each element as a `struct expected`: the value, a drift that may have one sign, and noise."""
    size = value.abs().nan_to_num(0, 0) * is_real
    budget = 2 * (error + 4 * UNIT * size) + is_real * torch.finfo(torch.float32).tiny
    drift = torch.minimum(budget, 64 * UNIT * size)
    errors = torch.stack([drift, budget - drift], dim=-1).float()
    return torch.cat([value.unsqueeze(-1), errors.view(torch.float64)], dim=-1).cpu()


class Problem:
    """One set of inputs. check/function.h describes the request."""

    def __init__(self, request: Json, tensors: dict[str, Tensor], device: torch.device) -> None:
        reference = request["reference"]
        self.function = load(*(reference[key] for key in ("source", "path", "line", "function")))
        self.outputs: list[Json] = request["outputs"]
        self.device = device
        values = request["numbers"] | {
            each["name"]: as_declared(tensors[each["name"]].to(device), each)
            for each in request["inputs"]
        }
        self.arguments = [values[name] for name in reference["args"]]
        self.selects = False

    def _copies(self) -> list[Any]:
        """The function may write to its arguments."""
        return [each.clone() if isinstance(each, Tensor) else each for each in self.arguments]

    def _run(self, seed: int | None) -> list[Tensor]:
        generator = None if seed is None else torch.Generator(self.device).manual_seed(seed)
        arguments, mode = self._copies(), Shadowed(generator)
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), mode:
            returned = self.function(*arguments)
        self.selects |= mode.selects
        return match_outputs(returned, self.outputs)

    def expectations(self, runs: int) -> dict[str, Tensor]:
        """A budget is twice the furthest that an element strays in these runs, or as written."""
        returned = self._run(None)
        values = [unrounded(tensor) for tensor in returned]
        errors = list(map(own_error, returned, values, self.outputs))
        for seed in range(runs):
            for i, tensor in enumerate(self._run(seed)):
                errors[i] = torch.maximum(errors[i], distance(unrounded(tensor), values[i]))
        return {
            output["name"]: as_expected(values[i], errors[i], returned[i].is_floating_point())
            for i, output in enumerate(self.outputs)
        }

    def _wait(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def time_us(self) -> float:
        """Of one plain call, by the host's clock."""
        times: list[float] = []
        while len(times) < 9 and sum(times) < 0.2:
            arguments = self._copies()
            start = self._wait()
            with torch.no_grad():
                self.function(*arguments)
            times.append(self._wait() - start)
        return 1e6 * statistics.median_low(times)
