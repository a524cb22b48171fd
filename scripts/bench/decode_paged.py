"""ako and FlashInfer on the same shuffled, paged cache."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from contenders import ako_op
from decode_cases import MLA, Case
from decode_unpaged import SCALE, Inputs, normal
from timer import Launch

os.environ.setdefault("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")  # a slow build, for host time only
flashinfer: Any = import_module("flashinfer") if find_spec("flashinfer") else None
Forms = dict[str, list[Launch]]  # a contender's launches, by the ending of their name


@dataclass
class Paged:
    """The inputs of many launches. Each has its own copy of the page table too, so that none finds
    it in L2."""

    case: Case
    tensors: list[tuple[torch.Tensor, ...]]  # the query and the cache, in the op's order
    table: tuple[torch.Tensor, ...]  # on the host: offsets, pages and the lengths of the last
    tables: list[tuple[torch.Tensor, ...]]

    def sequence(self, index: int) -> Inputs:
        """One sequence of the first launch, unpaged."""
        offsets, pages, _ = self.table
        *queries, first, second = self.tensors[0]
        ours = pages[offsets[index] : offsets[index + 1]].to(first.device)
        first, second = (x[ours].flatten(0, 1)[: self.case.lengths[index]] for x in (first, second))
        query = torch.cat(queries, -1)[index, None]
        if self.case.op == MLA:
            return Inputs(query, torch.cat((first, second), -1)[None, None], first[None, None])
        return Inputs(query, first.transpose(0, 1)[None], second.transpose(0, 1)[None])


def copies(tensor: torch.Tensor, count: int) -> Sequence[torch.Tensor]:
    """Each in cache lines of its own."""
    padded = torch.nn.functional.pad(tensor, (0, -len(tensor) % 64))
    return list(padded.cuda().repeat(count, 1)[:, : len(tensor)])


def draw(case: Case, count: int) -> Paged:
    query, cache = (case.batch, case.heads), (case.pages, case.page_size)
    shapes = [(*query, case.head_dim), *[(*cache, case.kv_heads, case.head_dim)] * 2]
    if case.op == MLA:
        shapes = [(*x, width) for x in (query, cache) for width in (case.head_dim, case.kpe_dim)]
    offsets = torch.tensor([0, *case.page_counts]).cumsum(0)
    last = (torch.tensor(case.lengths) - 1) % case.page_size + 1
    table = tuple(x.int() for x in (offsets, torch.randperm(case.pages), last))
    tensors = zip(*(normal(count, *shape) for shape in shapes), strict=True)
    tables = zip(*(copies(x, count) for x in table), strict=True)
    return Paged(case, list(tensors), table, list(tables))


def ako_launches(x: Paged, chained: bool) -> Forms:
    op = ako_op(x.case.op, chained, "fail")
    calls = zip(x.tensors, x.tables, strict=True)
    return {"": [partial(op, *tensors, *table, SCALE) for tensors, table in calls]}


@cache
def workspace() -> torch.Tensor:
    return torch.zeros(128 << 20, dtype=torch.uint8, device="cuda")


@cache
def wrapper(form: str, launch: int) -> Any:
    """It holds the plan, so each launch has its own. Without `use_cuda_graph` the plan fits these
    very lengths, and the grid is not padded."""
    if form in ("fa2", "fa3"):
        return flashinfer.mla.BatchMLAPagedAttentionWrapper(workspace(), backend=form)
    return flashinfer.BatchDecodeWithPagedKVCacheWrapper(workspace(), use_tensor_cores=form == "tc")


def flashinfer_forms(case: Case) -> tuple[str, ...]:
    """MLA's two backends, or GQA on CUDA cores and on tensor cores."""
    return () if not flashinfer else ("fa2", "fa3") if case.op == MLA else ("cores", "tc")


def plan(x: Paged, form: str) -> list[Any]:
    case, (offsets, _, last) = x.case, x.table
    wrappers = [wrapper(form, launch) for launch in range(len(x.tables))]
    rows, lengths = torch.arange(case.batch + 1).int(), torch.tensor(case.lengths).int()
    common = {"sm_scale": SCALE, "q_data_type": torch.bfloat16, "kv_data_type": torch.bfloat16}
    for each, (_, pages, _) in zip(wrappers, x.tables, strict=True):
        if case.op == MLA:
            sizes = case.heads, case.head_dim, case.kpe_dim, case.page_size
            each.plan(rows, offsets, pages, lengths, *sizes, causal=False, **common)
        else:
            sizes = case.heads, case.kv_heads, case.head_dim, case.page_size
            each.plan(offsets, pages, last, *sizes, **common)
    return wrappers


def flashinfer_launches(x: Paged, form: str) -> Forms:
    """Planned here, untimed. Its MLA kernels do not chain."""
    calls = list(zip(plan(x, form), x.tensors, strict=True))
    if x.case.op == MLA:
        return {"": [partial(each.run, *tensors, return_lse=True) for each, tensors in calls]}
    return {
        "+chain" * chained: [
            partial(each.run, query, (keys, values), return_lse=True, enable_pdl=chained)
            for each, (query, keys, values) in calls
        ]
        for chained in (False, True)
    }
