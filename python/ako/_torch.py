"""PyTorch: its arrays, and each op as a custom op for whatever traces a program."""

import contextlib
import itertools
import math
import re
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import torch
from torch.autograd import forward_ad

from . import _native
from ._backends import DTYPE_NAMES, dtype_code
from ._errors import InputError

if TYPE_CHECKING:
    from ._op import Op

_DTYPES = [getattr(torch, name) for name in DTYPE_NAMES]
_NO_GRADIENTS = (
    "ako's ops have no gradients, and an argument needs them; "
    "call under torch.no_grad() or torch.inference_mode(), or detach it"
)


def _check_gradients() -> None:
    if torch.is_grad_enabled():
        raise InputError(_NO_GRADIENTS)


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.new_empty(tensor.shape).copy_(tensor)


BACKEND = SimpleNamespace(
    empty=lambda like, shape, dtype: like.new_empty(shape, dtype=_DTYPES[dtype]),
    empty_like=torch.empty_like,
    stream=getattr(torch._C, "_cuda_getCurrentRawStream", None),  # absent from CPU builds
    copy=_copy,
    assign=torch.Tensor.copy_,
    to_host=lambda array: array.detach().cpu(),
    from_host=lambda array, like: array.to(like.device),
    changed=torch.autograd.graph.increment_version,
    check_gradients=_check_gradients,
    dtype_code=dtype_code,
)
_native.setup_torch(
    torch.Tensor,
    BACKEND,
    {dtype: code for code, dtype in enumerate(_DTYPES)},
    torch.is_grad_enabled,
)


def _offer_shortcuts() -> None:
    """For native/torch.c. A PyTorch that lacks one, as before 2.10, is served by BACKEND alone."""
    guards = torch._C._dynamo.guards
    _native.setup_shortcuts(
        torch.Tensor.__dlpack_c_exchange_api__,
        torch.nn.Parameter,
        tuple(_DTYPES),
        guards._empty_strided_cpu,  # what Inductor's code allocates with
        guards._empty_strided_cuda,  # on the current GPU
        getattr(torch._C, "_cuda_getDevice", None),
        getattr(torch._C, "_cuda_getDeviceCount", None),
        torch._C._increment_version,
        # Tracing.applies, as two functions and two variables with their usual values.
        *(torch._C._is_tracing, vars(torch.compiler), "_is_compiling_flag", False),
        *(torch._C._len_torch_dispatch_stack, vars(forward_ad), "_current_level", -1),
    )


with contextlib.suppress(AttributeError, ValueError):
    _offer_shortcuts()

_library = torch.library.Library("ako", "FRAGMENT")
_serials = itertools.count()
_is_compiling = torch.compiler.is_compiling
_jit_state = torch._C._get_tracing_state
_dispatch_modes = torch._C._len_torch_dispatch_stack


def _free_axes(spec: dict[str, Any]) -> set[str]:
    """The axes that vary from call to call and are only ever a whole dimension."""
    dimensions = [str(size) for tensor in spec["tensors"] for size in tensor["shape"]]
    formulas = [size for size in dimensions if not size.isidentifier()]
    bound = {name for formula in formulas for name in re.findall(r"\w+", formula)}
    return {a["name"] for a in spec["axes"] if a["kind"] in ("dynamic", "capacity")} - bound


def _dimensions(declared: list[Any], shape: Any) -> list[tuple[str, tuple[Any, ...]]]:
    """Pairs each declared dimension with the sizes that stand for it."""
    lead = len(shape) - len(declared) + 1
    groups = [tuple(shape[:lead])] + [(size,) for size in shape[lead:]]
    return list(zip(map(str, declared), groups, strict=False))


