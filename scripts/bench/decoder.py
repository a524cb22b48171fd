#!/usr/bin/env python3
"""Times a Llama-style decoder stack of ako's ops, chained, beside eager PyTorch and torch.compile.

Each is replayed from a CUDA graph, in bf16, and its result is compared with the same stack in fp32.
The status is 1 if ako's error is larger than eager PyTorch's by more than a tenth.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import program
import summary
from models import MLP_BY_HIDDEN, Work
from program import Json

WORKS = "2048x1x1 2048x16x1 4096x1x1 4096x16x1 2048x1x512 4096x1x512"
HEADINGS = ["hidden x batch x tokens", "ako", "compile", "eager", "x compile", "of copy"]


def work_of(text: str) -> Work:
    work = Work(*(int(size) for size in text.split("x", 2)))
    if work.hidden not in MLP_BY_HIDDEN:
        raise argparse.ArgumentTypeError(f"hidden is one of {list(MLP_BY_HIDDEN)}")
    return work


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("works", nargs="*", type=work_of, help=f"each as HIDDENxBATCHxTOKENS; default: {WORKS}")
    program.add_arguments(parser)
    add("--layers", type=int, default=16)
    add("--no-compile", action="store_true", help="leave torch.compile out")
    arguments = parser.parse_args()
    arguments.works = arguments.works or [work_of(text) for text in WORKS.split()]
    return arguments


def in_worker(function: str, *args: Any) -> Any:
    """Only the workers import PyTorch, which they do while ako tunes."""
    return getattr(importlib.import_module("stacks"), function)(*args)


def tune_all(arguments: argparse.Namespace, home: Path) -> None:
    flags: dict[str, list[str]] = {}
    for work in arguments.works:
        for op, shapes in work.shapes().items():
            flags.setdefault(op, []).extend(f"--shape={program.pairs(shape)}" for shape in shapes)

    # One op at a time, so that nothing else warms or uses the card while candidates are timed.
    seconds = sum(
        program.tune(arguments.ako, home, op, "--dtype=bf16", "--timing=chained", *shapes)
        for op, shapes in flags.items()
    )
    print(f"tuned in {seconds:.0f} s", flush=True)


def cells(work: Work, result: Json) -> list[str]:
    times = result["time_us"]
    figures = [times.get(name) for name in ("ako", "compile", "eager")]
    figures += [summary.ratio(times.get("compile"), times["ako"]), result["copy_us"] / times["ako"]]
    errors = [f"{result['error'][name]:.4f}" for name in ("ako", "eager")]
    return [f"{work.hidden}x{work.batch}x{work.tokens}", *map(summary.number, figures), *errors]


def run(arguments: argparse.Namespace, home: Path) -> bool:
    os.environ.update(AKO_HOME=str(home), TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    setup = ("start", context.Lock())
    pools = {work: ProcessPoolExecutor(1, context, in_worker, setup) for work in arguments.works}
    for pool in pools.values():
        pool.submit(os.getpid)
    tune_all(arguments, home)
    compiles = not arguments.no_compile
    for task in [pool.submit(in_worker, "prepare", work, compiles) for work, pool in pools.items()]:
        task.result()
    results = {}
    for work, pool in pools.items():
        task = pool.submit(
            in_worker, "measure", work, arguments.layers, compiles, arguments.replays
        )
        results[work] = result = task.result()
        print(*cells(work, result), file=sys.stderr, flush=True)
    print(f"{result['device']}, microseconds a layer, over {arguments.layers} layers")
    rows = [cells(work, result) for work, result in results.items()]
    print(summary.table([[*HEADINGS, "ako's error", "eager's"], *rows]), flush=True)
    return all(r["error"]["ako"] <= 1.1 * r["error"]["eager"] for r in results.values())


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        return 0 if run(arguments, (arguments.home or Path(folder)).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
