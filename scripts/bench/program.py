"""Runs the ako program."""

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
Json = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--ako", type=Path, default=shutil.which("ako") or ROOT / "build/ako")
    add("--home", type=Path, help="an AKO_HOME to keep; by default tuning starts from nothing")
    add("--replays", type=int, default=9)


def tune(ako: Path, home: Path, *flags: str) -> float:
    """Returns the seconds that `ako tune` took. A run that stored what it could is no error."""
    start = time.perf_counter()
    result = subprocess.run(
        [str(ako), "tune", *flags],
        env={**os.environ, "AKO_HOME": str(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        message = f"ako tune {flags[0]}: status {result.returncode}: {result.stderr[-600:]}"
        if result.returncode != 1:
            raise RuntimeError(message)
        print(message, flush=True)
    return seconds


def entries(cache: Path) -> list[Json]:
    return list(json.loads(cache.read_text())["entries"]) if cache.exists() else []


def pairs(values: Json) -> str:
    """A shape or params as ako writes them: rows=16,hidden=4096."""
    return ",".join(f"{name}={value}" for name, value in values.items())


def candidate_name(candidate: Json) -> str:
    params = dict(sorted(candidate.get("params", {}).items()))
    return f"{candidate['variant']} {pairs(params)}".strip()


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
