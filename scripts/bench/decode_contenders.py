"""Checks and times everything that can run one case of decode attention."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import decode_paged as paged
import decode_unpaged as unpaged
import torch
from decode_cases import Case
from decode_paged import Forms
from program import Json, describe
from timer import Graph, Launch, median_us, set_count

ABSENT = [] if paged.flashinfer else ["flashinfer"]
Expected = dict[int, torch.Tensor]  # the outputs of some sequences of the first launch


def exact(x: unpaged.Inputs) -> torch.Tensor:
    return unpaged.products(unpaged.Inputs(x.query.float(), x.keys.float(), x.values.float()))


def check_values(case: Case, launch: Launch, expected: Expected) -> None:
    """Only guards against timing the wrong computation; `ako check` is far stricter."""
    output = launch()[0].reshape(case.batch, -1)
    for index, wanted in expected.items():
        error = float((output[index] - wanted.flatten()).norm() / wanted.norm())
        if not error < 0.03:
            raise ValueError(f"wrong values: relative error {error:.3g}")


def calls(function: Callable[..., torch.Tensor], sets: list) -> Forms:
    return {"": [partial(lambda x: (function(x),), x) for x in sets]}


def contenders(
    case: Case, names: dict[str, str], count: int
) -> Iterator[tuple[str, Callable[[], Forms], Expected]]:
    halves = unpaged.normal(count, case.bytes_moved // 512 * 128)
    yield "copy", partial(calls, torch.neg, list(halves)), {}
    x = paged.draw(case, count)
    longest = case.lengths.index(max(case.lengths))
    expected = {i: exact(x.sequence(i)) for i in {longest, case.batch - 1} if case.lengths[i]}
    for timing, name in names.items():
        yield name, partial(paged.ako_launches, x, timing == "chained"), expected
    for form in paged.flashinfer_forms(case):
        yield f"flashinfer-{form}", partial(paged.flashinfer_launches, x, form), expected
    if case.spread == "equal":
        sets = unpaged.draw(case, count)
        last = unpaged.Inputs(sets[0].query[-1:], sets[0].keys[-1:], sets[0].values[-1:])
        for name, peer in unpaged.peers(case).items():
            yield name, partial(calls, peer, sets), {case.batch - 1: exact(last)}


def measure(case: Case, names: dict[str, str], options: Namespace) -> Json:
    if torch.cuda.memory_reserved() > 16e9:  # nothing can be freed during a capture
        torch.cuda.empty_cache()
    torch.manual_seed(case.pages)
    count = min(set_count(case.bytes_moved), options.launches)
    graphs, failures = {}, {}
    for name, make, expected in contenders(case, names, count):
        try:
            for ending, launches in make().items():
                if expected:
                    check_values(case, launches[0], expected)
                graphs[name + ending] = Graph(launches)
        except Exception as error:
            failures[name] = describe(error)
    times = zip(graphs, median_us(list(graphs.values()), options.replays), strict=True)
    return {
        "device": torch.cuda.get_device_name(),
        "launches": count,
        "time_us": {name: round(time_us, 3) for name, time_us in times},
        "failures": failures,
    }
