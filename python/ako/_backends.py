"""What the extension needs from an array library. PyTorch's is in _torch."""

import functools
import importlib
from typing import Any

from ._errors import InputError

# In the order of ako_dtype. An array of bytes holds int4 elements, two to a byte.
DTYPES = {
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp8": "float8_e4m3fn",
    "int4": "uint8",
    "int8": "int8",
    "int32": "int32",
    "int64": "int64",
}
DTYPE_NAMES = tuple(DTYPES.values())


def dtype_code(dtype: Any) -> int:
    """Takes a name, or any library's dtype."""
    name = getattr(dtype, "__name__", str(dtype)).lower().removeprefix("torch.")
    if (name := DTYPES.get(name, name)) not in DTYPE_NAMES:
        raise InputError(f"ako has no dtype {dtype}; use one of {', '.join(DTYPES)}")
    return DTYPE_NAMES.index(name)


class NumPy:
    """Host arrays, for the CPU device."""

    dtype_code = staticmethod(dtype_code)

    def __init__(self, library: Any) -> None:
        self.library = library

    def export(self, array: Any) -> object:
        return array.__dlpack__()

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> Any:
        return self.library.empty(shape, DTYPE_NAMES[dtype])

    def empty_like(self, like: Any) -> Any:
        return self.empty(like, like.shape, dtype_code(like.dtype))

    def copy(self, array: Any) -> Any:
        copy = self.empty_like(array)
        self.assign(copy, array)
        return copy

    def assign(self, target: Any, source: Any) -> None:
        target[...] = source

    def to_host(self, array: Any) -> Any:
        return array

    def from_host(self, array: Any, like: Any) -> Any:
        return array

    def changed(self, array: Any) -> None:
        """These libraries keep no versions."""


class CuPy(NumPy):
    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)  # no wait: ako launches on CuPy's own stream

    def stream(self, device: int) -> int:
        return int(self.library.cuda.get_current_stream(device).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int) -> Any:
        with like.device:
            return super().empty(like, shape, dtype)

    def assign(self, target: Any, source: Any) -> None:
        with target.device:
            super().assign(target, source)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def from_host(self, array: Any, like: Any) -> Any:
        with like.device:
            return self.library.asarray(array, blocking=True)


@functools.cache
def _backend_of_library(name: str) -> Any:
    if name == "torch":
        return importlib.import_module("._torch", __package__).BACKEND
    return {"cupy": CuPy, "numpy": NumPy}[name](importlib.import_module(name))


@functools.cache
def _backend_of_class(kind: type) -> Any:
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0]
        if (library, base.__name__) in (
            ("torch", "Tensor"),
            ("cupy", "ndarray"),
            ("numpy", "ndarray"),
        ):
            return _backend_of_library(library)
    raise TypeError(f"ako takes PyTorch tensors and CuPy or NumPy arrays, not {kind.__name__}")


def find_backend(array: object) -> Any:
    kind: type = type(array)
    return _backend_of_class(kind)
