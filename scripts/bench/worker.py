"""One process's share of the cases. All compile at once; then each has the card to itself."""

import importlib
import time
from functools import cache
from multiprocessing.synchronize import Lock
from typing import Any

import operations
import torch
from cases import Case
from contenders import CONTENDERS, Form
from operations import Tensors
from program import Json, describe
from timer import Graph, median_us, set_count

prepared: dict[Case, dict[str, list[Form]]] = {}
failures: dict[Case, dict[str, str]] = {}


def start(autotuning: Lock) -> None:
    """Makes torch.compile's autotuner take turns with the other processes, so that it sees true
    times. Touches no card."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    benchmark = CachingAutotuner.benchmark_all_configs

    def in_turn(*args: Any, **kwargs: Any) -> Any:
        with autotuning:
            return benchmark(*args, **kwargs)

    setattr(CachingAutotuner, "benchmark_all_configs", in_turn)  # noqa: B010
    torch._dynamo.config.recompile_limit = 256
    torch.set_grad_enabled(False)


def preload(module: str) -> None:
    importlib.import_module(module)


@cache
def use_side_stream() -> None:
    """The default stream cannot be captured."""
    torch.cuda.set_stream(torch.cuda.Stream())


def check_values(form: Form, inputs: Tensors, expected: Tensors) -> None:
    """Only guards against timing the wrong computation; `ako check` is far stricter."""
    outputs = form(tuple(x.clone() for x in inputs))()
    for got, wanted in zip(outputs, expected, strict=True):
        error = float((got.float() - wanted).norm() / wanted.norm())
        if not error < 0.01:
            raise ValueError(f"wrong values: relative error {error:.3g}")


def prepare(case: Case, dtype: str, names: list[str]) -> None:
    """Compiles the named contenders and checks their values."""
    use_side_stream()
    inputs = operations.draw(case, getattr(torch, dtype))
    expected = operations.maths(case)(*(x.float() if x.is_floating_point() else x for x in inputs))
    for name in names:
        try:
            forms = CONTENDERS[name](case)
            for form in forms if name != "copy" else []:
                check_values(form, inputs, expected)
            if forms:
                prepared.setdefault(case, {})[name] = forms
        except Exception as error:
            failures.setdefault(case, {})[name] = describe(error)
    del inputs, expected
    torch.cuda.empty_cache()


def fastest(forms: list[Form], sets: list[Tensors]) -> Form:
    if len(forms) == 1:
        return forms[0]
    times = median_us([Graph([form(inputs) for inputs in sets[:48]]) for form in forms], 3)
    return forms[times.index(min(times))]


def measure(case: Case, dtype: str, replays: int) -> Json:
    began = time.perf_counter()
    first = operations.draw(case, getattr(torch, dtype))
    count = set_count(sum(x.nbytes for x in (*first, *operations.new_outputs(case, first))))
    sets = [first, *(operations.draw(case, first[0].dtype) for _ in range(count - 1))]
    graphs, failed = {}, failures.setdefault(case, {})
    for name, forms in prepared.get(case, {}).items():
        try:
            form = fastest(forms, sets)
            graphs[name] = Graph([form(inputs) for inputs in sets])
        except Exception as error:
            failed[name] = describe(error)
    times = dict(zip(graphs, median_us(list(graphs.values()), replays), strict=True))
    result = {
        "device": torch.cuda.get_device_name(),
        "bytes": case.bytes_moved(first[0].element_size()),
        "launches": count,
        "time_us": {name: round(time_us, 3) for name, time_us in times.items()},
        "failures": failed,
    }
    del graphs, sets
    torch.cuda.empty_cache()
    return {**result, "seconds": round(time.perf_counter() - began, 2)}
