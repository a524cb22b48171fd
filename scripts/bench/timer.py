"""The one timer: a CUDA graph of launches over distinct buffers, from a cold L2."""

import statistics
from collections.abc import Callable, Sequence

import torch

Launch = Callable[[], Sequence[torch.Tensor]]


def set_count(bytes_per_set: int) -> int:
    return max(2, min(200, int(1.2e9 / bytes_per_set)))


class Graph:
    def __init__(self, launches: Sequence[Launch]) -> None:
        self.launches = launches  # they own the buffers that the graph points to
        self.graph = torch.cuda.CUDAGraph()
        launches[0]()
        torch.cuda.synchronize()
        self.graph.capture_begin()
        try:
            # Kept alive, or a peer that allocates would write one cached buffer again and again.
            self.outputs = [launch() for launch in launches]
        finally:
            self.graph.capture_end()

    def replay_us(self, flush: torch.Tensor) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Holds the card back until the whole replay is queued, so that host time stays out.
        torch.cuda._sleep(400_000)
        flush.zero_()
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / len(self.launches)


def median_us(graphs: Sequence[Graph], replays: int) -> list[float]:
    """Microseconds per launch of each graph. They take turns, and the first round is dropped."""
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    flush = torch.empty(2 * cache_bytes, dtype=torch.uint8, device="cuda")
    rounds = [[graph.replay_us(flush) for graph in graphs] for _ in range(replays + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
