"""The sizes at which decode.py times paged decode attention."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from program import Json

GQA, MLA = "gqa_paged_decode", "mla_paged_decode"


@dataclass(frozen=True)
class Case:
    op: str
    source: str  # "trace" or "other"
    batch: int
    length: int
    page_size: int = 1
    heads: int = 32
    kv_heads: int = 8
    head_dim: int = 128  # of a value
    kpe_dim: int = 0

    @property
    def name(self) -> str:
        heads = f"{self.heads}/{self.kv_heads}x{self.head_dim}"
        return f"{self.batch}x{self.length} {heads} p{self.page_size}"

    @property
    def pages(self) -> int:
        return self.batch * -(-self.length // self.page_size)

    @property
    def token_elements(self) -> int:
        return self.head_dim + self.kpe_dim if self.op == MLA else 2 * self.kv_heads * self.head_dim

    @property
    def bytes_moved(self) -> int:
        query_and_output = self.heads * (2 * self.head_dim + self.kpe_dim)
        return 2 * self.batch * (self.length * self.token_elements + query_and_output)

    def tuned_shape(self) -> Json:
        """The middle of this case's bucket, with ragged lengths: never the case itself."""
        top = 1 << (self.pages - 1).bit_length()
        listed = top - top // 4
        sizes = {"q_heads": self.heads, "kv_heads": self.kv_heads, "head_dim": self.head_dim}
        if self.op == MLA:
            sizes = {"heads": self.heads, "ckv_dim": self.head_dim, "kpe_dim": self.kpe_dim}
        pages = {"page_size": self.page_size, "num_pages": listed, "kv_indptr.spread": 50}
        return {"batch": self.batch, "num_kv_indices": listed, **sizes, **pages}


def latent(source: str, batch: int, length: int, page_size: int = 1, heads: int = 16) -> Case:
    return Case(MLA, source, batch, length, page_size, heads, 1, 512, 64)


OTHERS = [
    Case(GQA, "other", 1, 1024, 16),
    Case(GQA, "other", 16, 1024, 16),
    Case(GQA, "other", 1, 16384, 16),
    Case(GQA, "other", 64, 2048, 16),
    Case(GQA, "other", 1, 1024, 16, head_dim=64),
    Case(GQA, "other", 16, 1024, 16, head_dim=64),
    Case(GQA, "other", 5, 3000, 16, heads=28, kv_heads=4),
    latent("other", 3, 9000, 16),
    latent("other", 100, 3000, 16),
]


def traced(folder: Path, every: int) -> list[Case]:
    """FlashInfer-Bench's workloads. They give only total lengths, so each case has the mean."""
    files = {
        GQA: "gqa_paged/gqa_paged_decode_h32_kv8_d128_ps1.jsonl",
        MLA: "mla_paged/mla_paged_decode_h16_ckv512_kpe64_ps1.jsonl",
    }
    cases: list[Case] = []
    for op, name in files.items():
        lines = (folder / name).read_text().splitlines()
        axes = [json.loads(line)["workload"]["axes"] for line in lines]
        sizes = sorted(
            (a["batch_size"], round(a["num_kv_indices"] / a["batch_size"])) for a in axes
        )
        make = partial(Case, GQA) if op == GQA else latent
        cases += [make("trace", *size) for size in sizes[every // 2 :: every]]
    return cases
