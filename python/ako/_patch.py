"""Swaps ako's ops into a Hugging Face model, wherever a module does exactly what Llama's does."""

import inspect
from collections import Counter
from collections.abc import Callable
from types import FunctionType
from typing import Any

import torch
from transformers.models.llama import modeling_llama as llama

from ._errors import InputError
from ._op import Op

Forward = Callable[..., Any]
Load = Callable[[str], Op]

_FLOATS = (torch.bfloat16, torch.float16, torch.float32)
_ROTATION = "query_states, key_states = apply_rotary_pos_emb(query_states, key_states, cos, sin)"


def _is_copy_of(function: Any, original: Any) -> bool:
    ours, theirs = getattr(function, "__code__", None), original.__code__
    parts = ("co_code", "co_names", "co_consts")
    return all(getattr(ours, part, None) == getattr(theirs, part) for part in parts)


def _suits(a: torch.Tensor, b: torch.Tensor) -> bool:
    """False where the module's own code must run: for gradients, or for mixed types."""
    needs_gradients = torch.is_grad_enabled() and (a.requires_grad or b.requires_grad)
    return a.dtype == b.dtype and a.dtype in _FLOATS and not needs_gradients


def _norm_forward(original: Forward, rmsnorm: Op) -> Forward:
    def forward(self: Any, hidden_states: torch.Tensor) -> Any:
        weight = self.weight
        if not _suits(hidden_states, weight):
            return original(self, hidden_states)
        return rmsnorm(hidden_states, weight, self.variance_epsilon)

    return forward


def _mlp_forward(_original: Forward, silu_mul: Op) -> Forward:
    def forward(self: Any, x: torch.Tensor) -> Any:
        gate, up = self.gate_proj(x), self.up_proj(x)
        return self.down_proj(silu_mul(gate, up) if _suits(gate, up) else self.act_fn(gate) * up)

    return forward


def _tables(cos: torch.Tensor, sin: torch.Tensor, batch: int) -> tuple[torch.Tensor, ...]:
    """Positions and tables, from cos and sin of [1 or batch, length, width] with equal halves."""
    half = cos.shape[-1] // 2
    tables = [part[..., :half].reshape(-1, half).float().contiguous() for part in (cos, sin)]
    positions = torch.arange(len(tables[0]), device=cos.device).repeat(batch // len(cos))
    return positions, *tables


def _attention_forward(original: Forward, rope: Op) -> Forward:
    """The module's own code, with another function behind the name apply_rotary_pos_emb."""
    plain = inspect.unwrap(original)
    own_rotation = plain.__globals__["apply_rotary_pos_emb"]
    latest: tuple[Any, ...] = (None, 0, ())  # all layers of one pass share cos and sin

    def rotate(q: torch.Tensor, k: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> Any:
        nonlocal latest
        if not _suits(q, k) or not _suits(cos, q):
            return own_rotation(q, k, cos, sin)
        if torch.compiler.is_compiling():
            tables = _tables(cos, sin, q.shape[0])
        else:
            seen, batch, tables = latest
            if seen is not cos or batch != q.shape[0]:
                latest = (cos, q.shape[0], tables := _tables(cos, sin, q.shape[0]))
        rope(q.transpose(1, 2), k.transpose(1, 2), *tables, style="neox")
        return q, k

    scope = plain.__globals__ | {"apply_rotary_pos_emb": rotate}
    del scope["__name__"]  # or torch.compile would look the name up in that module
    forward = FunctionType(plain.__code__, scope, "forward", plain.__defaults__, plain.__closure__)
    forward.__kwdefaults__ = plain.__kwdefaults__
    return forward


def _rotates_like_llama(forward: Forward) -> bool:
    if _ROTATION not in inspect.getsource(forward):
        return False
    random = torch.Generator("cpu").manual_seed(0)
    q, k = torch.randn(2, 1, 2, 3, 8, generator=random, device="cpu", dtype=torch.float32)
    cos, sin = q[:, 0].cos(), k[:, 0].sin()
    found = inspect.unwrap(forward).__globals__["apply_rotary_pos_emb"](q, k, cos, sin)
    return all(map(torch.allclose, found, llama.apply_rotary_pos_emb(q, k, cos, sin)))


class Patch:
    """What `ako.patch` did. Printing it gives a line for each kind of module."""

    def __init__(self, model: torch.nn.Module, load: Load) -> None:
        self.swapped: dict[str, str] = {}
        """The op that each module, by its name in the model, now uses."""
        self.skipped: dict[str, str] = {}
        """Why a module that looks like a norm, an MLP or an attention was left as it is."""
        self._load = load
        self._model = model
        self._classes: dict[type, type] = {}
        self._originals: list[tuple[torch.nn.Module, type]] = []
        self._scale = max(getattr(module, "attention_scaling", 1) for module in model.modules())
        for name, module in model.named_modules():
            self._visit(name, module)
        if not self.swapped:
            raise InputError(f"{type(model).__name__} has no module that ako can swap\n{self}")

    def _visit(self, name: str, module: torch.nn.Module) -> None:
        kind = type(module)
        swaps = {
            "RMSNorm": ("rmsnorm", self._norm_obstacle, _norm_forward),
            "MLP": ("silu_mul", self._mlp_obstacle, _mlp_forward),
            "Attention": ("rope", self._attention_obstacle, _attention_forward),
        }
        for suffix, (op, find_obstacle, make_forward) in swaps.items():
            if not kind.__name__.endswith(suffix):
                continue
            if hasattr(kind, "ako_op"):
                self.swapped[name] = op
            elif "forward" in vars(module):
                self.skipped[name] = "something else has replaced its forward"
            elif obstacle := find_obstacle(module):
                self.skipped[name] = obstacle
            else:
                if kind not in self._classes:
                    members = {"forward": make_forward(kind.forward, self._load(op)), "ako_op": op}
                    self._classes[kind] = type(kind.__name__, (kind,), members)
                module.__class__ = self._classes[kind]
                self._originals.append((module, kind))
                self.swapped[name] = op

    def _norm_obstacle(self, module: Any) -> str | None:
        if not _is_copy_of(type(module).forward, llama.LlamaRMSNorm.forward):
            return "its maths is not Llama's"
        low, high = self._load("rmsnorm").spec["scalars"][0]["range"]
        if not low <= module.variance_epsilon <= high:
            return f"its epsilon is outside the validated {low:g} to {high:g}"
        return None

    def _mlp_obstacle(self, module: Any) -> str | None:
        if not _is_copy_of(type(module).forward, llama.LlamaMLP.forward):
            return "its maths is not Llama's"
        is_silu = type(module.act_fn).__name__ in ("SiLU", "SiLUActivation")
        return None if is_silu else "its activation is not SiLU"

    def _attention_obstacle(self, module: Any) -> str | None:
        if self._scale > 1:
            return "its cosines are scaled past the validated range"
        is_known = type(module) in self._classes or _rotates_like_llama(type(module).forward)
        return None if is_known else "its rotation is not Llama's"

    def undo(self) -> None:
        """Gives each module that this patch changed its own code back."""
        for module, kind in self._originals:
            module.__class__ = kind

    def __repr__(self) -> str:
        outcomes = {name: f"now uses ako.{op}" for name, op in self.swapped.items()}
        outcomes |= {name: f"left as it is: {why}" for name, why in self.skipped.items()}
        counts = Counter(
            f"{type(self._model.get_submodule(name)).__name__} {outcome}"
            for name, outcome in outcomes.items()
        )
        return "\n".join(f"{count} x {line}" for line, count in counts.items())
