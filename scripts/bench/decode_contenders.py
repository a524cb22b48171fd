"""ako on a shuffled, paged cache, and its peers on the same tokens laid out as they like best."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from contenders import ako_op
from decode_cases import MLA, Case
from program import Json, describe
from timer import Graph, Launch, median_us, set_count
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

SCALE = 0.09


@dataclass
class Inputs:
    """Unpaged: the query is [batch, heads, width], the others [batch, kv heads, length, width]."""

    query: torch.Tensor
    keys: torch.Tensor
    values: torch.Tensor


def draw(case: Case, count: int) -> list[Inputs]:
    def normal(*shape: int) -> Sequence[torch.Tensor]:
        width = case.head_dim + case.kpe_dim
        return list(torch.randn(count, *shape, width, dtype=torch.bfloat16, device="cuda"))

    cache = case.batch, case.kv_heads, case.length
    keys = normal(*cache)
    values = [k[..., : case.head_dim] for k in keys] if case.op == MLA else normal(*cache)
    return list(map(Inputs, normal(case.batch, case.heads), keys, values))


def folded(x: Inputs) -> torch.Tensor:
    """The heads of a group as the rows of one product."""
    return x.query.unflatten(1, (x.keys.shape[1], -1))


def products(x: Inputs) -> torch.Tensor:
    keys, values = x.keys.flatten(0, 1), x.values.flatten(0, 1)
    query = folded(x).flatten(0, 1)
    unused = query.new_empty(len(keys), query.shape[1], keys.shape[1])
    return torch.bmm(unused.baddbmm_(query, keys.mT, beta=0, alpha=SCALE).softmax(-1), values)


def attention(backend: SDPBackend, fold: bool, x: Inputs) -> torch.Tensor:
    query = folded(x) if fold else x.query.unsqueeze(2)
    with sdpa_kernel(backend):
        return scaled_dot_product_attention(
            query, x.keys, x.values, scale=SCALE, enable_gqa=not fold
        )


def peers(case: Case) -> dict[str, Callable[[Inputs], torch.Tensor]]:
    if case.op == MLA:  # FlashAttention-2 takes heads of up to 256
        return {
            "efficient": partial(attention, SDPBackend.EFFICIENT_ATTENTION, True),
            "cublas": products,
        }
    return {
        "cudnn": partial(attention, SDPBackend.CUDNN_ATTENTION, False),
        "flash": partial(attention, SDPBackend.FLASH_ATTENTION, False),
    }


def copies(tensor: torch.Tensor, count: int) -> Sequence[torch.Tensor]:
    """Each in cache lines of its own."""
    padded = torch.nn.functional.pad(tensor.int(), (0, -len(tensor) % 64))
    return list(padded.cuda().repeat(count, 1)[:, : len(tensor)])


def paged(case: Case, unpaged: list[torch.Tensor], order: torch.Tensor) -> Sequence[torch.Tensor]:
    tokens = torch.stack(unpaged).transpose(2, 3)
    tokens = torch.nn.functional.pad(tokens, (0, 0, 0, 0, 0, -case.length % case.page_size))
    pages = tokens.reshape(len(unpaged), case.pages, case.page_size, *tokens.shape[3:])
    return list(pages.index_select(1, order.argsort().cuda()))


def ako_tensors(
    case: Case, sets: list[Inputs], order: torch.Tensor
) -> list[Sequence[torch.Tensor]]:
    if case.op != MLA:
        caches = [
            paged(case, unpaged, order)
            for unpaged in ([x.keys for x in sets], [x.values for x in sets])
        ]
        return [[x.query for x in sets], *caches]
    parts = slice(case.head_dim), slice(case.head_dim, None)
    queries = [torch.stack([x.query[..., part] for x in sets]).unbind() for part in parts]
    caches = [paged(case, [x.keys[..., part] for x in sets], order) for part in parts]
    return [*queries, *([pages.squeeze(2) for pages in cache] for cache in caches)]


def offsets(case: Case, ragged: bool) -> torch.Tensor:
    """Ragged lengths are exponentially distributed, with the same number of pages in all."""
    if not ragged:
        return torch.arange(case.batch + 1) * (case.pages // case.batch)
    cuts = torch.randint(case.pages, (case.batch - 1,)).sort().values
    return torch.nn.functional.pad(torch.cat([cuts, torch.tensor([case.pages])]), (1, 0))


def ako_launches(
    case: Case, sets: list[Inputs], names: dict[str, str], zeroed: bool
) -> dict[str, list[Launch]]:
    count, order = len(sets), torch.randperm(case.pages)
    tensors, indices = ako_tensors(case, sets, order), copies(order, count)
    last = copies(torch.full([case.batch], (case.length - 1) % case.page_size + 1), count)
    scratch = (
        {"zeroed_scratch": order.new_zeros(1 << 13, dtype=torch.uint8).cuda()} if zeroed else {}
    )
    launches: dict[str, list[Launch]] = {}
    for ragged in [False, True][: case.batch]:
        calls = list(
            zip(*tensors, copies(offsets(case, ragged), count), indices, last, strict=True)
        )
        for timing, name in names.items():
            op = ako_op(case.op, timing == "chained", "fail")
            launches[name + " ragged" * ragged] = [
                partial(op, *call, SCALE, **scratch) for call in calls
            ]
    return launches


def check_values(launch: Launch, x: Inputs) -> None:
    """Only guards against timing the wrong computation; `ako check` is far stricter."""
    wanted = products(Inputs(x.query.float(), x.keys.float(), x.values.float())).flatten()
    error = float((launch()[0].flatten() - wanted).norm() / wanted.norm())
    if not error < 0.03:
        raise ValueError(f"wrong values: relative error {error:.3g}")


def alone(function: Callable[..., torch.Tensor], *args: object) -> Launch:
    return lambda: (function(*args),)


def measure(case: Case, names: dict[str, str], options: Namespace) -> Json:
    torch.manual_seed(case.length)
    count = min(set_count(case.bytes_moved), options.launches)
    sets = draw(case, count)
    halves = torch.randn(count, case.bytes_moved // 512 * 128, dtype=torch.bfloat16, device="cuda")
    launches = ako_launches(case, sets, names, options.zeroed_scratch)
    launches["copy"] = [alone(torch.neg, half) for half in halves]
    launches |= {name: [alone(peer, x) for x in sets] for name, peer in peers(case).items()}
    graphs, failures = {}, {}
    for name, each in launches.items():
        try:
            if name != "copy" and not name.endswith("ragged"):
                check_values(each[0], sets[0])
            graphs[name] = Graph(each)
        except Exception as error:
            failures[name] = describe(error)
    times = zip(graphs, median_us(list(graphs.values()), options.replays), strict=True)
    return {
        "device": torch.cuda.get_device_name(),
        "launches": count,
        "time_us": {name: round(time_us, 3) for name, time_us in times},
        "failures": failures,
    }
