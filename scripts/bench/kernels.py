#!/usr/bin/env python3
"""Tunes the row operations, then times the winners beside their peers with one timer.

Times are microseconds per launch, and means are geometric. The folder gets kernels.json (after
every shape), kernels.txt (every contender's time) and ako's cache.
"""

import argparse
import fnmatch
import importlib
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import program
import summary
from cases import CASES, Case
from program import Json

DTYPES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
PEERS = ["eager", "compile", "triton", "liger", "flashinfer", "helion"]
EXTRA_FORMS = {"triton": "+chain", "flashinfer": "+chain", "liger": "-gathered"}
AKO_NAMES = {"lone": "ako", "chained": "ako+chain"}


def words(text: str) -> list[str]:
    return [word for word in text.split(",") if word and word != "none"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ako", type=Path, default=program.ROOT / "build/ako", help="the program")
    add("--out", type=Path, default=Path("build/bench"), help="the folder for results")
    add("--home", type=Path, help="an AKO_HOME to keep; by default tuning starts from nothing")
    add("--dtype", choices=DTYPES, default="bf16")
    add("--ops", type=words, help="such as rmsnorm,rope")
    add("--shapes", type=words, default=["*"], help="patterns, such as '1x*,*x4096'")
    add("--timing", type=words, default=list(AKO_NAMES), help="lone, chained, both or none")
    add("--peers", type=words, default=PEERS, help=f"of {','.join(PEERS)}; or none")
    add("--peers-from", type=Path, help="an earlier kernels.json from the same card, for peers")
    add("--replays", type=int, default=9)
    add("--jobs", type=int, default=min(16, os.cpu_count() or 1), help="processes that compile")
    arguments = parser.parse_args()
    for name, known in (("ops", {c.op for c in CASES}), ("peers", PEERS), ("timing", AKO_NAMES)):
        for word in set(getattr(arguments, name) or []) - set(known):
            parser.error(f"--{name} has no '{word}'; choose from {', '.join(sorted(known))}")
    arguments.cases = [
        case
        for case in CASES
        if case.op in (arguments.ops or [case.op])
        and any(fnmatch.fnmatch(case.name, pattern) for pattern in arguments.shapes)
    ]
    if not arguments.cases:
        parser.error("no shape matches --ops and --shapes")
    return arguments


def in_worker(function: str, *args: Any) -> Any:
    """Only the workers import PyTorch."""
    return getattr(importlib.import_module("worker"), function)(*args)


def start_workers(
    cases: list[Case], jobs: int, peers: list[str]
) -> dict[Case, ProcessPoolExecutor]:
    """Neighbours share a process and its compiled kernels. Slow imports overlap ako's tuning."""
    context = multiprocessing.get_context("spawn")
    jobs, setup = min(jobs, len(cases)), ("start", context.Lock())
    pools = [ProcessPoolExecutor(1, context, in_worker, setup) for _ in range(jobs)]
    for pool in pools:
        pool.submit(in_worker, "preload", "helion" if "helion" in peers else "torch")
    return {case: pools[i * jobs // len(cases)] for i, case in enumerate(cases)}


def tune_all(arguments: argparse.Namespace, home: Path) -> None:
    for op in dict.fromkeys(case.op for case in arguments.cases):
        shapes = [program.pairs(case.tuned_shape()) for case in arguments.cases if case.op == op]
        flags = [op, "--dtype", arguments.dtype, *(f"--shape={shape}" for shape in shapes)]
        for timing in arguments.timing:
            try:
                seconds = program.tune(arguments.ako, home, *flags, "--timing", timing)
                print(f"tuned {op}, {timing}: {seconds:.1f} s", flush=True)
            except RuntimeError as error:
                print(error, flush=True)


def decisions(case: Case, dtype: str, entries: list[Json]) -> Json:
    """The winners, and ako's own times if it took them at this very shape."""
    found: Json = {"winners": {}, "own_us": {}}
    for entry in entries:
        key, winner = entry["key"], entry["candidates"][0]
        if (key["op"], key["dtype"], entry["shape"]) == (case.op, dtype, case.tuned_shape()):
            name = AKO_NAMES[key["timing"]]
            found["winners"][name] = program.candidate_name(winner)
            if case.rows == case.tuned_rows:
                found["own_us"][name] = winner.get("time_us")
    return found


def borrow_peers(row: Json, earlier: list[Json]) -> None:
    for old in earlier:
        if all(old[key] == row[key] for key in ("op", "shape", "dtype", "device")):
            peers = {name: us for name, us in old["time_us"].items() if not name.startswith("ako")}
            row.update(time_us={**peers, **row["time_us"]}, peers_from_another_run=True)


def measure_all(
    arguments: argparse.Namespace, workers: dict[Case, ProcessPoolExecutor], entries: list[Json]
) -> list[Json]:
    rows: list[Json] = []
    source = arguments.peers_from
    earlier = json.loads(source.read_text())["results"] if source else []
    for case, pool in workers.items():
        row = {"op": case.op, "shape": case.name, "rows": case.rows, "width": case.width}
        row |= {"dtype": arguments.dtype, **decisions(case, arguments.dtype, entries)}
        try:
            task = ("measure", case, DTYPES[arguments.dtype], arguments.replays)
            row |= pool.submit(in_worker, *task).result()
        except Exception as error:
            row |= {"device": "", "bytes": 0, "time_us": {}}
            row["failures"] = {"everything": program.describe(error)}
        borrow_peers(row, earlier)
        rows.append(row)
        report = {"results": rows, "summary": summary.digests(rows)}
        (arguments.out / "kernels.json").write_text(json.dumps(report, indent=1))
        (arguments.out / "kernels.txt").write_text(summary.all_times(rows) + "\n")
    return rows


def run(arguments: argparse.Namespace, home: Path) -> list[Json]:
    began = time.perf_counter()
    os.environ.update(AKO_HOME=str(home), AKO_PROGRAM=str(arguments.ako.resolve()))
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
    sys.path.append(str(program.ROOT / "build/python"))
    workers = start_workers(arguments.cases, arguments.jobs, arguments.peers)
    tune_all(arguments, home)
    cache = home / "kernel_cache.json"
    if cache.exists() and home != arguments.out.resolve():
        shutil.copy(cache, arguments.out)
    names = ["copy", *(AKO_NAMES[timing] for timing in arguments.timing), *arguments.peers]
    names += [peer + EXTRA_FORMS[peer] for peer in arguments.peers if peer in EXTRA_FORMS]
    tasks = [
        pool.submit(in_worker, "prepare", case, DTYPES[arguments.dtype], names)
        for case, pool in workers.items()
    ]
    for why in {program.describe(error) for task in tasks if (error := task.exception())}:
        print(f"a process could not prepare a shape: {why}")
    print(f"tuned and compiled after {time.perf_counter() - began:.0f} s", flush=True)
    rows = measure_all(arguments, workers, program.entries(cache))
    print(f"timed after {time.perf_counter() - began:.0f} s", flush=True)
    for pool in workers.values():
        pool.shutdown(wait=False)
    return rows


def main() -> int:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        rows = run(arguments, (arguments.home or Path(folder)).resolve())
    tables = [summary.mode_table(rows, timing == "chained") for timing in arguments.timing]
    print(*tables, rows[0]["device"], summary.conclusions(rows), sep="\n\n", flush=True)
    wanted = {"copy", *(AKO_NAMES[timing] for timing in arguments.timing)}
    return 0 if all(wanted <= set(row["time_us"]) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
