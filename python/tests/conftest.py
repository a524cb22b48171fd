"""Each test that takes `device` runs on the CPU device, and on a GPU if there is one."""

import functools
import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
if importlib.util.find_spec("ako") is None:
    sys.path.insert(0, str(ROOT / "build" / "python"))  # from `make python`
os.environ.setdefault("AKO_SHIM_HOME", str(ROOT / "build" / "shim"))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AKO_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture(scope="session")
def load(device: str) -> Callable:
    """Ops that run their reference: the binding is the same, and nothing has to be tuned."""
    import ako

    return functools.cache(ako.Cache(device=device, on_miss="reference").load)


@pytest.fixture
def cuda(device: str) -> None:
    if device != "cuda":
        pytest.skip("needs a GPU")


@pytest.fixture
def command(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., str]:
    """Runs `ako` in a fresh folder and asserts its status. Gives stdout, and stderr on failure."""
    from ako._op import PROGRAM

    program = os.environ.get("AKO_PROGRAM", PROGRAM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AKO_PYTHON", sys.executable)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def run(status: int, *words: str | Path) -> str:
        done = subprocess.run([program, *words], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + (done.stderr if status else "")

    return run
