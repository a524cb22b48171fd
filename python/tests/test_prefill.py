"""Prefill attention against PyTorch, with whichever kernel wins on a GPU."""

import itertools
from collections.abc import Callable

import ako
import pytest


def test_each_sequence_attends_to_itself_alone(device: str, load: Callable) -> None:
    torch = pytest.importorskip("torch")
    op = (ako.load if device == "cuda" else load)("attention_prefill")
    starts = [0, 1, 1, 4, 150, 170]
    qkv = torch.randn(starts[-1], 8, 64, dtype=torch.float16, device=device)
    qkv[starts[-2] :] = torch.nan  # as padding may be
    q, k, v = qkv.split((4, 2, 2), 1)
    o = op(q, k, v, torch.tensor(starts, dtype=torch.int32, device=device), sm_scale=0.125)
    for start, end in itertools.pairwise(starts[:-1]):
        parts = (x[start:end].float().transpose(0, 1) for x in (q, k, v))
        expected = torch.nn.functional.scaled_dot_product_attention(
            *parts, is_causal=True, enable_gqa=True
        )
        torch.testing.assert_close(
            o[start:end].float(), expected.transpose(0, 1), atol=3e-3, rtol=1e-3
        )


def test_huge_scores_stay_finite(device: str, load: Callable) -> None:
    torch = pytest.importorskip("torch")
    op = (ako.load if device == "cuda" else load)("attention_prefill")
    qkv = (1e4 * torch.randn(170, 8, 64, device=device)).clamp(-6e4, 6e4).half()
    starts = torch.tensor([0, 1, 1, 4, 150, 170], dtype=torch.int32, device=device)
    assert op(*qkv.split((4, 2, 2), 1), starts, sm_scale=0.9).isfinite().all()
