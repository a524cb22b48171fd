"""One process's decoder stack. All compile at once; then each has the card to itself."""

from collections.abc import Callable
from functools import partial

import ako
import duel
import llama
import torch
from llama import Layer
from models import Work
from program import Json
from timer import Graph, median_us
from torch import Tensor
from worker import start, use_side_stream

__all__ = ["measure", "prepare", "start"]
Step = Callable[[Tensor, Layer], Tensor]
compiled_layer = torch.compile(llama.torch_layer, dynamic=False, fullgraph=True)


def torch_step(function: Callable[..., Tensor], work: Work, dtype: torch.dtype) -> Step:
    """The angles are gathered once for all layers, as Hugging Face's models do."""
    positions = torch.arange(work.context - work.tokens, work.context)
    cos, sin = (table[positions].to(dtype) for table in llama.angle_tables(work.head_dim))
    return lambda x, layer: function(x, layer, positions, cos, sin)


def through(step: Step, layers: list[Layer], x: Tensor) -> tuple[Tensor]:
    for layer in layers:
        x = step(x, layer)
    return (x,)


def draw_input(work: Work) -> Tensor:
    return torch.randn(work.batch, work.tokens, work.hidden, dtype=torch.bfloat16)


def prepare(work: Work, with_compile: bool) -> None:
    """Compiles one layer, which serves them all."""
    use_side_stream()
    with torch.device("cuda"):
        step = torch_step(
            compiled_layer if with_compile else llama.torch_layer, work, torch.bfloat16
        )
        inputs = draw_input(work), llama.draw_layer(work)
    step(*inputs)
    torch.cuda.synchronize()


def distance(got: Tensor, wanted: Tensor) -> float:
    return float((got.reshape(wanted.shape) - wanted).norm() / wanted.norm())


def measure(work: Work, depth: int, with_compile: bool, replays: int) -> Json:
    """Each contender's time for a layer, and the error of what its graph left, against fp32."""
    use_side_stream()
    with torch.device("cuda"):
        x, layers = draw_input(work), [llama.draw_layer(work) for _ in range(depth)]
        stack = llama.AkoStack(work, ako.Cache(on_miss="fail", chained=True))
        paged = [stack.paged(layer) for layer in layers]
        runs = {"ako": partial(through, stack.layer, paged, x.flatten(0, 1))}
        peers = {
            "eager": llama.torch_layer,
            **({"compile": compiled_layer} if with_compile else {}),
        }
        for name, function in peers.items():
            runs[name] = partial(through, torch_step(function, work, x.dtype), layers, x)
        exact = torch_step(llama.torch_layer, work, torch.float32)
    (wanted,) = through(
        lambda x, layer: exact(x, Layer(*(t.float() for t in layer))), layers, x.float()
    )
    graphs = {name: Graph([run]) for name, run in runs.items()}
    times = median_us(list(graphs.values()), replays)
    return {
        "device": torch.cuda.get_device_name(),
        "copy_us": work.layer_bytes / duel.copy_bytes_per_us(),
        "time_us": {name: time / depth for name, time in zip(graphs, times, strict=True)},
        "error": {name: distance(graph.outputs[0][0], wanted) for name, graph in graphs.items()},
    }
