"""Tunes an op, and times it through the Python package beside peers, in one table."""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import ako
import program
import torch
from timer import Graph, Launch, median_us

TIMINGS = ("lone", "chained")
OURS = (*TIMINGS, "own")  # the last is without libraries
Maker = Callable[[], Sequence[Launch]]  # one contender's launches, over distinct buffers


def parse_arguments(description: str | None, shapes: str, form: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("shapes", nargs="*", default=shapes.split(), help=f"each as {form}")
    program.add_arguments(parser)
    add("--timing", choices=TIMINGS, action="append", help="default: both")
    arguments = parser.parse_args()
    arguments.timing = arguments.timing or TIMINGS
    return arguments


class Duel:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.temporary = tempfile.TemporaryDirectory()
        self.home = arguments.home or Path(self.temporary.name)
        os.environ["AKO_HOME"] = str(self.home)
        torch.set_grad_enabled(False)
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
        print(f"{torch.cuda.get_device_name()}, bf16, microseconds a launch", flush=True)

    def tune(self, op: str, shapes: list[program.Json]) -> dict[str, Any]:
        """The op for each timing, by its name in the table."""
        flags = [f"--shape={program.pairs(shape)}" for shape in shapes]
        ops = {}
        for timing in self.arguments.timing:
            seconds = program.tune(
                self.arguments.ako, self.home, op, "--dtype=bf16", f"--timing={timing}", *flags
            )
            print(f"tuned {op}, {timing}, in {seconds:.1f} s", flush=True)
            ops[timing] = ako.Cache(on_miss="fail", chained=timing == "chained").load(op)
        return ops

    def race(
        self, title: str, makers: dict[str, Maker], expected: torch.Tensor
    ) -> dict[str, float]:
        """Prints each one's time, and each timing's speed-up over the best peer. A contender whose
        first launch misses `expected` is left out. A peer may be rougher than ako, and is noted."""
        graphs = {}
        for name, make in makers.items():
            try:
                launches = make()
                got = launches[0]()[0].float().reshape(expected.shape)
                error = float((got - expected).norm() / expected.norm())
                if not error < (0.01 if name in OURS else 0.05):
                    raise ValueError(f"wrong values: relative error {error:.3g}")
                if error >= 0.01:
                    print(f"{title}: {name} has a relative error of {error:.3g}")
                graphs[name] = Graph(launches)
            except Exception as failure:
                print(f"{title}: {name} failed: {program.describe(failure)}")
        replays = self.arguments.replays
        times = dict(zip(graphs, median_us(list(graphs.values()), replays), strict=True))
        best = min(time for name, time in times.items() if name not in OURS)
        cells = [f"{name} {time:.2f}" for name, time in times.items()]
        for timing in (name for name in OURS if name in times):
            loss = " LOSS" if times[timing] > best else ""
            cells.append(f"{timing} {best / times[timing]:.2f}x{loss}")
        print(f"{title}: {', '.join(cells)}", flush=True)
        return times


@cache
def copy_bytes_per_us() -> float:
    """By a kernel: in a graph, `copy_` goes to the copy engine, which is far slower."""
    source = torch.randn(1 << 28, dtype=torch.bfloat16, device="cuda")
    target = torch.empty_like(source)
    graph = Graph([lambda: (torch.neg(source, out=target),)] * 2)
    return 2 * source.nbytes / median_us([graph], 5)[0]
