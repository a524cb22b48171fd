"""Weights are packed once from the documented plain form, and no other layout is taken."""

from collections.abc import Callable
from typing import Any

import ako
import numpy as np
import pytest

N, K = 32, 256


@pytest.fixture
def xp(device: str) -> Any:
    return np if device == "cpu" else pytest.importorskip("cupy")


def four_bit_problem() -> tuple[Any, ...]:
    """Small integers, so that every sum is exact in fp16."""
    random = np.random.default_rng(0)
    a = random.integers(-1, 2, (3, K)).astype("float16")
    levels = random.integers(0, 16, (N, K), dtype="uint8")
    scales = random.choice([0.5, 1, -1], (N, K // 128)).astype("float16")
    zeros = random.integers(0, 16, (N, K // 128), dtype="int8")
    weight = (levels - zeros.repeat(128, 1).astype(float)) * scales.repeat(128, 1)
    return a, levels[:, 0::2] | levels[:, 1::2] << 4, scales, zeros, a @ weight.T


def test_four_bit_weights_are_two_to_a_byte_low_first(xp: Any, load: Callable) -> None:
    a, w, scales, zeros, expected = map(xp.asarray, four_bit_problem())
    op = load("gemm_w4a16")
    packed, scales, zeros = op.pack(w, scales, zeros)
    assert op(a, packed, scales, zeros).tolist() == expected.tolist()
    restored = ako.Packed(packed.array.copy(), packed.packing)
    assert op(a, zeros=zeros, scales=scales, w=restored).tolist() == expected.tolist()


def test_a_transposed_weight_packs_as_its_values_say(xp: Any, load: Callable) -> None:
    w = xp.asarray(np.random.default_rng(0).integers(-128, 128, (K, N), dtype="int8")).T
    op = load("gemm_w8a16")
    y = op(xp.eye(K, dtype="float16"), op.pack(w), xp.ones(N, "float16"))
    assert y.tolist() == w.T.tolist()


def test_the_wrong_packing_is_an_error(xp: Any, load: Callable) -> None:
    a, w, scales, zeros, _ = map(xp.asarray, four_bit_problem())
    op, other = load("gemm_w4a16"), load("gemm_w8a16")
    for call in (op, op.choose):
        with pytest.raises(ako.InputError, match="packing of w is none; it must be int4_fragments"):
            call(a, w, scales, zeros)
        with pytest.raises(ako.InputError, match="packing of w is int8_fragments"):
            call(a, other.pack(w.view("int8")), scales, zeros)
    for weight, words in (
        (op.pack(w, scales, zeros)[0], "already packed"),
        (w[:20], "multiple of 16"),
        (a, "int4"),
    ):
        with pytest.raises(ako.InputError, match=words):
            op.pack(weight, scales, zeros)
    with pytest.raises(ako.InputError, match="zeros holds 16; its values must be from 0 to 15"):
        op.pack(w, scales, xp.full_like(zeros, 16))
    packed = op.pack(w, scales, zeros)[0]
    with pytest.raises(ako.InputError, match="cannot be sliced"):
        ako.Packed(packed.array[:, :64], packed.packing)
    with pytest.raises(ako.InputError, match="it has none"):
        load("rmsnorm").pack(a)


def test_packed_weights_pass_through_torch_compile(device: str, load: Callable) -> None:
    torch = pytest.importorskip("torch")
    a, w, scales, zeros, expected = (torch.tensor(x, device=device) for x in four_bit_problem())
    op = load("gemm_w4a16")
    packed = op.pack(w, scales, zeros)
    for layer in (
        lambda x: op(x, *packed),
        lambda x: op(x, *(ako.Packed(each.array, each.packing) for each in packed)),
    ):
        compiled = torch.compile(layer, fullgraph=True, backend="eager")
        assert compiled(a).tolist() == expected.tolist()
