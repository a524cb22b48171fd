#!/usr/bin/env python3
"""Tunes paged decode attention, then times the winners beside their peers with one timer.

ako and FlashInfer get the same shuffled pages, with equal lengths and then with uneven ones: a
workload's own if its safetensors file is there, else random ones with the same total. PyTorch's
kernels run only at equal lengths, unpaged. Times are microseconds per launch, and means are
geometric. The folder gets decode.json (after every shape), decode.txt (every time) and ako's cache.
"""

import argparse
import fnmatch
import importlib
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import decode_summary
import program
import summary
from decode_cases import OTHERS, Case, spreads, traced
from kernels import AKO_NAMES, words
from program import Json


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ako", type=Path, default=program.ROOT / "build/ako", help="the program")
    add("--out", type=Path, default=Path("build/bench/decode"), help="the folder for results")
    add("--home", type=Path, help="an AKO_HOME; by default, in the folder for results")
    add("--workloads", type=Path, help="FlashInfer-Bench's flashinfer_trace/workloads")
    add("--shapes", type=words, default=["*"], help="patterns, such as 'gqa* trace 16x* equal'")
    add("--every", type=int, default=1, help="take one in this many of each op's workloads")
    add("--timing", type=words, default=list(AKO_NAMES), help="lone, chained, both, or none")
    add("--replays", type=int, default=9)
    add("--launches", type=int, default=200, help="the most in one graph")
    arguments = parser.parse_args()
    if not set(arguments.timing) <= set(AKO_NAMES):
        parser.error(f"--timing takes {', '.join(AKO_NAMES)}")
    try:
        cases = (
            traced(arguments.workloads, arguments.every) if arguments.workloads else []
        ) + OTHERS
    except OSError as error:
        parser.error(f"--workloads: {error}")
    arguments.cases = [
        case
        for each in cases
        for case in spreads(each)
        if any(fnmatch.fnmatch(f"{case.op} {case.source} {case.name}", p) for p in arguments.shapes)
    ]
    if not arguments.cases:
        parser.error("no shape matches --shapes")
    return arguments


def tune(arguments: argparse.Namespace, home: Path, op: str) -> None:
    shapes = dict.fromkeys(program.pairs(c.tuned_shape()) for c in arguments.cases if c.op == op)
    flags = [op, "--dtype", "bf16", *(f"--shape={shape}" for shape in shapes)]
    for timing in arguments.timing:
        seconds = program.tune(arguments.ako, home, *flags, "--timing", timing)
        print(f"tuned {op}, {timing}, {len(shapes)} shapes: {seconds:.1f} s", flush=True)


def winners(case: Case, entries: list[Json]) -> dict[str, str]:
    return {
        AKO_NAMES[entry["key"]["timing"]]: program.candidate_name(entry["candidates"][0])
        for entry in entries
        if entry["shape"] == case.tuned_shape()
    }


def described(case: Case) -> Json:
    keys = {"op": case.op, "source": case.source, "shape": case.name, "batch": case.batch}
    return keys | {"spread": case.spread, "bytes": case.bytes_moved}


def main() -> int:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    home = (arguments.home or arguments.out).resolve()
    os.environ.update(AKO_HOME=str(home), AKO_PROGRAM=str(arguments.ako.resolve()))
    sys.path.append(str(program.ROOT / "build/python"))
    ops = {case.op for case in arguments.cases}
    with ThreadPoolExecutor() as pool:  # the tuners take turns on the card, while PyTorch loads
        tuning = pool.map(partial(tune, arguments, home), ops)
        contenders, worker = map(importlib.import_module, ("decode_contenders", "worker"))
        list(tuning)
    worker.use_side_stream()
    names = {timing: AKO_NAMES[timing] for timing in arguments.timing}
    entries = program.entries(home / "kernel_cache.json")
    rows: list[Json] = []
    for case in arguments.cases:
        began = time.perf_counter()
        row = described(case) | contenders.measure(case, names, arguments)
        seconds = round(time.perf_counter() - began, 2)
        rows.append(row | {"winners": winners(case, entries), "seconds": seconds})
        (arguments.out / "decode.json").write_text(json.dumps({"results": rows}))
    (arguments.out / "decode.txt").write_text(summary.all_times(rows) + "\n")
    notes = [rows[0]["device"], *(f"{name} is absent" for name in contenders.ABSENT)]
    print(*notes, summary.conclusions(rows, []), sep="\n")
    print(decode_summary.text(rows, list(names.values())), flush=True)
    return 0 if all(set(names.values()) <= set(row["time_us"]) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
