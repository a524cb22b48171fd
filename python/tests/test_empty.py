"""An empty axis beside outputs that are not empty gives the reference's result, or an error."""

import math
from pathlib import Path

import ako
import pytest

torch = pytest.importorskip("torch")


def test_a_product_over_nothing_is_zero_and_is_no_miss(device: str, tmp_path: Path) -> None:
    record = tmp_path / "misses.yaml"
    gemm = ako.Cache(device=device, on_miss="fail", record=record).load("gemm")
    a, b, c = (torch.ones(shape, device=device).bfloat16() for shape in ((3, 0), (5, 0), (3, 5)))
    assert gemm(a, b, out=c).tolist() == [[0] * 5] * 3
    assert not record.exists()


@pytest.mark.parametrize("pages", [0, 2])
def test_attention_to_no_pages_is_that_of_empty_sequences(device: str, pages: int) -> None:
    q, cache = (torch.ones(x, device=device).half() for x in ((3, 4, 64), (pages, 16, 2, 64)))
    table = (torch.zeros(size, dtype=torch.int32, device=device) for size in (4, 0, 3))
    output, lse = ako.Cache(device=device).load("gqa_paged_decode")(q, cache, cache, *table, 0.1)
    assert output.shape == q.shape and not output.any()
    assert lse.tolist() == [[-math.inf] * 4] * 3


@pytest.mark.parametrize("read", ["max(c, n, (x(c))) - x(0)", "pool(at(r))"])
def test_an_axis_that_the_reference_reads_anyway_cannot_be_empty(
    device: str, tmp_path: Path, read: str
) -> None:
    spec = tmp_path / "pick.yaml"
    spec.write_text(
        f"""
        op: pick
        dtypes: [fp32]
        axes: {{rows: dynamic, n: fixed}}
        inputs:
          x: {{shape: [n]}}
          pool: {{shape: [n], partly_used: true}}
          at: {{shape: [rows], dtype: int32, values: {{below: {"n" if "pool" in read else 1}}}}}
        outputs: {{y: {{shape: [rows]}}}}
        reference: y(r) = {read};
        """
    )
    empty, at = torch.ones(0, device=device), torch.zeros(3, device=device).int()
    with pytest.raises(ako.InputError, match="n is 0; it must be from 1"):
        ako.Cache(device=device).load(spec)(empty, empty, at)
