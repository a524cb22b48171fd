"""The shapes that are measured."""

from dataclasses import dataclass

MAX_POSITIONS = 8192


@dataclass(frozen=True)
class Case:
    op: str
    rows: int
    width: int  # hidden, columns or head_dim
    heads: tuple[int, int] = (0, 0)
    style: str = ""

    @property
    def name(self) -> str:
        if self.op == "rope":
            return f"{self.rows}x{self.heads[0]}+{self.heads[1]}x{self.width},{self.style}"
        return f"{self.rows}x{self.width}"

    @property
    def tuned_rows(self) -> int:
        """Odd row counts are served by the decision for the next power of two."""
        return 1 << (self.rows - 1).bit_length()

    def tuned_shape(self) -> dict[str, int | str]:
        if self.op != "rope":
            axis = "columns" if self.op == "softmax" else "hidden"
            return {"rows": self.tuned_rows, axis: self.width}
        return {
            "tokens": self.tuned_rows,
            "q_heads": self.heads[0],
            "k_heads": self.heads[1],
            "head_dim": self.width,
            "rotary_dim": self.width,
            "max_positions": MAX_POSITIONS,
            "style": self.style,
        }

    def bytes_moved(self, element_bytes: int) -> int:
        """Each input read once and each output written once."""
        if self.op == "rope":
            return self.rows * (self.width * (2 * sum(self.heads) * element_bytes + 4) + 8)
        matrices = {"add_rmsnorm": 4, "silu_mul": 3}.get(self.op, 2)
        vectors = {"rmsnorm": 1, "add_rmsnorm": 1, "layernorm": 2}.get(self.op, 0)
        return (matrices * self.rows + vectors) * self.width * element_bytes


ROWS_BY_WIDTH = {
    "rmsnorm": {
        128: [1, 8192, 65536],
        1024: [16, 65536],
        2880: [3, 6001],
        4096: [1, 16, 128, 512, 2048, 16384],
        5120: [37],
        7168: [777],
        8192: [1, 128, 8192],
        16384: [1, 64, 4096],
    },
    "add_rmsnorm": {2880: [333], 4096: [1, 16, 64, 512, 4096], 7168: [7, 3001]},
    "layernorm": {1024: [2048], 4096: [1, 64, 512, 8192], 5120: [37, 4001]},
    "silu_mul": {2880: [37, 6001], 14336: [1, 16, 64, 512, 4096]},
    "softmax": {4096: [1, 4096], 32000: [16], 50257: [7], 128256: [1, 64, 512], 262144: [128]},
}

CASES = [
    *(
        Case(op, rows, width)
        for op, widths in ROWS_BY_WIDTH.items()
        for width, counts in widths.items()
        for rows in counts
    ),
    *(Case("rope", rows, 128, (32, 8), "neox") for rows in (1, 16, 64, 512, 4096)),
    *(Case("rope", rows, 128, (32, 8), "interleaved") for rows in (37, 4096)),
    Case("rope", 2048, 64, (32, 32), "neox"),
]
