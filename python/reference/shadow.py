"""Runs PyTorch code as written and, op by op beside it, in fp64.

Tensors keep their own dtypes, so the code's casts, views and assertions mean what they always do.
The storage of each floating result has a shadow in fp64, which is never rounded. Integers, and so
every branch and index, come from the shadows.

With a generator, each op's operands are also moved at random by as much as rounding could have
moved them. How far the outputs then stray shows how far a right kernel's may.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

UNIT = 2.0**-24  # fp32's unit roundoff
VAST = 2.0**22  # from here, fp32's rounding error nears 1


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Ops go by their names without underscores at the ends. One that is in no set and not pointwise is
# taken for a sum, which errs towards a wider budget.
_CASTS = _names("to_copy copy")
_MOVES = _CASTS | _names(
    "cat clone constant_pad_nd embedding fill flip gather index index_copy index_fill index_select "
    "masked_fill masked_scatter masked_select neg repeat roll select_scatter slice_scatter stack "
    "tril triu where zero empty_like full_like ones_like zeros_like new_empty new_full new_ones "
    "new_zeros local_scalar_dense"
)
_SCATTERS = _names("index_put index_put_impl scatter")
_SELECTIONS = _names("amax amin aminmax argmax argmin kthvalue max median min sort topk")
_SOFTMAXES = _names("softmax safe_softmax log_softmax logsumexp")
# Exact operands go into these as they are.
_SIMPLE = _SELECTIONS | _names(
    "to_copy copy abs add ceil clamp clamp_max clamp_min div eq floor ge gt isinf isnan le lt "
    "maximum minimum mul ne relu round rsub sign sub trunc all any equal nonzero"
)
_PRODUCTS = _names("addbmm addmm addmv baddbmm")  # whose first operand is only added


def roundoff(dtype: torch.dtype) -> tuple[float, float]:
    """The relative and the absolute error of rounding to a type. Kernels work in fp32 at best."""
    info = torch.finfo(dtype)
    if info.bits >= 32:
        return 4 * UNIT, torch.finfo(torch.float32).tiny
    return info.eps / 2, max(info.tiny * info.eps / 2, torch.finfo(torch.float32).tiny)


def _shadow(tensor: Tensor) -> Tensor | None:
    dtype, shadow = getattr(tensor.untyped_storage(), "ako_shadow", (None, None))
    if shadow is None or dtype != tensor.dtype:
        return None
    return shadow.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def unrounded(tensor: Tensor) -> Tensor:
    shadow = _shadow(tensor)
    return tensor.double() if shadow is None else shadow


def _keep(tensor: Tensor, wide: Tensor) -> None:
    storage = tensor.untyped_storage()
    fills_storage = tensor.numel() * tensor.itemsize == storage.nbytes()
    if fills_storage and tensor.is_contiguous() and wide.storage_offset() == 0:
        storage.ako_shadow = tensor.dtype, wide.double().contiguous()  # type: ignore[attr-defined]
        return
    if _shadow(tensor) is None:
        whole = tensor.new_empty(0).set_(storage).to(torch.float64, copy=True)
        storage.ako_shadow = tensor.dtype, whole  # type: ignore[attr-defined]
    unrounded(tensor).copy_(wide)


def _is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def _flat(values: Iterable[Any]) -> list[Any]:
    """An operator's arguments and results nest one level at most."""
    return [
        each for value in values for each in (value if isinstance(value, list | tuple) else [value])
    ]


@cache
def _is_view(func: Any) -> bool:
    return bool(
        func.is_view or torch.Tag.inplace_view in func.tags or "_unsafe_view" in func.name()
    )


@cache
def _describe(func: Any) -> tuple[str, bool, list[str], list[str]]:
    """Its name, whether it is pointwise, its arguments, and those that it writes."""
    declared = func._schema.arguments
    return (
        func.overloadpacket.__name__.strip("_"),
        torch.Tag.pointwise in func.tags,
        [each.name for each in declared],
        [each.name for each in declared if each.alias_info and each.alias_info.is_write],
    )


