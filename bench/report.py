"""The comparison's figures, as Markdown tables and as a chart."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable

COLUMNS = ("clickroll", "just loaded", "ClickHouse", "with FINAL", "DuckDB")


class Figures:
    def __init__(self) -> None:
        self.times: dict[str, dict[str, float]] = defaultdict(dict)  # by question and engine, in ms
        self.facts: dict[str, dict[str, float]] = defaultdict(dict)  # by workload
        self.peers, self.copy_rate = "", 0.0

    def ratios(self) -> dict[str, float]:
        return {
            name: min(t["ClickHouse"], t["DuckDB"]) / t["clickroll"]
            for name, t in self.times.items()
        }


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(heading)
    rule = ["---"] + ["--:"] * (len(names) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in (names, rule, *rows))


def short(number: float) -> str:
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


def tables(figures: Figures) -> str:
    ratios, scan = figures.ratios(), figures.times["top_scan"]
    queries = [
        [name, *(short(t[c]) for c in COLUMNS), f"{short(ratios[name])}×"]
        for name, t in figures.times.items()
    ]
    workloads = [workload_rows(facts) for facts in figures.facts.values()]
    wide = figures.facts["wide"]
    slowdown = max(t["just loaded"] / t["clickroll"] for t in figures.times.values())
    summary = {
        "Queries against the faster peer, geometric mean": statistics.geometric_mean(
            ratios.values()
        ),
        "The worst query": min(ratios.values()),
        "Straight after the load against compacted, at worst": slowdown,
        "top_scan, best ISA against scalar": scan["scalar"] / scan["clickroll"],
        "top_scan, all cores against one": scan["one core"] / scan["clickroll"],
        "A full scan, best ISA against scalar": wide["scan scalar"] / wide["scan"],
        "A full scan, all cores against one": wide["scan one core"] / wide["scan"],
    }
    parts = [
        f"Every answer is equal. {figures.peers}.\n",
        table(["Warm median, ms", *COLUMNS, "Ratio"], queries),
        table(
            ["Workload", *figures.facts],
            ([key, *(w[key] for w in workloads)] for key in workloads[0]),
        ),
        table(["Figure", "Ratio"], ([key, f"{value:.2f}×"] for key, value in summary.items())),
        f"A full scan takes {1000 * wide['scan']:.0f} ms: "
        f"{wide['keys'] / wide['scan'] / 1e6:,.0f} million "
        f"rows and {wide['minute bytes'] / wide['scan'] / 1e9:.1f} GB of segments a second. "
        f"One core copies memory at {figures.copy_rate / 1e9:.1f} GB a second.",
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
