"""The results of kernels.py as tables, with every loss."""

from collections.abc import Callable
from statistics import geometric_mean

from program import Json

# Liger with its angles gathered beforehand does less than the op, so it is shown but not ranked.
NOT_PEERS = ("ako", "copy", "liger-gathered")
LARGE_BYTES = 64e6
Figure = Callable[[Json], float | None]


def best_peer(row: Json, chained: bool) -> tuple[float, str] | None:
    peers = [
        (time_us, name)
        for name, time_us in row["time_us"].items()
        if not name.startswith(NOT_PEERS) and name.endswith("+chain") == chained
    ]
    return min(peers, default=None)


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def speed_up(name: str, chained_peers: bool) -> Figure:
    def figure(row: Json) -> float | None:
        peer = best_peer(row, chained_peers)
        return ratio(peer[0] if peer else None, row["time_us"].get(name))

    return figure


def copy_share(name: str) -> Figure:
    return lambda row: ratio(row["time_us"].get("copy"), row["time_us"].get(name))


def agreement(name: str) -> Figure:
    """ako's own time over this timer's."""
    return lambda row: ratio(row["own_us"].get(name), row["time_us"].get(name))


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def table(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(" ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def mode_table(rows: list[Json], chained: bool) -> str:
    name = "ako+chain" if chained else "ako"
    figures = {"x peer": speed_up(name, chained), "of copy": copy_share(name)}
    if chained:
        figures["x unchained"] = speed_up(name, False)
    lines = [["op", "shape", name, "own", "best peer", *figures]]
    for row in rows:
        peer = best_peer(row, chained)
        times = [number(row[source].get(name)) for source in ("time_us", "own_us")]
        best = f"{peer[0]:.2f} {peer[1]}" if peer else "-"
        shown = [number(figure(row)) for figure in figures.values()]
        lines.append([row["op"], row["shape"], *times, best, *shown])
    return table(lines)


def all_times(rows: list[Json]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row["time_us"]))
    lines = [["op", "shape", *names, "lone winner", "chained winner"]]
    for row in rows:
        times = [number(row["time_us"].get(name)) for name in names]
        winners = [row["winners"].get(name, "-") for name in ("ako", "ako+chain")]
        lines.append([row["op"], row["shape"], *times, *winners])
    return table(lines)


def digest(title: str, rows: list[Json], figure: Figure, low: float, high: float = 1e9) -> Json:
    values = {f"{row['op']} {row['shape']}": value for row in rows if (value := figure(row))}
    return {
        "what": title,
        "shapes": len(values),
        "geometric_mean": geometric_mean(values.values()) if values else None,
        "limits": f"below {low}" + (f" or above {high}" if high < 1e9 else ""),
        "outside": {name: round(v, 3) for name, v in values.items() if not low <= v <= high},
    }


def digests(rows: list[Json]) -> list[Json]:
    small = [row for row in rows if row["rows"] <= 128]
    large = [row for row in rows if row["bytes"] >= LARGE_BYTES]
    vocabulary = [row for row in rows if row["op"] == "softmax" and row["width"] == 128256]
    lone = speed_up("ako", False)
    return [
        digest("lone, speed-up over the best peer", rows, lone, 1),
        *(
            digest(f"  {op}", [row for row in rows if row["op"] == op], lone, 0.98)
            for op in dict.fromkeys(row["op"] for row in rows)
        ),
        digest("  softmax over 128256 columns", vocabulary, lone, 2),
        digest("lone, share of the copy from 64 MB up", large, copy_share("ako"), 0.97),
        digest(
            "chained, to 128 rows, over unchained peers", small, speed_up("ako+chain", False), 1
        ),
        digest("chained, over chained peers", rows, speed_up("ako+chain", True), 1),
        digest("lone, ako's own time over this timer's", rows, agreement("ako"), 0.95, 1.05),
        digest("chained, the same", rows, agreement("ako+chain"), 0.95, 1.05),
    ]


def conclusions(rows: list[Json], items: list[Json] | None = None) -> str:
    lines = []
    for item in digests(rows) if items is None else items:
        outside = ", ".join(f"{name} {value}" for name, value in item["outside"].items())
        lines.append(
            f"{item['what']}: {number(item['geometric_mean'])} over {item['shapes']} shapes"
            + (f"; {item['limits']}: {outside}" if outside else "")
        )
    failed: dict[str, list[str]] = {}
    for row in rows:
        for name, why in row["failures"].items():
            failed.setdefault(name, []).append(f"{row['op']} {row['shape']}: {why}")
    lines += [f"{name} failed at {len(why)} shapes, first {why[0]}" for name, why in failed.items()]
    return "\n".join(lines)