class Op:
    """One call of an ATen operator."""

    def __init__(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.name, is_pointwise, names, written = _describe(func)
        self.named = dict(zip(names, args, strict=False)) | kwargs
        self.written = [self.named.get(name) for name in written]
        self.reals = list(filter(_is_real, _flat(self.named.values())))
        self.is_sum = not (is_pointwise or self.name in _SIMPLE or self.is_move())

    def cast(self) -> tuple[torch.dtype, torch.dtype]:
        own = self.named["self"].dtype
        if self.name == "copy":
            return self.named["src"].dtype, own
        return own, self.named.get("dtype") or own

    def is_move(self) -> bool:
        """A narrowing cast is one: its rounding counts when, and if, the result is used."""
        if self.name in _CASTS:
            source, target = self.cast()
            narrows = target.is_floating_point and target.itemsize < source.itemsize
            return narrows or source == target
        if self.name in _SCATTERS:
            return not (self.named.get("accumulate") or self.named.get("reduce"))
        return self.name in _MOVES

    def is_exact(self) -> bool:
        """Whether it only copies values that were never rounded, and so needs no shadow."""
        if any(_shadow(tensor) is not None for tensor in self.reals):
            return False
        if self.name not in _CASTS:
            return self.is_move()
        source, target = self.cast()
        return source == target or (source.is_floating_point and target.itemsize > source.itemsize)

    def terms(self) -> int:
        """How many terms each result adds up."""
        if not self.is_sum or not self.reals:
            return 1
        first = self.reals[min(self.name in _PRODUCTS, len(self.reals) - 1)]
        dims = self.named.get("dim")
        if first.dim() == 0:
            return 1
        if isinstance(dims, int) or dims:
            return math.prod(first.shape[dim] for dim in _flat([dims]))
        if self.name == "convolution":
            return int(self.reals[1][0].numel())
        along_rows = len(self.reals) > 1 or "norm" in self.name
        return int(first.shape[-1] if along_rows else first.numel())


def _in_fp64(op: Op, func: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if op.named.get("half_to_float"):
        args = [*args[:-1], False]
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        return func(*args, **kwargs)
    except RuntimeError as error:
        raise RuntimeError(f"{func} does not run in fp64; use plainer ops ({error})") from None
    finally:
        torch.set_default_dtype(default)


def _without_vast_rows(op: Op, wide: Tensor) -> Tensor:
    """A kernel may take off a rounded maximum. That cancels, unless its error overflows `exp`."""
    logits = _shadow(op.reals[0])
    if logits is None or logits.numel() == 0:
        return wide
    top = logits.amax(op.named["dim"], keepdim=True).nan_to_num(0, 0, 0)
    # Any score can be the maximum so far, but a vast negative one among small ones is a mask.
    least = logits.nan_to_num(0, 0, 0).amin(op.named["dim"], keepdim=True)
    is_vast = (top.abs() > VAST) | ((least < -VAST) & (top.max() > VAST))
    return wide.masked_fill(
        is_vast.reshape(wide.shape) if wide.dim() < top.dim() else is_vast, math.nan
    )


class Shadowed(TorchDispatchMode):
    def __init__(self, generator: torch.Generator | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.generator = generator
        self.selects = False  # whether it has seen a maximum, a sort or the like

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or else the first op imports the whole compiler, which takes seconds."""
        return False

    def _steps(self, like: Tensor) -> Tensor:
        """About 1 or -1: sizes vary a little, so that two errors seldom cancel."""
        assert self.generator
        steps = torch.rand(
            like.shape, generator=self.generator, device=self.generator.device, dtype=torch.float32
        )
        steps -= 0.5
        return steps.add_(steps.sign(), alpha=0.75).to(like.device)

    def _operand(self, op: Op, tensor: Tensor) -> Tensor:
        is_written = any(tensor is written for written in op.written)
        if not tensor.is_floating_point():
            return tensor.clone() if is_written else tensor
        value = unrounded(tensor)
        if not self.generator or op.is_move():
            return value.clone() if is_written else value
        share = 0 if op.name in _SIMPLE else 4 * UNIT * math.sqrt(op.terms())
        reach = value.abs().mul_(share)
        if _shadow(tensor) is not None:
            relative, absolute = roundoff(tensor.dtype)
            held = torch.float32 if tensor.itemsize > 4 else tensor.dtype
            reach += (
                value.abs().mul_(relative).add_(absolute).mul_(value.to(held).double() != value)
            )
        return reach.nan_to_num_(0, 0, 0).mul_(self._steps(value)).add_(value)

    def _widen(self, op: Op, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._widen(op, each) for each in value]
        if isinstance(value, torch.dtype) and value.is_floating_point:
            return torch.float64
        return self._operand(op, value) if isinstance(value, Tensor) else value

    def _result(self, op: Op, result: Any, wide: Any) -> Any:
        if isinstance(result, list | tuple):
            return type(result)(
                [self._result(op, *both) for both in zip(result, wide, strict=True)]
            )
        if not isinstance(result, Tensor):
            return wide
        if not result.is_floating_point():
            if not op.written:
                return wide
            vars(result.untyped_storage()).pop("ako_shadow", None)
            return result.copy_(wide)
        if self.generator and op.is_sum and op.reals:
            # Terms of one sign can all round the same way.
            wide = wide * self._steps(wide).double().mul_(op.terms() * UNIT / 2).add_(1)
        if self.generator and op.name == "gelu":
            # 1 + erf(x) cancels.
            wide = wide + self._steps(wide) * unrounded(op.reals[0]).abs() * UNIT
        if self.generator and op.name in _SOFTMAXES:
            wide = _without_vast_rows(op, wide)
        _keep(result, wide)
        return result

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if torch.is_inference_mode_enabled():  # which hands over ops such as `to` in one piece
            with self:
                result = func.decompose(*args, **kwargs)
            if result is not NotImplemented:
                return result
        if _is_view(func):
            return func(*args, **kwargs)
        op = Op(func, args, kwargs)
        self.selects |= op.name in _SELECTIONS or op.name in _SOFTMAXES
        if op.is_exact():
            return func(*args, **kwargs)
        wide_args = self._widen(op, args)
        wide_kwargs = {name: self._widen(op, value) for name, value in kwargs.items()}
        result = func(*args, **kwargs)
        if not op.reals and not any(map(_is_real, _flat([result]))):
            return result
        return self._result(op, result, _in_fp64(op, func, wide_args, wide_kwargs))
