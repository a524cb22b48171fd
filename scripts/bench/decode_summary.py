"""The results of decode.py: times by groups of workloads, geometric means, and every loss."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import geometric_mean

from decode_cases import GQA, MLA
from program import Json
from summary import LARGE_BYTES, NOT_PEERS, Figure, copy_share, number, ratio, table

SHORT = {GQA: "GQA", MLA: "MLA"}


def best_peer(row: Json, name: str, prefix: str = "") -> tuple[float, str] | None:
    """A lone launch meets the peers that do not chain, and a chained one all of them."""
    peers = [
        (time_us, peer)
        for peer, time_us in row["time_us"].items()
        if peer.startswith(prefix) and not peer.startswith(NOT_PEERS)
        if name.endswith("+chain") or not peer.endswith("+chain")
    ]
    return min(peers, default=None)


def speed_up(name: str, prefix: str = "") -> Figure:
    def figure(row: Json) -> float | None:
        peer = best_peer(row, name, prefix)
        return ratio(peer[0] if peer else None, row["time_us"].get(name))

    return figure


def mean(values: Iterable[float | None]) -> str:
    known = [value for value in values if value]
    return number(geometric_mean(known) if known else None)


def group_table(rows: list[Json], names: list[str]) -> str:
    """A line has the workloads of one batch size, or one other shape."""
    groups = defaultdict(list)
    for row in rows:
        traced = f"batch {row['batch']} {row['spread']}"
        groups[traced if row["source"] == "trace" else row["shape"]].append(row)
    timed = list(dict.fromkeys(name for row in rows for name in row["time_us"]))
    lines = [[SHORT[rows[0]["op"]], "shapes", *timed, *(f"{name}/best" for name in names)]]
    for title, group in groups.items():
        times = [mean(row["time_us"].get(name) for row in group) for name in timed]
        gains = [mean(map(speed_up(name), group)) for name in names]
        lines.append([title, str(len(group)), *times, *gains])
    return table(lines)


def mean_table(rows: list[Json], names: list[str]) -> str:
    """Each line counts a workload once, so one with a single sequence is in both of an op's."""
    columns = ("x best peer", "x FlashInfer", "of copy from 64 MB")
    lines = [["workloads", "lengths", "shapes", "timing", *columns]]
    for title, ops in (("GQA", [GQA]), ("MLA", [MLA]), ("both", [GQA, MLA])):
        ours = [row for row in rows if row["source"] == "trace" and row["op"] in ops]
        equal = [row for row in ours if row["spread"] == "equal"]
        uneven = [row for row in ours if row["spread"] != "equal" or row["batch"] == 1]
        for lengths, group in (("equal", equal), ("uneven", uneven)):
            large = [row for row in group if row["bytes"] >= LARGE_BYTES]
            for name in names if group else []:
                gains = [mean(map(speed_up(name, prefix), group)) for prefix in ("", "flashinfer")]
                share = mean(map(copy_share(name), large))
                lines.append([title, lengths, str(len(group)), name, *gains, share])
    return table(lines)


def losses(rows: list[Json], name: str) -> str:
    lines = [
        f"  {SHORT[row['op']]} {row['shape']}: {gain:.3f} of {peer[1]}"
        for row in rows
        if (peer := best_peer(row, name)) and (gain := speed_up(name)(row)) and gain < 1
    ]
    return "\n".join([f"{name} loses at {len(lines)} of {len(rows)} shapes", *lines])


def text(rows: list[Json], names: list[str]) -> str:
    ops = dict.fromkeys(row["op"] for row in rows)
    tables = [group_table([row for row in rows if row["op"] == op], names) for op in ops]
    return "\n\n".join([*tables, mean_table(rows, names), *(losses(rows, name) for name in names)])
