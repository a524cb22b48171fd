"""The sizes at which decode.py times paged decode attention."""

import json
import random
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from program import Json

GQA, MLA = "gqa_paged_decode", "mla_paged_decode"


@dataclass(frozen=True)
class Case:
    op: str
    source: str  # "trace" or "other"
    lengths: tuple[int, ...]
    page_size: int = 1
    heads: int = 32
    kv_heads: int = 8
    head_dim: int = 128  # of a value
    kpe_dim: int = 0
    spread: str = "equal"  # or "ragged", or "real" for those that a trace recorded

    @property
    def batch(self) -> int:
        return len(self.lengths)

    @property
    def mean_length(self) -> int:
        return round(sum(self.lengths) / self.batch)

    @property
    def name(self) -> str:
        heads = f"{self.heads}/{self.kv_heads}x{self.head_dim}"
        return f"{self.batch}x{self.mean_length} {heads} p{self.page_size} {self.spread}"

    @property
    def page_counts(self) -> list[int]:
        return [-(-length // self.page_size) for length in self.lengths]

    @property
    def pages(self) -> int:
        return sum(self.page_counts)

    @property
    def token_elements(self) -> int:
        return self.head_dim + self.kpe_dim if self.op == MLA else 2 * self.kv_heads * self.head_dim

    @property
    def bytes_moved(self) -> int:
        query_and_output = self.heads * (2 * self.head_dim + self.kpe_dim)
        return 2 * (sum(self.lengths) * self.token_elements + self.batch * query_and_output)

    def tuned_shape(self) -> Json:
        """The middle of this case's bucket, with lengths of ako's own drawing."""
        top = 1 << (self.pages - 1).bit_length()
        listed = top - top // 4
        sizes = {"q_heads": self.heads, "kv_heads": self.kv_heads, "head_dim": self.head_dim}
        if self.op == MLA:
            sizes = {"heads": self.heads, "ckv_dim": self.head_dim, "kpe_dim": self.kpe_dim}
        pages = {"page_size": self.page_size, "num_pages": listed, "kv_indptr.spread": 50}
        return {"batch": self.batch, "num_kv_indices": listed, **sizes, **pages}


def latent(source: str, lengths: tuple[int, ...], page_size: int = 1) -> Case:
    return Case(MLA, source, lengths, page_size, 16, 1, 512, 64)


def ragged_lengths(batch: int, tokens: int) -> tuple[int, ...]:
    """Cuts at random places, which gives about exponentially distributed lengths."""
    cuts = sorted(random.Random(tokens).sample(range(1, tokens), batch - 1))
    return tuple(end - start for start, end in pairwise([0, *cuts, tokens]))


def spreads(case: Case) -> list[Case]:
    """A batch with equal lengths, and as it is or, if they are equal already, with ragged ones."""
    if case.batch == 1:
        return [replace(case, spread="equal")]
    equal = replace(case, lengths=(case.mean_length,) * case.batch, spread="equal")
    if case.spread == "equal":
        case = replace(case, lengths=ragged_lengths(case.batch, sum(case.lengths)), spread="ragged")
    return [equal, case]


OTHERS = [
    Case(GQA, "other", (1024,), 16),
    Case(GQA, "other", (1024,) * 16, 16),
    Case(GQA, "other", (16384,), 16),
    Case(GQA, "other", (2048,) * 64, 16),
    Case(GQA, "other", (1024,), 16, head_dim=64),
    Case(GQA, "other", (1024,) * 16, 16, head_dim=64),
    Case(GQA, "other", (3000,) * 5, 16, heads=28, kv_heads=4),
    latent("other", (9000,) * 3, 16),
    latent("other", (3000,) * 100, 16),
]


def workload_case(op: str, workload: Json, root: Path) -> Case:
    """A workload gives its total length. The single ones are in a file that may not be there."""
    batch, tokens = (workload["axes"][axis] for axis in ("batch_size", "num_kv_indices"))
    given = workload["inputs"]["kv_indptr"]
    if "path" in given and (root / given["path"]).exists():
        from safetensors import safe_open

        with safe_open(root / given["path"], "numpy") as file:
            offsets = file.get_tensor(given["tensor_key"]).tolist()
        lengths, spread = tuple(end - start for start, end in pairwise(offsets)), "real"
    else:
        lengths, spread = ragged_lengths(batch, tokens), "ragged"
    case = Case(GQA, "trace", lengths) if op == GQA else latent("trace", lengths)
    return replace(case, spread=spread)


def traced(folder: Path, every: int) -> list[Case]:
    """FlashInfer-Bench's workloads."""
    files = {
        GQA: "gqa_paged/gqa_paged_decode_h32_kv8_d128_ps1.jsonl",
        MLA: "mla_paged/mla_paged_decode_h16_ckv512_kpe64_ps1.jsonl",
    }
    cases: list[Case] = []
    for op, name in files.items():
        lines = (folder / name).read_text().splitlines()
        found = [
            workload_case(op, json.loads(x)["workload"], folder.resolve().parent) for x in lines
        ]
        cases += sorted(found, key=lambda case: (case.batch, case.pages))[every // 2 :: every]
    return cases
