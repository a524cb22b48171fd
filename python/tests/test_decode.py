"""Paged decode attention against PyTorch, as a server would call it."""

import math
from typing import Any

import ako
import pytest

torch = pytest.importorskip("torch")
BATCH, POOL, SCALE = 4, 48, 0.11


def page_table(lengths: list[int], page_size: int) -> tuple[list[Any], list[Any]]:
    """kv_indptr, kv_indices and kv_last_page_len, and each sequence's slots in the pool."""
    counts = torch.tensor([0] + [-(-length // page_size) for length in lengths])
    indptr, indices = counts.cumsum(0), torch.randperm(POOL)
    slots = (indices[:, None] * page_size + torch.arange(page_size)).flatten()
    used = [slots[int(indptr[b]) * page_size :][:length] for b, length in enumerate(lengths)]
    indices[indptr[-1] :] = -(2**30)
    last = torch.tensor([(length - 1) % page_size + 1 if length else 0 for length in lengths])
    return [indptr, indices, last], used


def attention(q: Any, keys: Any, values: Any) -> tuple[Any, Any]:
    """One sequence: keys and values are [tokens, kv heads, width]."""
    keys, values = (x.double().repeat_interleave(len(q) // x.shape[1], 1) for x in (keys, values))
    scores = torch.einsum("hd,thd->ht", q.double(), keys) * SCALE
    return torch.einsum("ht,thd->hd", scores.softmax(-1), values), scores.logsumexp(-1) / math.log(
        2
    )


@pytest.mark.parametrize(("name", "page_size"), [("gqa_paged_decode", 16), ("mla_paged_decode", 1)])
def test_one_capture_serves_other_lengths_and_padded_rows(
    device: str, load: Any, name: str, page_size: int
) -> None:
    is_latent = name.startswith("mla")
    width, key_width = (512, 576) if is_latent else (64, 64)
    q = torch.randn(BATCH, 8, key_width, device=device).bfloat16()
    pool = q.new_zeros(POOL, page_size, *((1, 576) if is_latent else (4, 64)))
    keys, values = (pool, pool[..., :width]) if is_latent else pool.chunk(2, dim=2)
    tensors = [q, keys, values]
    if is_latent:
        tensors = [*q.split([512, 64], -1), *pool.squeeze(2).split([512, 64], -1)]
    table = [
        torch.zeros(size, dtype=torch.int32, device=device) for size in (BATCH + 1, POOL, BATCH)
    ]
    op = ako.load(name) if device == "cuda" else load(name)
    output, lse = op(*tensors, *table, SCALE)

    def run() -> None:
        op(*tensors, *table, SCALE, out=(output, lse))

    if device == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            run()
    for lengths in ([1, 3, 0, 17], [0, POOL * page_size, 0, 0], [0] * 4, [11 * page_size - 1] * 4):
        columns, used = page_table(lengths, page_size)
        torch._foreach_copy_(table, [column.to(device, torch.int32) for column in columns])
        rows = pool.fill_(math.nan).flatten(0, 1)
        rows[torch.cat(used)] = torch.randn_like(rows[torch.cat(used)])
        graph.replay() if device == "cuda" else run()
        for b, slots in enumerate(used):
            expected = attention(q[b], keys.flatten(0, 1)[slots], values.flatten(0, 1)[slots])
            torch.testing.assert_close(output[b].double(), expected[0], atol=0.02, rtol=0.01)
            torch.testing.assert_close(lse[b].double(), expected[1], atol=1e-4, rtol=1e-5)
