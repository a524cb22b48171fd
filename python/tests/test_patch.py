import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import ako
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
close = torch.testing.assert_close


def small_model(kind: str, device: str, **changes: Any) -> Any:
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    config = transformers.AutoConfig.for_model(kind, **sizes, **heads, **changes)
    model = transformers.AutoModelForCausalLM.from_config(config).to(device).eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.3)
    return model


def logits(model: Any, tokens: Any) -> Any:
    """Of a prefill and then of one decoding step."""
    prefill = model(tokens[:, :-1], use_cache=True)
    return prefill.logits, model(tokens[:, -1:], past_key_values=prefill.past_key_values).logits


@pytest.mark.parametrize("kind", ["llama", "mistral", "qwen3"])
def test_logits_agree(kind: str, device: str, load: Callable) -> None:
    model, tokens = small_model(kind, device), torch.randint(50, (2, 6), device=device)
    untouched, used = copy.deepcopy(model), set()

    def noting_load(name: str) -> Any:
        def op(*args: Any, **kwargs: Any) -> Any:
            used.add(name)
            return load(name)(*args, **kwargs)

        op.spec = load(name).spec
        return op

    patch = ako.patch(model, cache=SimpleNamespace(load=noting_load))
    assert "2 x" in str(patch)
    assert not patch.skipped
    with torch.no_grad():
        expected = logits(untouched, tokens)
        assert not used
        close(logits(model, tokens), expected, atol=1e-4, rtol=1e-4)
    assert used == {"rmsnorm", "silu_mul", "rope"}
    patch.undo()
    assert type(model.model.norm) is type(untouched.model.norm)


def test_a_patched_model_trains_and_compiles(device: str, load: Callable) -> None:
    model, tokens = small_model("llama", device), torch.randint(50, (1, 5), device=device)
    untouched, graphs = copy.deepcopy(model), []
    ako.patch(model, cache=SimpleNamespace(load=load))
    for each in (model, untouched):
        each(tokens, labels=tokens).loss.backward()
    close([p.grad for p in model.parameters()], [p.grad for p in untouched.parameters()])

    def backend(graph: Any, _inputs: Any) -> Any:
        graphs.append(graph.code)
        return graph

    with torch.no_grad():
        found = torch.compile(model, backend=backend, fullgraph=True)(tokens).logits
        close(found, untouched(tokens).logits, atol=1e-4, rtol=1e-4)
    assert all(f"ako.{name}" in graphs[0] for name in ("rmsnorm", "silu_mul", "rope"))


def test_other_maths_is_left_alone(device: str, load: Callable) -> None:
    patch = ako.patch(small_model("gemma", device), cache=SimpleNamespace(load=load))
    assert set(patch.swapped.values()) == {"rope"}
    assert "GemmaRMSNorm left as it is: its maths is not Llama's" in str(patch)
    assert "activation is not SiLU" in str(patch)
    with pytest.raises(ako.InputError, match="no module that ako can swap"):
        ako.patch(torch.nn.Linear(2, 2))
