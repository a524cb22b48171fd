"""Weights in the layouts that specs give them."""

from dataclasses import dataclass
from typing import Any

from . import _native
from ._backends import find_backend
from ._errors import InputError


@dataclass(frozen=True, eq=False)
class Packed:
    """What `Op.pack` returns. To save or move it, keep both members and make another."""

    array: Any
    packing: str

    def __post_init__(self) -> None:
        # Asked of the array itself, so that torch.compile can trace it.
        array = self.array
        if not (array.flags.c_contiguous if hasattr(array, "flags") else array.is_contiguous()):
            raise InputError("a packed weight cannot be sliced; slice it first, and pack each part")


def pack(binding: _native.Binding, index: int, packing: str, weight: Any) -> Packed:
    if isinstance(weight, Packed):
        raise InputError(f"the weight is already packed, as {weight.packing}; pack the original")
    backend = find_backend(weight)
    plain = backend.to_host(weight)
    host = find_backend(plain)
    plain = host.copy(plain)  # dense
    packed = host.empty_like(plain)
    binding.pack(index, plain, packed)
    return Packed(backend.from_host(packed, weight), packing)


def _unwrapped(op: str, name: str, packing: str, value: Any) -> Any:
    given = value.packing if isinstance(value, Packed) else "none"
    if given != packing:
        raise InputError(
            f"{op}: the packing of {name} is {given}; it must be {packing}, from {op}.pack"
        )
    return value.array


def unwrap(
    op: str, packings: dict[str, tuple[int, str]], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Replaces each packed input of a call by its array."""
    for name, (index, packing) in packings.items():
        if index < len(args):
            args = (*args[:index], _unwrapped(op, name, packing, args[index]), *args[index + 1 :])
        elif name in kwargs:
            kwargs = kwargs | {name: _unwrapped(op, name, packing, kwargs[name])}
    return args, kwargs
