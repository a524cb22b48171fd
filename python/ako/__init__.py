"""Tuned, validated GPU kernels as functions on PyTorch tensors and CuPy arrays.

y = ako.rmsnorm(x, w, eps=1e-6)  # the first call at a shape tunes it
"""

from typing import TYPE_CHECKING, Any

from . import _backends, _errors, _native
from ._errors import Error, InputError, NotTunedError
from ._op import PROGRAM, Cache, Choice, Op, PathLike, resolve
from ._packing import Packed

if TYPE_CHECKING:
    from ._patch import Patch

__all__ = [
    "Cache",
    "Choice",
    "Error",
    "InputError",
    "NotTunedError",
    "Op",
    "Packed",
    "configure",
    "load",
    "patch",
]
__version__ = _native.VERSION

_native.setup(_errors.BY_STATUS, _backends.find_backend, Packed)
_cache = Cache()
_ops: dict[str, Op] = {}


def configure(cache: PathLike | None = None, **options: Any) -> None:
    """Replaces the cache behind `ako.OP`, `load` and `patch`. Takes what `Cache` does."""
    global _cache
    _cache = Cache(cache, **options)
    for op in _ops.values():
        op.unbind()


def load(op: PathLike) -> Op:
    """A shipped op by its name, or a spec by its path."""
    key = resolve(op)
    if key not in _ops:
        _ops.setdefault(key, Op(key, lambda: _cache))
    return _ops[key]


def patch(model: Any, *, cache: Cache | None = None) -> "Patch":
    """Swaps ako's ops into a Hugging Face Llama-family model. The result says what it swapped."""
    from ._patch import Patch

    return Patch(model, load if cache is None else cache.load)


def __dir__() -> list[str]:
    return __all__ + [spec.stem for spec in PROGRAM.parents[1].glob("share/ako/specs/*.yaml")]


def __getattr__(name: str) -> Op:
    """A shipped op, or one of the configured bundle's."""
    if name.startswith("_") or not (name in __dir__() or _cache.is_bundle):
        raise AttributeError(f"ako has no op {name!r}; see dir(ako), or use ako.load(SPEC)")
    try:
        globals()[name] = op = load(name)
    except InputError as error:
        raise AttributeError(str(error)) from error
    return op
