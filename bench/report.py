"""The comparison's figures, as Markdown tables and as a chart."""

import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

COLUMNS = ("clickroll", "floor", "ClickHouse", "DuckDB")


class Figures:
    def __init__(self) -> None:
        self.times: dict[str, dict[str, float]] = {}  # by question and engine, in ms
        self.facts: dict[str, dict[str, float]] = defaultdict(dict)  # by workload
        self.peers, self.copy_rate = "", 0.0

    def ratios(self) -> dict[str, float]:
        return {
            name: min(t["ClickHouse"], t["DuckDB"]) / t["clickroll"]
            for name, t in self.times.items()
        }


@dataclass(frozen=True)
class Target:
    """A figure, and the least that the project requires of it; or the most, if `is_ceiling`."""

    name: str
    measured: float
    required: float
    is_ceiling: bool = False
    unit: str = "×"

    def cells(self) -> list[str]:
        is_met = (
            self.measured <= self.required if self.is_ceiling else self.measured >= self.required
        )
        digits = 0 if isinstance(self.measured, int) else 2
        return [
            self.name,
            f"{self.measured:,.{digits}f}{self.unit}",
            f"{'at most' if self.is_ceiling else 'at least'} {self.required:,g}{self.unit}",
            "yes" if is_met else "no",
        ]


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(heading)
    rule = ["---"] + ["--:"] * (len(names) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in (names, rule, *rows))


def target_table(targets: Iterable[Target]) -> str:
    return table(["Figure", "Measured", "Required", "Met"], (t.cells() for t in targets))


def short(number: float) -> str:
    if number < 0.1:
        return f"{number:.3f}"
    return f"{number:.2f}" if number < 1 else f"{number:.1f}" if number < 100 else f"{number:,.0f}"


def against(ours: float, theirs: float) -> str:
    return f"{ours:.2f} / {theirs:.2f} = {ours / theirs:.2f}×"


def workload_rows(facts: dict[str, float]) -> dict[str, str]:
    ours, theirs = (facts["rows"] / facts[f"{whose} seconds"] / 1e6 for whose in ("our", "their"))
    our_mb, their_mb = facts["our bytes"] / 1e6, facts["their bytes"] / 1e6
    return {
        "Rows sent": f"{facts['rows']:,}",
        "Million rows a second, against ClickHouse": against(ours, theirs),
        "MB on disk, against ClickHouse": against(our_mb, their_mb),
        "Bytes a key, all tiers": f"{facts['our bytes'] / facts['keys']:.2f}",
        "Peak anonymous memory": f"{facts['memory'] / 2**20:.0f} MiB",
        "Start-up, compacted": f"{facts['restart']:.2f} s",
    }


def targets(figures: Figures) -> list[Target]:
    ratios, facts = figures.ratios().values(), figures.facts.values()
    mean = statistics.geometric_mean(ratios)
    slowdown = max(t["just loaded"] / t["compacted"] for t in figures.times.values())
    ingest = min(f["their seconds"] / f["our seconds"] for f in facts)
    size = max(f["our bytes"] / f["their bytes"] for f in facts)
    return [
        Target("Twelve queries against the faster peer, geometric mean", mean, 25),
        Target("The worst of them", min(ratios), 8),
        Target("Straight after the load against compacted, at worst", slowdown, 2, is_ceiling=True),
        Target("Ingest against ClickHouse, on the worse workload", ingest, 5),
        Target("Disk against ClickHouse, on the worse workload", size, 1, is_ceiling=True),
    ]


def scan_rows(figures: Figures) -> list[list[str]]:
    return [
        [name, *(f"{t[slower] / t['best']:.2f}×" for slower in ("scalar", "one core"))]
        for name, t in figures.times.items()
        if "scalar" in t
    ]


def describe_full_scan(figures: Figures) -> str:
    wide, ms = figures.facts["wide"], figures.times["full_scan"]["clickroll"]
    return (
        f"A full scan takes {short(ms)} ms: {wide['keys'] / ms / 1e3:,.0f} million "
        f"rows and {wide['minute bytes'] / ms / 1e6:.1f} GB of segments a second. "
        f"One core copies memory at {figures.copy_rate / 1e9:.1f} GB a second."
    )


def tables(figures: Figures) -> str:
    ratios = figures.ratios()
    queries = [
        [
            name,
            *(short(t[c]) for c in COLUMNS),
            f"{short(ratios[name])}×",
            f"{t['just loaded'] / t['compacted']:.1f}×",
        ]
        for name, t in figures.times.items()
    ]
    workloads = [workload_rows(facts) for facts in figures.facts.values()]
    parts = [
        f"Every answer is equal. {figures.peers}.\n",
        table(["Warm median, ms", *COLUMNS, "Ratio", "Just loaded"], queries),
        table(
            ["Workload", *figures.facts],
            ([key, *(w[key] for w in workloads)] for key in workloads[0]),
        ),
        target_table(targets(figures)),
        table(["Scan", "Best ISA against scalar", "All cores against one"], scan_rows(figures)),
        describe_full_scan(figures),
    ]
    return "\n".join(parts)


def chart(figures: Figures) -> str:
    """A bar for each query, on a logarithmic scale."""
    ratios = figures.ratios()
    scale = 400 / math.log(max(2.0, *ratios.values()))
    marks = ['<text x="190" y="20">Against the faster of ClickHouse and DuckDB (log scale)</text>']
    for i, (name, ratio) in enumerate(ratios.items()):
        y, width = 34 + 22 * i, max(1, round(scale * math.log(ratio)))
        marks += [
            f'<text x="182" y="{y + 12}" text-anchor="end">{name}</text>',
            f'<rect x="190" y="{y}" width="{width}" height="16" fill="#2a78d6"/>',
            f'<text x="{196 + width}" y="{y + 12}">{short(ratio)}×</text>',
        ]
    style = 'font-family="sans-serif" font-size="13" fill="#768390"'
    size = f'width="660" height="{44 + 22 * len(ratios)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *marks, "</svg>\n"])
