"""How fast `dump` writes rows, against how fast `load` reads the same ones."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from billing_trial import BillingTrial
from report import Target, table
from workloads import warm


def time_load(trial: BillingTrial, file: Path) -> float:
    warm(file)
    with trial.data() as data, trial.node(data) as node:
        seconds = node.load(file)
        trial.check_totals(node, "stream")
    return seconds


def time_dump(trial: BillingTrial) -> float:
    file = trial.folder / "dump.ndjson"
    os.sync()
    with trial.node(trial.store) as node, open(file, "wb") as output:
        began = time.perf_counter()
        subprocess.run([str(trial.program), *trial.dump_arguments(node)], stdout=output, check=True)
        seconds = time.perf_counter() - began
    trial.check_dump(file)
    file.unlink()
    return seconds


def time_copy(trial: BillingTrial) -> float:
    """The floor of a dump: writing its bytes to a new file."""
    file = trial.folder / "copy.ndjson"
    os.sync()
    began = time.perf_counter()
    shutil.copyfile(trial.rows_file, file)
    seconds = time.perf_counter() - began
    file.unlink()
    return seconds


def dump_against_load(trial: BillingTrial, rounds: int) -> list[Target]:
    """They take turns, since a machine's speed drifts. A dump has no form but JSON Lines."""
    csv_file, _ = trial.generate("csv", "settled")
    turns = [
        (
            time_dump(trial),
            time_load(trial, trial.rows_file),
            time_load(trial, csv_file),
            time_copy(trial),
        )
        for _ in range(rounds)
    ]
    csv_file.unlink()
    dump, json, csv, copy = (statistics.median(times) for times in zip(*turns, strict=True))
    rates = [f"{trial.rows / seconds / 1e6:.2f}" for seconds in (dump, json, csv, copy)]
    heading = [
        f"{trial.rows:,} rows",
        "dump",
        "load, JSON Lines",
        "load, CSV",
        "a copy of the file",
    ]
    print(table(heading, [["Million rows a second", *rates]]), flush=True)
    return [
        Target("Rows a second of dump, against load of JSON Lines", json / dump, 1),
        Target("Rows a second of dump, against load of CSV", csv / dump, 1),
    ]
