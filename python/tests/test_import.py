"""FlashInfer-Bench definitions in, and Trace records out."""

import importlib
import importlib.util
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
SPEC, WORKLOADS = "page_pool_d8.yaml", "set/workloads/pool.jsonl"
Command = Callable[..., str]


def definition(**changes: Any) -> dict[str, Any]:
    return json.loads((FIXTURES / "pool.json").read_text()) | changes


def workload(uuid: str, batch: int, gain: float) -> dict[str, Any]:
    stored = {"type": "safetensors", "path": f"./blob/{uuid}.safetensors"}
    inputs = {
        "cache": {"type": "random"},
        "gain": {"type": "scalar", "value": gain},
        "kv_indptr": stored | {"tensor_key": "indptr"},
        "kv_indices": stored | {"tensor_key": "indices"},
    }
    axes = {"batch": batch, "num_pages": 9, "len_indptr": batch + 1, "num_kv_indices": 5}
    return {
        "definition": "page-pool d8",
        "workload": {"uuid": uuid, "axes": axes, "inputs": inputs},
    }


def run_import(command: Command, status: int = 0, **changes: Any) -> str:
    """The files are as an editor on Windows would save them."""
    Path(WORKLOADS).parent.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(workload("one", 1, 0.1)), "", json.dumps(workload("two", 2, 0.3))]
    Path(WORKLOADS).write_text("\r\n".join(lines), encoding="utf-8-sig")
    Path("pool.json").write_text(json.dumps(definition(**changes)), encoding="utf-8-sig")
    return command(status, "import", "pool.json", "--workloads", WORKLOADS)


def save_blobs(last_index: int = 8) -> None:
    torch, files = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    Path("set/blob").mkdir(parents=True, exist_ok=True)
    for uuid, offsets in ("one", [0, 5]), ("two", [0, 2, 5]):
        tensors = {"indptr": offsets, "indices": [4, 0, 3, 3, last_index]}
        files.save_file(
            {key: torch.tensor(value, dtype=torch.int32) for key, value in tensors.items()},
            f"set/blob/{uuid}.safetensors",
        )


def schema() -> Any:
    """The package's data classes, without its top level, which needs FlashInfer and a GPU."""
    found = importlib.util.find_spec("flashinfer_bench")
    if found is None:
        pytest.skip("needs flashinfer-bench")
    sys.modules.setdefault("flashinfer_bench", importlib.util.module_from_spec(found))
    return importlib.import_module("flashinfer_bench.data")


def test_constraints_become_extents_domains_and_requirements(command: Command) -> None:
    output = run_import(command)
    assert "2 workloads name files that are not here" in output
    assert "need not meet the constraint 'all(kv_indices < num_pages)'" in output
    text = Path(SPEC).read_text()
    assert '{shape: ["batch + 1"], dtype: int32, values: {offsets: num_kv_indices}}' in text
    assert "values: {below: num_pages}" in text
    assert 'requires: ["dim == 8", "dim % 4 == 0"]' in text
    assert "args: [cache, gain, kv_indptr, kv_indices]" in text
    assert Path("page_pool_d8.py").read_text() == definition()["reference"]
    assert json.loads(command(0, "list", SPEC, "--json"))["ops"][0]["shapes"]["default"] == [
        {"batch": batch, "dim": 8, "num_pages": 9, "num_kv_indices": 5} for batch in (1, 2)
    ]
    assert "fetch it" in command(
        2, "trace", SPEC, "--workloads", WORKLOADS, "--variant", FIXTURES / "pool.cu"
    )


def test_text_stays_text_and_no_file_is_overwritten(command: Command) -> None:
    run_import(command)
    (op,) = json.loads(command(0, "list", SPEC, "--json"))["ops"]
    assert op["op"] == "page_pool_d8"
    assert op["summary"] == definition()["description"].replace("\n", " ")
    assert op["variants"] == []
    assert "\x1b" not in Path(SPEC).read_text()
    Path(SPEC).unlink()
    Path("page_pool_d8.py").write_text("mine")
    assert "exists" in run_import(command, 2)
    assert Path("page_pool_d8.py").read_text() == "mine"
    assert not Path(SPEC).exists()


