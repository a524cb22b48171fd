#!/usr/bin/env python3
"""Measures how fast and how repeatably ako tunes, from cold caches, beside other tuners.

rate     candidates a second on one kernel: ako, Kernel Tuner and Triton's autotuner
default  `ako tune rmsnorm --dtype bf16`, and the same again
sweep    the RMSNorm sweep in fp16 and bf16
budget   a search given a tenth of the time, against trying all of 5,120 candidates
retunes  ten tunes from empty decision caches, each winner against the best
"""

import argparse
import importlib
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import program
from program import Json, candidate_name

ROWS, HIDDEN = 512, 4096
SOURCE = Path(__file__).with_name("space.cu")
SPACE = {
    "THREADS": list(range(64, 1025, 64)),
    "COUNT": [1, 2, 4, 8],
    "UNROLL": [1, 2, 4, 8],
    "GROUP": [1, 2],
    "BACKWARDS": [0],
    "RESIDENT": [1],
}
LARGE_SPACE = {**SPACE, "GROUP": [1, 2, 3, 4, 8], "BACKWARDS": [0, 1], "RESIDENT": [1, 2]}
CACHE = "kernel_cache.json"


def new_folder() -> Path:
    return Path(tempfile.mkdtemp())


def tune_space(
    ako: Path, space: dict[str, list[int]], *flags: str, among: str = "1"
) -> tuple[float, list[Json]]:
    """Tunes space.cu from nothing. Returns the seconds, and the candidates, best first."""
    home = new_folder()
    header = {
        "params": space,
        "where": ["(x.align | w.align | y.align) % 16 == 0", "y.in_place == 0", among],
        "grid": "ceil_div(rows, GROUP)",
        "block": "THREADS",
        "args": ["x", "w", "y", "x.stride0", "y.stride0", "rows", "eps"],
    }
    variant = home / SOURCE.name
    variant.write_text(f"/* ako\n{json.dumps(header)}\n*/\n{SOURCE.read_text()}")
    shape = ("--dtype", "fp16", "--shape", f"rows={ROWS},hidden={HIDDEN}")
    seconds = program.tune(ako, home, "rmsnorm", *shape, "--variant", str(variant), *flags)
    candidates = program.entries(home / CACHE)[0]["candidates"]
    return seconds, [item for item in candidates if item["variant"] == variant.stem]


def run_peer(name: str, *args: Any) -> Any:
    os.environ.update(TRITON_CACHE_DIR=str(new_folder()), CUDA_CACHE_PATH=str(new_folder()))
    return getattr(importlib.import_module("peer_tuners"), name)(*args)


def speed(tried: int, seconds: float) -> Json:
    return {"candidates": tried, "seconds": round(seconds, 2), "per_second": tried / seconds}


def rate(arguments: argparse.Namespace) -> Json:
    seconds, candidates = tune_space(arguments.ako, SPACE)
    timed = sum(item["verdict"] == "ok" for item in candidates)
    result = {"ako": speed(timed, seconds)}
    limits = (ROWS, HIDDEN, arguments.peer_seconds)
    for name, args in (("kernel_tuner", (SOURCE.read_text(), SPACE)), ("triton", ())):
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                peer = speed(*pool.submit(run_peer, name, *args, *limits).result())
            result[name] = {**peer, "ako_speed_up": timed / seconds / peer["per_second"]}
        except Exception as error:
            result[name] = {"failed": program.describe(error)}
    return result


def default(arguments: argparse.Namespace) -> Json:
    home, flags = new_folder(), ("rmsnorm", "--dtype", "bf16")
    cold, stored = program.tune(arguments.ako, home, *flags), (home / CACHE).read_bytes()
    again = program.tune(arguments.ako, home, *flags)
    return {"cold_s": cold, "again_s": again, "unchanged": stored == (home / CACHE).read_bytes()}


def sweep(arguments: argparse.Namespace) -> Json:
    home, flags = new_folder(), ("rmsnorm", "--dtype", "fp16,bf16", "--shapes", "sweep")
    seconds = program.tune(arguments.ako, home, *flags)
    return {"seconds": seconds, "decisions": len(program.entries(home / CACHE))}


def budget(arguments: argparse.Namespace) -> Json:
    """The two winners are timed again in one run, since separate runs differ by themselves."""
    whole_s, everything = tune_space(arguments.ako, LARGE_SPACE)
    search_s, tried = tune_space(arguments.ako, LARGE_SPACE, "--budget", f"{whole_s / 10:.2f}")
    best, found = everything[0], tried[0]
    either = " || ".join(
        " && ".join(f"{name} == {value}" for name, value in winner["params"].items())
        for winner in (best, found)
    )
    _, rematch = tune_space(arguments.ako, LARGE_SPACE, among=either)
    times = {candidate_name(item): item["time_us"] for item in rematch if "time_us" in item}
    return {
        "exhaustive": {**speed(len(everything), whole_s), "winner": candidate_name(best)},
        "search": {**speed(len(tried), search_s), "winner": candidate_name(found)},
        "time_over_best": times[candidate_name(found)] / times[candidate_name(best)],
    }


def retunes(arguments: argparse.Namespace) -> Json:
    """A candidate's time is its median over the ten runs. They share compiled kernels only."""
    home, runs = new_folder(), []
    flags = ["rmsnorm", "--dtype=bf16", *(f"--shape=rows={n},hidden=4096" for n in (16, 4096))]
    for run in range(10):
        cache = home / f"{run}.json"
        program.tune(arguments.ako, home, *flags, "--cache", str(cache))
        runs.append(program.entries(cache))
    result = {}
    for entries in zip(*runs, strict=True):
        samples: dict[str, list[float]] = {}
        for item in (item for entry in entries for item in entry["candidates"]):
            if item["verdict"] == "ok" and "time_us" in item:
                samples.setdefault(candidate_name(item), []).append(item["time_us"])
        times = {name: statistics.median(values) for name, values in samples.items()}
        winners = [candidate_name(entry["candidates"][0]) for entry in entries]
        result[program.pairs(entries[0]["shape"])] = {
            "distinct_winners": len(set(winners)),
            "worst_time_over_best": max(times[name] for name in winners) / min(times.values()),
        }
    return result


PARTS = {part.__name__: part for part in (default, rate, sweep, retunes, budget)}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--ako", type=Path, default=program.ROOT / "build/ako", help="the program")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="gets tuning.json")
    parser.add_argument("--peer-seconds", type=float, default=6, help="for each other tuner")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        for name in arguments.parts:
            try:
                results[name] = PARTS[name](arguments)
            except Exception as error:
                results[name] = {"failed": program.describe(error)}
            print(name, json.dumps(results[name]), flush=True)
            (arguments.out / "tuning.json").write_text(json.dumps(results, indent=1))
    return int(any("failed" in result for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
