import copy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ako
import pytest

torch = pytest.importorskip("torch")
PAIRS = Path(__file__).with_name("pairs.yaml")
close = torch.testing.assert_close


def norm(x: Any, w: Any) -> Any:
    return torch.nn.functional.rms_norm(x.float(), w.shape, w.float(), 1e-6).to(x.dtype)


def layouts(device: str) -> dict[str, Any]:
    base = torch.randn(6, 8, 40, device=device)
    return {
        "leading dimensions": base[..., :16].contiguous(),
        "one row": base[0, 0, :16],
        "padded rows": base[..., :16],
        "uneven rows": base[:, :5, :16],
        "one element in": base.flatten()[1:97].view(6, 16),
        "transposed": base.view(48, 40).T[:, :16],
        "permuted": base[..., :16].transpose(0, 1),
        "every other": base[..., :32:2],
        "broadcast": base[0, :1, :16].expand(5, 16),
        "overlapping": base.flatten()[:40].unfold(0, 16, 4),
        "lazily negated": torch._neg_view(base[0, :, :16]),
        "empty": base[:, :0, :16],
    }


def test_any_layout_gives_the_right_values(device: str, load: Callable) -> None:
    w = torch.randn(32, device=device)[::2]
    for name, x in layouts(device).items():
        y = load("rmsnorm")(x, w, eps=1e-6)
        close(y, norm(x, w), msg=name)
        assert y.is_contiguous()


def test_out_may_be_an_input_or_overlap_one(device: str, load: Callable) -> None:
    base, residual, w = (torch.randn(shape, device=device) for shape in ((5, 16), (4, 16), 16))
    expected = norm(base[1:], w)
    load("rmsnorm")(base[1:], w, out=base[:4])
    close(base[:4], expected)
    x, total = base[:4], base[:4] + residual
    load("add_rmsnorm")(x, residual, w, out=(x, residual))
    close((x, residual), (norm(total, w), total))
    with pytest.raises(ako.InputError, match="total overlaps y"):
        load("add_rmsnorm")(x, residual, w, out=(x, x))
    with pytest.raises(ako.InputError, match="different leading dimensions"):
        load("add_rmsnorm")(x.view(1, 4, 16), residual.view(2, 2, 16), w)


def rotated(x: Any, cos: Any, sin: Any) -> Any:
    (a, b), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def rope_inputs(device: str) -> tuple[Any, ...]:
    angles = torch.randn(9, 4, device=device)
    positions = torch.tensor([3, 0, 8], device=device)
    return torch.randn(3, 4, 8, device=device), positions, angles.cos(), angles.sin()


def test_updates_reach_slices_and_awkward_views(device: str, load: Callable) -> None:
    qkv, positions, cos, sin = rope_inputs(device)
    for fused in (qkv.clone(), qkv.permute(2, 1, 0).contiguous().permute(2, 1, 0)):
        q, k = fused[:, :2], fused[:, 2:3]
        assert load("rope")(q, k, positions, cos, sin, style="neox")[0] is q
        close(fused[:, :3], rotated(qkv[:, :3], cos[positions], sin[positions]))
        close(fused[:, 3], qkv[:, 3])
    with pytest.raises(ako.InputError, match="overlaps"):
        load("rope")(qkv, qkv, positions, cos, sin, style="neox")


