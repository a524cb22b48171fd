from collections.abc import Callable
from typing import Any, TypeVar

VERSION: str
_Class = TypeVar("_Class", bound=type[Function])

def setup(
    errors: tuple[type[Exception], ...], find_backend: Callable[[Any], Any], packed: type, /
) -> None: ...
def setup_torch(
    tensor: type, backend: Any, dtypes: dict[Any, int], is_grad_enabled: Callable[[], bool], /
) -> None: ...
def setup_shortcuts(
    exchange: object, parameter: type, dtypes: tuple[Any, ...], /, *rest: Any
) -> None: ...
def with_vectorcall(base: _Class, /) -> _Class: ...
def open_cache(
    cache: bytes | None,
    bundle: bytes | None,
    program: bytes | None,
    record: bytes | None,
    on_miss: int,
    chained: bool,
    cpu: bool,
    /,
) -> object: ...
def get_op(cache: object, name: bytes, /) -> tuple[object, str]: ...

class Function:
    _bound: Binding | None

class Binding:
    def __init__(
        self,
        op: object,
        name: str,
        slots: dict[str, int],
        cpu: bool,
        input_count: int,
        updates: tuple[int, ...],
        defaults: tuple[float, ...],
        /,
    ) -> None: ...
    def launch(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def choose(self, /, *args: Any, **kwargs: Any) -> tuple[str, str, str, int, int]: ...
    def shapes(self, /, *args: Any, **kwargs: Any) -> tuple[tuple[int, tuple[int, ...]], ...]: ...
    def warm(self, dtype: int, shape: str | None, device: int, /) -> None: ...
    def pack(self, index: int, plain: Any, packed: Any, /) -> None: ...
