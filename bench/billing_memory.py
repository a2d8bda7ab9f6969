"""The peak memory of the commands that should stream, and of the servers that they call.

Each command gets servers that have just started, since one that has worked before keeps its freed
memory, and would show no rise."""

import csv
import subprocess
from pathlib import Path

from billing_trial import MEASURES, BillingTrial, require
from node import Node
from report import Target, table

MIB = 1 << 20
LEVEL = 1.5  # the most that ten times the data may multiply a peak by
NOISE_BYTES = 8 * MIB  # a few huge pages; a ratio of smaller figures says nothing
Peaks = dict[str, int]  # bytes, by command and process


def measure(trial: BillingTrial, arguments: list[str], nodes: dict[str, Node]) -> Peaks:
    """Runs a command, and leaves what it writes in the trial's file `output`."""
    before = {role: node.anonymous_bytes() for role, node in nodes.items()}
    # A child of Python would count Python's own memory in its peak, so GNU time starts it.
    peak_file = trial.folder / "peak"
    command = ["time", "--format=%M", f"--output={peak_file}", str(trial.program), *arguments]
    with open(trial.folder / "output", "wb") as output:
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments[0]} exited with {done.returncode}: {done.stderr}")
    peaks = {f"{arguments[0]}: the command": 1024 * int(peak_file.read_text())}
    for role, node in nodes.items():
        peak = max(node.peak_anonymous_bytes, node.anonymous_bytes())
        peaks[f"{arguments[0]}: the rise of {role}"] = peak - before[role]
    return peaks


def final_digest(trial: BillingTrial, node: Node) -> str:
    """That of the node's only run, which must have the true totals."""
    runs = node.call("GET", "/v1/runs")["runs"]
    found = [(run["state"], run["totals"], bool(run["digest"])) for run in runs]
    require("the runs", found, [("committed", trial.totals, True)])
    return str(runs[0]["digest"])


def dump(trial: BillingTrial, data: Path) -> Peaks:
    with trial.node(data) as node:
        peaks = measure(trial, trial.dump_arguments(node), {"the server": node})
    trial.check_dump(trial.folder / "output")
    return peaks


def recount(trial: BillingTrial, data: Path, memory: str) -> Peaks:
    """The clicks have no impressions, so the first node carries them and the second copies."""
    clicks, _ = trial.generate("csv", "clicks")
    with trial.data(loaded=True) as copy, trial.node(data) as first, trial.node(copy) as second:
        servers = ["--server", first.url, "--server", second.url]
        spill = ["--memory", memory, "--temp-dir", str(trial.folder)]
        peaks = measure(
            trial,
            ["recount", *servers, *trial.range_flags, *spill, str(clicks)],
            {"the first node": first, "the second node": second},
        )
        require("the second node's digest", final_digest(trial, second), final_digest(trial, first))
    clicks.unlink()
    return peaks


def sync(trial: BillingTrial, data: Path) -> Peaks:
    with trial.data() as empty, trial.node(data) as source, trial.node(empty) as target:
        nodes = {"the source": source, "the target": target}
        peaks = measure(trial, ["sync", source.url, target.url], nodes)
        require("the target's digest", final_digest(trial, target), final_digest(trial, source))
        trial.check_rows(target, "final")
    return peaks


def export(trial: BillingTrial, data: Path) -> Peaks:
    with trial.node(data) as node:
        arguments = ["export", "--server", node.url, "--by", "campaign", *trial.range_flags]
        peaks = measure(trial, arguments, {"the server": node})
    lines = list(csv.DictReader((trial.folder / "output").read_text().splitlines()))
    sums = {name: sum(int(line[name]) for line in lines) for name in MEASURES}
    require("the sums of the export", sums, trial.totals)
    return peaks


def measure_peaks(trial: BillingTrial, recount_memory: str) -> Peaks:
    with trial.data(loaded=True) as data:
        peaks = dump(trial, data)
        peaks |= recount(trial, data, recount_memory)  # whose run the next two read
        peaks |= sync(trial, data)
        return peaks | export(trial, data)


def report_growth(peaks: dict[str, Peaks]) -> list[Target]:
    """`peaks` is by shape, with the usual one first. A command is as level as its worst process."""
    usual, *larger = peaks
    growth = {
        shape: {
            name: max(peak, NOISE_BYTES) / max(peaks[usual][name], NOISE_BYTES)
            for name, peak in peaks[shape].items()
        }
        for shape in larger
    }
    lines = [
        [
            name,
            f"{peak / MIB:.1f}",
            *(f"{peaks[shape][name] / MIB:.1f} ({growth[shape][name]:.2f}×)" for shape in larger),
        ]
        for name, peak in peaks[usual].items()
    ]
    print(table(["Peak memory, MiB", *peaks], lines), flush=True)
    return [
        Target(
            f"Memory of {command} with {shape}, in the process that grows most",
            max(ratio for name, ratio in growth[shape].items() if name.startswith(command)),
            LEVEL,
            is_ceiling=True,
        )
        for command in ("dump", "recount", "sync", "export")
        for shape in larger
    ]