class Tracing:
    def __init__(self, op: "Op") -> None:
        self.op = op
        tensors = op.spec["tensors"]
        self.inputs = [tensor for tensor in tensors if not tensor.get("output")]
        self.outputs = tensors[len(self.inputs) :]
        self.updates = [tensor.get("updates") for tensor in self.outputs]
        self.names = [item["name"] for item in self.inputs + op.spec["scalars"]]
        self.keywords = [axis["name"] for axis in op.spec["axes"]]
        self.keywords += ["dtype"] * (op.spec["typed_tensor"] >= len(self.inputs))
        # The meaning is in the name, since compiled graphs are cached on disk by it.
        name = f"{op.__name__}_{op.spec['meaning']}_{next(_serials)}"
        _library.define(name + self._schema())
        _library.impl(name, self._launch, "CompositeExplicitAutograd")
        torch.library.register_fake(f"ako::{name}", self._fake, lib=_library)
        self.custom_op = getattr(torch.ops.ako, name).default

    def _schema(self) -> str:
        spec = self.op.spec
        types = [
            f"Tensor(a{i}!)" if tensor["name"] in self.updates else "Tensor"
            for i, tensor in enumerate(self.inputs)
        ]
        types += [
            "float?" if s.get("type", "fp32") == "fp32" else "SymInt?" for s in spec["scalars"]
        ]
        types += [
            "str?" if isinstance(a.get("choices", [0])[0], str) else "SymInt?" for a in spec["axes"]
        ]
        types += ["ScalarType?"] * (len(self.keywords) - len(spec["axes"]))
        parameters = ", ".join(f"{kind} p{i}" for i, kind in enumerate(types))
        return f"({parameters}) -> ({', '.join(['Tensor'] * self.updates.count(None))})"

    def _named(self, values: tuple[Any, ...]) -> dict[str, Any]:
        return dict(zip(self.names + self.keywords, values, strict=True))

    def _new_outputs(self, results: Any) -> Any:
        new = tuple(r for r, updated in zip(results, self.updates, strict=True) if not updated)
        return new[0] if len(new) == 1 else new or None

    def _launch(self, *values: Any) -> Any:
        with torch.no_grad():  # call() has checked
            results = self.op.binding().launch(**self._named(values))
        return self._new_outputs(results if isinstance(results, tuple) else (results,))

    def _fake(self, *values: Any) -> Any:
        """libako works out the shapes with 1 for each free axis, whose sizes so stay symbolic."""
        named, free = self._named(values), _free_axes(self.op.spec)
        symbolic: dict[str, tuple[Any, ...]] = {}
        for tensor in self.inputs:
            array, shape = named[tensor["name"]], []
            for name, sizes in _dimensions(tensor["shape"], array.shape):
                shape += [1 if name in free else int(size) for size in sizes]
                if name in free:
                    symbolic.setdefault(name, sizes)
            named[tensor["name"]] = SimpleNamespace(dtype=array.dtype, shape=tuple(shape))
        for name in self.keywords:
            if isinstance(named[name], torch.SymInt):
                named[name] = int(named[name])
        shapes = self.op.binding().shapes(**named | dict.fromkeys(symbolic))
        results = []
        for tensor, (dtype, concrete) in zip(self.outputs, shapes, strict=True):
            shape = []
            for name, sizes in _dimensions(tensor["shape"], concrete):
                found = symbolic.get(name, sizes)
                shape += found if len(found) == len(sizes) else [math.prod(found)]
            results.append(values[0].new_empty(shape, dtype=_DTYPES[dtype]))
        return self._new_outputs(results)

    @staticmethod
    def applies() -> bool:
        """Whether something in PyTorch must see the call."""
        return bool(
            _is_compiling() or _jit_state() or _dispatch_modes() or forward_ad._current_level >= 0
        )

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        named = dict(zip(self.names, args, strict=False)) | kwargs
        known = [*self.names, *self.keywords, "out", "zeroed_scratch"]
        if len(named) != len(args) + len(kwargs) or any(name not in known for name in named):
            raise TypeError(f"wrong arguments for {self.op!r}")
        values = [named.get(name) for name in self.names + self.keywords]
        for array in values[: len(self.inputs)]:
            _check_traced(array)
        made = self.custom_op(*values)
        new = [made] if self.updates.count(None) == 1 else list(made or ())
        out = None if "out" in self.names else named.get("out")
        if out is not None:
            pairs = zip(out if isinstance(out, tuple) else (out,), new, strict=True)
            new = [result if given is None else _deliver(given, result) for given, result in pairs]
        results = tuple(named[updated] if updated else new.pop(0) for updated in self.updates)
        return results[0] if len(results) == 1 else results


def _check_traced(array: Any) -> None:
    if not isinstance(array, torch.Tensor):
        raise TypeError("while PyTorch traces, each input of an ako op must be a tensor")
    if array.requires_grad:
        _check_gradients()
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(array).tangent is not None:
        raise InputError(_NO_GRADIENTS)


def _deliver(out: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    _check_traced(out)
    if out.shape != result.shape or out.dtype != result.dtype:
        raise InputError("out has another shape or dtype than the result")
    return out.copy_(result)
