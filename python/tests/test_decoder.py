"""The benchmark's decoder layer, from the references of ako's ops, against PyTorch's."""

import importlib
from pathlib import Path

import ako
import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(("batch", "tokens"), [(2, 1), (1, 16)])
def test_a_layer_matches_pytorch(monkeypatch: pytest.MonkeyPatch, batch: int, tokens: int) -> None:
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts/bench")
    models, llama = importlib.import_module("models"), importlib.import_module("llama")
    monkeypatch.setitem(models.MLP_BY_HIDDEN, 512, 64)
    monkeypatch.setattr(models, "DECODE_CONTEXT", 32)
    work = models.Work(512, batch, tokens)
    layer, x = llama.draw_layer(work), torch.randn(batch, tokens, 512, dtype=torch.bfloat16)
    stack = llama.AkoStack(work, ako.Cache(device="cpu", on_miss="reference"))
    paged = stack.paged(layer)
    got = stack.layer(x.flatten(0, 1), paged)

    exact = llama.Layer(*(tensor.float() for tensor in layer))
    positions = stack.positions[:tokens]
    cos, sin = (table[positions] for table in stack.tables)
    wanted = llama.torch_layer(x.float(), exact, positions, cos, sin).flatten(0, 1)
    caches = stack.paged(exact)
    for ours, theirs in (
        (got, wanted),
        (paged.k_cache, caches.k_cache),
        (paged.v_cache, caches.v_cache),
    ):
        assert (ours - theirs).norm() < 0.005 * theirs.norm()
