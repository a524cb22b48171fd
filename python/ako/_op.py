"""Caches, and their ops as functions."""

import importlib.util
import json
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from . import _native, _packing
from ._backends import dtype_code
from ._errors import InputError

PROGRAM = Path(__file__).parent / "_dist" / "bin" / "ako"
os.environ.setdefault("AKO_PYTHON", sys.executable)  # where the program runs PyTorch references
PathLike = str | os.PathLike[str]

# As in python/native/binding.h.
_SCALARS, _OUT, _ZEROED, _DTYPE, _SETTING = 16, 24, 25, 26, 27
_POLICIES = ("tune", "reference", "fail")


class Choice(NamedTuple):
    """The kernel that serves a call. `ako explain ID` says why."""

    id: str
    variant: str
    params: str
    scratch_bytes: int
    zeroed_bytes: int


class Cache:
    """A source of decisions. Its kernels stay loaded for the life of the process."""

    def __init__(
        self,
        cache: PathLike | None = None,
        *,
        bundle: PathLike | None = None,
        on_miss: Literal["tune", "reference", "fail"] = "tune",
        record: PathLike | None = None,
        chained: bool = False,
        device: Literal["cuda", "cpu"] = "cuda",
    ) -> None:
        if on_miss not in _POLICIES:
            raise InputError(f"on_miss is {on_miss!r}; use one of {', '.join(_POLICIES)}")
        if device not in ("cuda", "cpu"):
            raise InputError(f"device is {device!r}; use cuda or cpu. The arrays choose the GPU")
        program = None if os.environ.get("AKO_PROGRAM") else PROGRAM
        self.is_cpu = device == "cpu"
        self.is_bundle = bundle is not None
        self.handle = _native.open_cache(
            _encoded(cache),
            _encoded(bundle),
            _encoded(program),
            _encoded(record),
            _POLICIES.index(on_miss),
            chained,
            self.is_cpu,
        )

    def load(self, op: PathLike) -> "Op":
        """`op` is a shipped op's name or a spec's path."""
        return Op(op, lambda: self)


def resolve(op: PathLike) -> str:
    """A name as it is, and a path from the root."""
    name = os.fspath(op)
    return name if name.isidentifier() else os.path.abspath(os.path.expanduser(name))


def _encoded(path: PathLike | None) -> bytes | None:
    return None if path is None else os.fsencode(os.path.expanduser(path))


def _slots(spec: dict[str, Any], inputs: list[str]) -> dict[str, int]:
    slots = {name: index for index, name in enumerate(inputs)}
    slots |= {scalar["name"]: _SCALARS + i for i, scalar in enumerate(spec["scalars"])}
    slots |= {axis["name"]: _SETTING for axis in spec["axes"]}
    extras = {"out": _OUT, "zeroed_scratch": _ZEROED}
    if spec["typed_tensor"] >= len(inputs):
        extras["dtype"] = _DTYPE
    return extras | slots


@_native.with_vectorcall
class Op(_native.Function):
    """An op as a function: its inputs, then its scalars, then options and `out` by keyword."""

    def __init__(self, source: PathLike, find_cache: Callable[[], Cache]) -> None:
        self._source = resolve(source)
        self._find_cache = find_cache
        self._bind()
        # Now, because nothing can be registered with PyTorch while it traces.
        self._tracing = _tracing_for(self)

    def _bind(self) -> _native.Binding:
        cache = self._find_cache()
        handle, text = _native.get_op(cache.handle, os.fsencode(self._source))
        self.spec: dict[str, Any] = {"axes": [], "scalars": []} | json.loads(text)
        self.__name__: str = self.spec["op"]
        self.__doc__ = self.spec.get("summary")
        tensors = self.spec["tensors"]
        inputs = [tensor["name"] for tensor in tensors if not tensor.get("output")]
        self._is_cpu = cache.is_cpu
        self._packings = {
            t["name"]: (i, t["packing"]) for i, t in enumerate(tensors) if "packing" in t
        }
        binding = _native.Binding(
            handle,
            self.__name__,
            _slots(self.spec, inputs),
            cache.is_cpu,
            len(inputs),
            tuple(inputs.index(t["updates"]) if "updates" in t else -1 for t in tensors),
            tuple(scalar.get("default", math.nan) for scalar in self.spec["scalars"]),
        )
        self._bound = binding
        return binding

    def unbind(self) -> None:
        """Makes the next call ask for its cache again."""
        self._bound = None

    def binding(self) -> _native.Binding:
        return self._bound or self._bind()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """What a tracer sees. The usual call does not come here: see native/function.c."""
        if self._packings:
            args, kwargs = self._unwrap(args, kwargs)
        if self._tracing is not None and self._tracing.applies():
            return self._tracing.call(args, kwargs)
        return (self._bound or self._bind()).launch(*args, **kwargs)

    def choose(self, /, *args: Any, **kwargs: Any) -> Choice:
        """Which kernel serves this call. It tunes as the call would, and launches nothing."""
        args, kwargs = self._unwrap(args, kwargs)
        return Choice(*self.binding().choose(*args, **kwargs))

    def _unwrap(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
        if self._bound is None:
            self._bind()  # another cache's op may have another packing
        return _packing.unwrap(self.__name__, self._packings, args, kwargs)

    def pack(self, /, *weights: Any) -> Any:
        """Takes the inputs that have a packing, in order, and lays them out once for all calls."""
        binding = self.binding()
        if len(weights) != len(self._packings):
            names = ", ".join(self._packings) or "it has none"
            raise InputError(f"{self.__name__}: pack takes the inputs with a packing: {names}")
        places = self._packings.values()
        packed = [_packing.pack(binding, *at, w) for at, w in zip(places, weights, strict=True)]
        return packed[0] if len(packed) == 1 else tuple(packed)

    def warm(self, dtype: Any, shape: str | None = None, *, device: int | None = None) -> None:
        """Tunes what is missing of a shape such as "rows=1..8192,hidden=4096", and loads it."""
        binding = self.binding()
        if device is None:
            device = 0 if self._is_cpu else _current_device()
        binding.warm(dtype_code(dtype), shape, device)

    def __copy__(self) -> "Op":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Op":
        return self

    def __repr__(self) -> str:
        names = [tensor["name"] for tensor in self.spec["tensors"] if not tensor.get("output")]
        names += [f"{s['name']}={s.get('default', '...')}" for s in self.spec["scalars"]]
        names += [f"{axis['name']}=..." for axis in self.spec["axes"] if axis["kind"] == "option"]
        return f"<ako op {self.__name__}({', '.join(names)})>"


def _tracing_for(op: Op) -> Any:
    if importlib.util.find_spec("torch") is None:
        return None
    from ._torch import Tracing

    return Tracing(op)


def _current_device() -> int:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    cupy = sys.modules.get("cupy")
    return int(cupy.cuda.Device().id) if cupy else 0
