"""Measures what billing relies on: that `dump` keeps up with `load`; that `dump`, `recount`, `sync`
and `export` need no more memory for ten times the data; and what a zone in `retention.zones` costs.
It stops if an answer is wrong, and prints its figures beside their targets."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

from billing_memory import Peaks, measure_peaks, report_growth
from billing_speed import dump_against_load
from billing_trial import BillingTrial, Shape
from billing_zones import measure_shares, report_shares
from node import BUILD
from report import Target, progress, table, target_table


@dataclass(frozen=True)
class Size:
    ads: int
    days: int  # at least 2, since the last day's minutes don't expire
    rounds: int  # of each timed dump and load, whose median counts


SIZES = {
    "full": Size(ads=800, days=2, rounds=3),
    "small": Size(ads=200, days=2, rounds=1),
    "tiny": Size(ads=10, days=2, rounds=1),
}
CASES = ("speed", "memory", "zones")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--only", choices=CASES, action="append", help="a case to run")
    parser.add_argument("--recount-memory", default="32M", help="recount's --memory")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    size, cases = SIZES[arguments.size], arguments.only or CASES
    usual = Shape("the usual size", size.ads, size.days)
    longer = Shape("10× the days", size.ads, 10 * size.days)
    wider = Shape("10× the ads", 10 * size.ads, size.days)

    targets: list[Target] = []
    peaks: dict[str, Peaks] = {}
    shares: dict[str, dict[str, float]] = {}
    lines = []
    for shape in [longer] if set(cases) == {"speed"} else [usual, longer, wider]:
        progress(f"{shape.name}: {shape.ads:,} ads for {shape.days} days")
        with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
            trial = BillingTrial(arguments.program.resolve(), Path(scratch), shape)
            lines.append([shape.name, *(f"{n:,}" for n in (shape.ads, shape.days, trial.rows))])
            if "speed" in cases and shape is longer:
                targets += dump_against_load(trial, size.rounds)
            trial.rows_file.unlink()
            if "memory" in cases:
                peaks[shape.name] = measure_peaks(trial, arguments.recount_memory)
            if "zones" in cases:
                shares[shape.name] = measure_shares(trial)
    print(table(["Shape", "Ads", "Days", "Rows"], lines))
    if peaks:
        targets += report_growth(peaks)
    if shares:
        targets += report_shares(shares)
    print(target_table(targets), end="")


if __name__ == "__main__":
    main()
