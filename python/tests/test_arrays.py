"""The binding through DLPack: NumPy on the CPU device, CuPy on a GPU."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ako
import numpy as np
import pytest

PAIRS = Path(__file__).with_name("pairs.yaml")


@pytest.fixture
def xp(device: str) -> Any:
    return np if device == "cpu" else pytest.importorskip("cupy")


def counting(xp: Any, *shape: int) -> Any:
    return xp.asarray(np.arange(np.prod(shape), dtype="float32").reshape(shape))


def test_axes_and_outputs_follow_from_the_inputs(xp: Any, load: Callable) -> None:
    x = counting(xp, 2, 3, 10)
    y, first = load(PAIRS)(x, 2, mode="add")
    assert y.tolist() == (2 * (x[..., :5] + x[..., 5:])).tolist()
    assert first.tolist() == x[..., 0].tolist()
    y, first = load(PAIRS)(x=x[0, 0].astype("float16"), times=1, mode="subtract")
    assert (y.tolist(), y.dtype, first.shape, first.dtype) == ([-5] * 5, "float16", (), "float32")


def test_any_view_is_read_and_written_rightly(xp: Any, load: Callable) -> None:
    base = counting(xp, 12, 12)
    for x in (base[1:5, 3:9], base.T[:4, :6], base[::-3, ::2]):
        out = xp.zeros((3, 4), "float32").T
        assert load(PAIRS)(x, 1, mode="add", out=(out, None))[0] is out
        assert out.tolist() == (x[:, :3] + x[:, 3:]).tolist()


def test_bad_calls_say_what_is_wrong(xp: Any, load: Callable) -> None:
    pairs, x = load(PAIRS), counting(xp, 2, 4)
    cases = [
        (TypeError, "missing the argument 'times'", (x,), {}),
        (TypeError, "unexpected keyword argument 'tims'", (x,), {"tims": 1}),
        (TypeError, "two values for 'x'", (x, 1), {"x": x}),
        (TypeError, "at most 2", (x, 1, 2), {}),
        (TypeError, "not list", ([1.0], 1), {}),
        (TypeError, "2 arrays as out", (x, 1), {"out": x}),
        (ako.InputError, "another shape", (x, 1), {"out": (x, None)}),
        (ako.InputError, "no kernels for float64", (x.astype("float64"), 1), {}),
        (ako.InputError, "the op takes fp32 fp16", (x.astype("int32"), 1), {}),
        (ako.InputError, r"2 \* half", (x[:, :3], 1), {}),
        (ako.InputError, "integers from 1 to 4", (x, 1.5), {}),
        (ako.InputError, "mode is 'divide'", (x, 1), {"mode": "divide"}),
    ]
    for error, words, args, keywords in cases:
        with pytest.raises(error, match=words):
            pairs(*args, **{"mode": "add"} | keywords)


def test_calls_keep_no_reference(xp: Any, load: Callable) -> None:
    x = counting(xp, 4, 2).T
    before = sys.getrefcount(x)
    for _ in range(20):
        results = load(PAIRS)(x, 1, mode="add")
        with pytest.raises(ako.InputError):
            load(PAIRS)(x, 9, mode="add")
    assert sys.getrefcount(x) == before
    assert [sys.getrefcount(results[i]) for i in (0, 1)] == [2, 2]


def test_the_cpu_is_never_used_unasked() -> None:
    with pytest.raises(ako.InputError, match='device="cpu"'):
        ako.Cache().load(PAIRS)(counting(np, 2, 4), 1, mode="add")


def test_warming_up_and_a_bundle(tmp_path: Path) -> None:
    cache, bundle, x = tmp_path / "cache.json", tmp_path / "bundle", counting(np, 3, 8)
    pairs = ako.load(PAIRS)
    ako.configure(cache, device="cpu", on_miss="fail")
    with pytest.raises(ako.NotTunedError, match="rows=3,half=4,mode=add"):
        pairs(x, 1, mode="add")
    pairs.warm(np.float32, "rows=3..4,half=4,mode=add")
    choice = pairs.choose(x, 1, mode="add")
    program = Path(ako.__file__).parent / "_dist" / "bin" / "ako"
    subprocess.run([program, "export", choice.id, "--cache", cache, "--bundle", bundle], check=True)
    ako.configure(bundle=bundle, device="cpu")
    assert ako.pairs.choose(x, 1, mode="add") == choice
    assert ako.pairs(x, 1, mode="add")[0].tolist() == (x[:, :4] + x[:, 4:]).tolist()
    ako.configure()
    assert "rmsnorm" in dir(ako)
    assert not hasattr(ako, "rmsnrom")


def test_a_large_copy_is_warned_of(xp: Any, load: Callable) -> None:
    x = xp.zeros((1 << 12, 1 << 12), "float16").T
    with pytest.warns(RuntimeWarning, match="each call copies all of it"):
        load("rmsnorm").choose(x, xp.ones(1 << 12, "float16"))