def test_a_name_cannot_lead_out_of_the_folder(command: Command) -> None:
    Path("pool.json").write_text(json.dumps(definition(name="../" + "long" * 30)))
    command(0, "import", "pool.json", "--out", "out")
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".py", ".yaml"]


def test_what_cannot_be_inferred_is_asked_for(command: Command) -> None:
    inputs = definition()["inputs"] | {"slots": {"shape": ["batch"], "dtype": "int64"}}
    output = run_import(command, inputs=inputs, reference=None)
    assert "which integers 'slots' may hold; add to that input 'values: {below: EXPR}'" in output
    assert "the definition has no reference" in output
    assert "def run(cache, gain, kv_indptr, kv_indices, slots):" in (
        Path("page_pool_d8.py").read_text()
    )
    assert "needs 'values'" in command(2, "list", SPEC)
    Path(SPEC).write_text(Path(SPEC).read_text().replace("int64}", "int64, values: [0, 3]}"))
    command(0, "list", SPEC)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outputs": []}, "no FlashInfer-Bench definition"),
        ({"name": "other"}, "has a workload of page_pool_d8, and pool.json defines other"),
        ({"axes": {"batch": {"type": "const"}}}, "the axis 'batch' needs"),
        ({"outputs": {"y": {"shape": ["rows"], "dtype": "float32"}}}, "has 'rows', which is not"),
        ({"outputs": {"y": {"shape": ["dim"], "dtype": "float8_e5m2"}}}, "float8_e5m2"),
    ],
)
def test_a_bad_definition_is_refused_and_nothing_is_written(
    command: Command, changes: dict[str, Any], message: str
) -> None:
    assert message in run_import(command, 2, **changes)
    assert not list(Path().glob("*.yaml"))


def test_a_bad_workload_is_refused_at_its_line(command: Command) -> None:
    Path("bad.jsonl").write_text(json.dumps(workload("one", 1, 1)) + "\n\n{")
    output = command(2, "import", FIXTURES / "pool.json", "--workloads", "bad.jsonl")
    assert "bad.jsonl:3: expected one JSON object" in output


def test_traces_pass_the_benchmarks_own_schema(command: Command, device: str) -> None:
    data = schema()
    data.Definition.model_validate(definition())
    save_blobs()
    assert "not here" not in run_import(command)
    assert 'file: "set/blob/two.safetensors"' in Path(SPEC).read_text()
    Path("broken.cu").write_text((FIXTURES / "pool.cu").read_text().replace("0, 1", "0") + "oops")
    flags = ["--variant", FIXTURES / "pool.cu", "--variant", "broken.cu", "--device", device]
    lines = command(1, "trace", SPEC, "--workloads", WORKLOADS, *flags).splitlines()
    traces = [data.Trace.model_validate_json(line) for line in lines if line.startswith("{")]
    assert [(each.workload.uuid, each.solution, each.evaluation.status) for each in traces] == [
        (uuid, *outcome)
        for uuid in ("one", "two")
        for outcome in [
            ("broken:SKIP=0", "COMPILE_ERROR"),
            ("pool:SKIP=0", "PASSED"),
            ("pool:SKIP=1", "INCORRECT_NUMERICAL"),
        ]
    ]
    assert traces[1].definition == "page-pool d8"
    passed, wrong = traces[1].evaluation, traces[2].evaluation
    assert 0 < passed.correctness.max_relative_error < 2**-7 < wrong.correctness.max_relative_error
    times = passed.performance
    assert times.speedup_factor == pytest.approx(times.reference_latency_ms / times.latency_ms)


def test_a_real_index_outside_its_domain_is_refused(command: Command) -> None:
    save_blobs(last_index=9)
    run_import(command)
    output = command(2, "check", SPEC, "--shapes", "default", "--device", "cpu")
    assert "the real inputs 'one': element 4 of 'kv_indices' is 9" in output
