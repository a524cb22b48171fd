"""Specs whose reference is in PyTorch, and real inputs."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ako
import pytest

torch = pytest.importorskip("torch")
save_file = pytest.importorskip("safetensors.torch").save_file
Command = Callable[..., str]

KERNEL = (Path(__file__).parent / "fixtures" / "scale.cu").read_text()
STATEMENTS = "y(r, c) = x(r, c) * w(c) * gain;"
FUNCTION = "def run(x, w, gain):\n    return x * w * gain\n"
SPEC = """\
op: scale
dtypes: fp32
axes: {rows: dynamic, columns: fixed}
inputs:
  x: {shape: [rows, columns]}
  w: {shape: [columns], values: [-4, 4]}
scalars:
  gain: {default: 1.5, range: [1, 2]}
outputs:
  y: {shape: [rows, columns]}
variants: scale.cu
shapes:
  default: {rows: 3, columns: 40}
reference: """


def write_op(
    reference: str = "{python: scale.py}", function: str = FUNCTION, faults: str = "none"
) -> None:
    Path("scale.yaml").write_text(f"{SPEC}{reference}\n")
    Path("scale.py").write_text(function)
    Path("scale.cu").write_text(KERNEL.replace("[none]", f"[{faults}]"))


def words(verb: str, device: str, *more: str) -> list[str]:
    return [verb, "scale.yaml", "--device", device, "--cache", "cache.json", *more]


def results(output: str) -> list[dict[str, Any]]:
    return json.JSONDecoder().raw_decode(output)[0]["results"]


def verdicts(result: dict[str, Any]) -> dict[str, str]:
    return {each["params"].get("FAULT"): each["verdict"] for each in result["candidates"]}


def marked(rows: int = 3) -> Any:
    x = torch.ones(rows, 40)
    x[-1, 7] = 123456.75
    return x


def test_tune_judges_kernels_by_one_process_and_stores_a_decision(
    command: Command, device: str
) -> None:
    write_op(function=FUNCTION + "open('starts', 'a').write('x')\nprint('{')\n")
    Path("scale.cu").write_text(KERNEL.replace("[none]", "[crash, slightly_off, none]"))
    (result,) = results(command(0, *words("tune", device, "--json")))
    assert verdicts(result) == {"none": "ok", "slightly_off": "wrong", "crash": "crashed"}
    assert Path("starts").read_text() == "x"
    assert "the weaker kind" in command(0, "explain", "--cache", "cache.json")
    assert "checked against PyTorch" in command(0, "report", "--cache", "cache.json")

    op = ako.Cache("cache.json", device=device, on_miss="reference").load("scale.yaml")
    x, w = torch.randn(3, 40, device=device), torch.rand(40, device=device)
    assert torch.allclose(op(x, w), x * w * 1.5)
    with pytest.raises(ako.Error, match="is in PyTorch, so it cannot stand in for a kernel"):
        op(x.repeat(9, 1), w)
    command(0, "export", "--cache", "cache.json", "--bundle", "bundle")

    Path("scale.py").write_text(FUNCTION.replace("* gain", "* -gain"))
    assert "invalid" in command(0, "cache", "list", "--cache", "cache.json").lower()


def test_with_nothing_to_fall_back_on_a_rejected_winner_is_removed(
    command: Command, device: str
) -> None:
    write_op(faults="at_a_marker")
    command(0, *words("tune", device))
    save_file({"x": marked()}, "real.safetensors")
    output = command(1, *words("tune", device, "--inputs", "real.safetensors"))
    assert "no kernel to fall back on, so the former decision is removed" in output
    assert "y[2, 7] is 0" in output
    assert json.loads(Path("cache.json").read_text())["entries"] == []


def test_an_error_comes_with_its_traceback_at_the_specs_line(command: Command) -> None:
    source = "  python: |\n    def scale(x, rows):\n        return x.sum(rows)\n"
    write_op(f"\n{source}  function: scale\n  args: [x, rows]")
    output = command(2, *words("check", "cpu", "--shape", "rows=3,columns=40"))
    assert re.search(r'scale.yaml", line 17, in scale\s+return x.sum\(rows\)', output)
    assert "on normal inputs at rows=3,columns=40" in output
    assert "IndexError" in output
    assert "shadow.py" not in output


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("def run(x, w, gain): return x.T", "shape [40, 7], where the spec has [7, 40]"),
        ("def run(x, w, gain): pass", "return a tensor for each of (y)"),
        ("def other(): pass", "defines no function 'run'"),
        ("def run(:", "SyntaxError"),
        ("import os\nos.abort()", "Python ended: killed by SIGABRT"),
        ("def run(x, w, gain): return x * float('nan')", "so any kernel would pass"),
    ],
)
def test_a_function_that_does_not_fit_is_refused(
    command: Command, function: str, message: str
) -> None:
    write_op(function=function)
    assert message in command(2, *words("check", "cpu", "--shape", "rows=7,columns=40"))


def test_an_endless_function_is_stopped(command: Command, monkeypatch: pytest.MonkeyPatch) -> None:
    write_op(function="while True: pass")
    monkeypatch.setenv("AKO_REFERENCE_TIMEOUT", "0.5")
    assert "did not finish in 0.5 s" in command(2, *words("check", "cpu"))


def test_a_missing_pytorch_is_status_3(command: Command, monkeypatch: pytest.MonkeyPatch) -> None:
    write_op()
    Path("bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    Path("bare").chmod(0o755)
    monkeypatch.setenv("AKO_PYTHON", "./bare")
    assert "pip install torch safetensors numpy" in command(3, *words("check", "cpu"))
    monkeypatch.setenv("AKO_PYTHON", "./absent")
    assert "set AKO_PYTHON" in command(3, *words("check", "cpu"))


def test_real_inputs_are_checked_timed_and_replayed(command: Command, device: str) -> None:
    write_op(STATEMENTS, faults="at_a_marker, none")
    save_file({"x": marked(), "y": torch.zeros(1)}, "real.safetensors")
    flags = words("tune", device, "--json", "--shape", "rows=3,columns=40")
    (drawn,) = results(command(0, *flags))
    assert verdicts(drawn)["at_a_marker"] == "ok"
    former_is_rejected = drawn["winner"]["params"] == {"FAULT": "at_a_marker"}
    (result,) = results(command(int(former_is_rejected), *flags, "--inputs", "real.safetensors"))
    (wrong,) = [each for each in result["candidates"] if each["verdict"] == "wrong"]
    assert "on real (real.safetensors) inputs" in wrong["reason"]
    assert "y[2, 7] is 0" in command(1, *wrong["replay"].split()[1:])
    assert "timed with real.safetensors" in command(0, "explain", "--cache", "cache.json")
    (again,) = results(command(0, *flags, "--inputs", "real.safetensors"))
    assert again["cached"]


def test_a_specs_real_inputs_reach_other_sizes_of_the_bucket_and_other_workers(
    command: Command,
) -> None:
    entry = "{name: layer, file: real.safetensors, tensors: {x: hidden}, scalars: {gain: 2}}"
    write_op(f"{STATEMENTS}\nreal_inputs: [{entry}]", faults="at_a_marker")
    command(0, "list", "scale.yaml")
    save_file({"hidden": marked(4), "other": torch.zeros(1)}, "real.safetensors")
    output = command(1, *words("check", "cpu", "--shape", "rows=3,columns=40"))
    assert "y[3, 7] is 0" in output
    assert "on real (layer) inputs at rows=4" in output
    assert "on real (layer)" in command(1, *words("tune", "cpu", "--workers", "2", "--json"))


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"x": torch.ones(3, 40).half()}, "'x' is F16; save it as F32"),
        ({"x": torch.ones(40)}, "'x' has 1 dimensions, and the op takes 2"),
        ({"x": torch.ones(3, 40), "w": torch.ones(8)}, "and elsewhere it is"),
        ({"weight": torch.ones(40)}, "'weight', which is no tensor of scale"),
        ({"w": torch.ones(8)}, "(columns=8) fit no case"),
        ({"w": torch.arange(40.0)}, "element 5 of 'w' is 5, and must be in the range"),
        ({"x": torch.full((3, 40), -torch.inf)}, "is -inf, and must be finite"),
    ],
)
def test_real_inputs_that_do_not_fit_are_refused(
    command: Command, tensors: dict[str, Any], message: str
) -> None:
    write_op(STATEMENTS)
    save_file(tensors, "real.safetensors")
    assert message in command(2, *words("check", "cpu", "--inputs", "real.safetensors"))


def test_a_damaged_file_is_refused(command: Command) -> None:
    write_op(STATEMENTS)
    save_file({"x": marked()}, "real.safetensors")
    whole = Path("real.safetensors").read_bytes()
    flags = words("check", "cpu", "--inputs", "real.safetensors")
    for size in (0, 5, 20, len(whole) - 1):
        Path("real.safetensors").write_bytes(whole[:size])
        assert "cut short" in command(2, *flags)
    Path("real.safetensors").write_bytes(whole.replace(b"[3,40]", b"[4,40]"))
    assert "its size does not fit its shape" in command(2, *flags)


def test_a_workspace_carries_the_function_and_the_real_inputs(
    command: Command, monkeypatch: pytest.MonkeyPatch
) -> None:
    write_op("{python: scale.py}\nreal_inputs: real.safetensors")
    save_file({"x": marked(7)}, "real.safetensors")
    command(0, "spawn", "scale.yaml", "place", "--device", "cpu")
    Path("scale.py").unlink()
    monkeypatch.chdir("place")
    Path("variant/scale.cu").write_text(KERNEL.replace("[none]", "[at_a_marker]"))
    assert "on real (real.safetensors)" in command(1, "bench", "--label", "marked")
