"""The sizes of the decoder stacks that are measured, and of the calls that they make."""

from dataclasses import dataclass

from program import Json

Q_HEADS, KV_HEADS, PAGE_SIZE, POSITIONS, EPS = 32, 8, 16, 2048, 1e-5
MLP_BY_HIDDEN = {2048: 8192, 4096: 14336}
DECODE_CONTEXT = 1024


@dataclass(frozen=True)
class Work:
    """One step of `batch` sequences: a new token for each, or else their whole prompts."""

    hidden: int
    batch: int
    tokens: int

    @property
    def is_prefill(self) -> bool:
        return self.tokens > 1

    @property
    def context(self) -> int:
        return self.tokens if self.is_prefill else DECODE_CONTEXT

    @property
    def slots(self) -> int:
        return self.batch * self.context

    @property
    def head_dim(self) -> int:
        return self.hidden // Q_HEADS

    @property
    def mlp(self) -> int:
        return MLP_BY_HIDDEN[self.hidden]

    @property
    def qkv_width(self) -> int:
        return (Q_HEADS + 2 * KV_HEADS) * self.head_dim

    @property
    def layer_bytes(self) -> int:
        """Its weights and its caches."""
        weights = self.hidden * (self.qkv_width + self.hidden + 3 * self.mlp)
        return 2 * (weights + 2 * self.slots * KV_HEADS * self.head_dim)

    def shapes(self) -> dict[str, list[Json]]:
        rows, pages = self.batch * self.tokens, self.slots // PAGE_SIZE
        heads = {"q_heads": Q_HEADS, "kv_heads": KV_HEADS, "head_dim": self.head_dim}
        tables = {"max_positions": POSITIONS, "num_slots": self.slots}
        paging = {"num_kv_indices": pages, "page_size": PAGE_SIZE, "num_pages": pages}
        attention = (
            {"attention_prefill": [{"tokens": rows, "sequences": self.batch, **heads}]}
            if self.is_prefill
            else {"gqa_paged_decode": [{"batch": self.batch, **paging, **heads}]}
        )
        return {
            "norm_gemm_rope": [{"m": rows, "k": self.hidden, **heads, **tables}],
            **attention,
            "gemm_add": [{"m": rows, "n": self.hidden, "k": k} for k in (self.hidden, self.mlp)],
            "norm_gemm_silu_mul": [{"m": rows, "n": self.mlp, "k": self.hidden}],
        }