def test_gradients_are_never_silently_lost(device: str, load: Callable) -> None:
    x, w = torch.randn(2, 16, device=device), torch.randn(16, device=device, requires_grad=True)
    rmsnorm = load("rmsnorm")
    for function in (rmsnorm, torch.compile(lambda x, w: rmsnorm(x, w), backend="eager")):
        with pytest.raises(ako.InputError, match="no gradients"):
            function(x, w)
    with pytest.raises(ako.InputError, match="no gradients"):
        torch.func.jvp(lambda x: rmsnorm(x, w.detach()), (x,), (x,))
    saved = (x * w).sum()
    with torch.no_grad():
        rmsnorm(x.clone(), w, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.backward()


def test_tensors_without_memory_are_refused(device: str, load: Callable) -> None:
    x = torch.ones(2, 2, device=device)
    with pytest.raises(ako.InputError, match="on meta"):
        load("softmax")(x.to("meta"))
    with pytest.raises(RuntimeError):
        load("softmax")(x.to_sparse())
    with pytest.raises(RuntimeError):
        torch.vmap(load("softmax"))(x)
    with pytest.raises(ako.InputError, match=r"no kernels for torch\.int4"):
        load("softmax")(torch.empty(2, 2, dtype=torch.int4, device=device))


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it lacks DLPack's exchange functions")
def test_the_usual_call_runs_no_python(device: str, load: Callable) -> None:
    x, rmsnorm, product = torch.randn(2, 256, device=device), load("rmsnorm"), load("gemm_w8a16")
    w, half, events = torch.nn.Parameter(x[0].clone()), x.half(), []
    packed = product.pack(torch.ones(256, 256, dtype=torch.int8, device=device))
    with torch.no_grad():
        sys.setprofile(lambda frame, event, _: events.append(event))
        rmsnorm(rmsnorm(x, w), w, eps=1e-5, out=x), product(half, packed, half[0])
        sys.setprofile(None)
    assert "call" not in events
    assert copy.deepcopy(rmsnorm) is rmsnorm


def test_outputs_are_as_pytorch_would_make_them(device: str, load: Callable) -> None:
    class Marked(torch.Tensor):
        pass

    softmax = load("softmax")
    for shape in ((2, 3, 8), (2, 3, 8), (3, 2, 8), (2, 0, 8), (8,)):
        for dtype in (torch.float32, torch.bfloat16):
            x = torch.randn(shape, dtype=dtype, device=device)
            close(softmax(x), x.softmax(-1), check_stride=True)
    marked = softmax(x.as_subclass(Marked))
    assert type(marked) is Marked and torch.equal(marked, softmax(x))
    assert softmax(x).resize_(64).numel() == 64
    with torch.inference_mode():
        assert softmax(y := softmax(x), out=y).is_inference()


def test_compiles_whole_and_once_for_all_sizes(device: str, load: Callable) -> None:
    pairs, rmsnorm, rope = load(PAIRS), load("rmsnorm"), load("rope")
    qkv, positions, cos, sin = rope_inputs(device)

    def layer(x: Any, w: Any, qkv: Any) -> Any:
        rope(qkv[:, :2], qkv[:, 2:], positions, cos, sin, style="neox")
        y, first = pairs(x + 1, times=2, mode="subtract")
        return rmsnorm(y, w, eps=1e-5, out=torch.empty_like(y)) * 2, first

    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend=backend)
    w = torch.randn(16, device=device)
    for rows, stance in ((5, "default"), (11, "fail_on_recompile")):
        x, ours, theirs = torch.randn(7, rows, 32, device=device), qkv.clone(), qkv.clone()
        with torch.compiler.set_stance(stance):
            found = compiled(x, w, ours)
        close((found, ours), (layer(x, w, theirs), theirs))


def test_a_tracer_sees_the_op(device: str, load: Callable) -> None:
    from torch.fx.experimental.proxy_tensor import make_fx

    softmax = load("softmax")
    zeros, x = torch.zeros(2, 8, device=device), torch.randn(2, 8, device=device)

    class Layer(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return softmax(x)

    for traced in (
        make_fx(Layer())(zeros),
        torch.jit.trace(Layer(), zeros),
        torch.export.export(Layer(), (zeros,)).module(),
        torch.compile(softmax, fullgraph=True, backend="eager"),
    ):
        close(traced(x), x.softmax(-1))


@pytest.mark.usefixtures("cuda")
def test_follows_streams_and_runs_in_two_graphs_at_once(load: Callable) -> None:
    softmax, streams = load("softmax"), [torch.cuda.Stream() for _ in range(2)]
    inputs = [torch.zeros(512, 2048, device="cuda") for _ in streams]
    graphs, outputs = [torch.cuda.CUDAGraph() for _ in streams], []
    softmax(inputs[0])
    for graph, x in zip(graphs, inputs, strict=True):
        with torch.cuda.graph(graph):
            outputs.append(softmax(x))
    for stream, graph, x in zip(streams, graphs, inputs, strict=True):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            x.normal_()
            graph.replay()
            outputs.append(softmax(x))
    torch.cuda.synchronize()
    close(outputs, [x.softmax(-1) for x in inputs] * 2)


@pytest.mark.usefixtures("cuda")
def test_a_miss_is_tuned_but_not_under_capture(tmp_path: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    silu_mul = ako.Cache(tmp_path / "cache.json").load("silu_mul")
    x = torch.randn(4, 256, device="cuda", dtype=torch.bfloat16)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.neg()
        with pytest.raises(ako.NotTunedError, match="before the capture"):
            silu_mul(x, x)
    with ThreadPoolExecutor() as pool:  # whose thread has no context yet
        close(pool.submit(silu_mul, x, x).result(), torch.nn.functional.silu(x) * x)
