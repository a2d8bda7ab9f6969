"""Measures raw clicks, with a driver that shares the server's cores. It stops if a count is wrong,
and prints its figures beside their targets. Each case's method is at the top of its click_CASE.py.

redirects  signed redirects a second, against nginx
latency    their p99 in an open loop, beside queries, a bulk load and a recount
batches    clicks a second through POST /v1/clicks, with every rule on
visible    the time from a click until a query shows it
ids        the memory for an hour's ids, and a restart with them after kill -9
"""

import argparse
import tempfile
from pathlib import Path

from click_batches import batches
from click_ids import ids
from click_latency import latency
from click_redirects import redirects
from click_trial import Figure, Size, Trial
from click_visible import visible
from node import BUILD
from report import progress, table

SIZES = {
    "full": Size(
        turns=3,
        redirects=300_000,
        open_seconds=15,
        archived=2_000_000,
        loaded_ads=100_000,
        batched=3_000_000,
        ids=209_000_000,
    ),
    "tiny": Size(
        turns=1,
        redirects=3000,
        open_seconds=0.5,
        archived=10_000,
        loaded_ads=500,
        batched=50_000,
        ids=100_000,
    ),
}
CASES = {case.__name__: case for case in (redirects, latency, batches, visible, ids)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all of them")
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(CASES)}")

    figures: list[Figure] = []
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        trial = Trial(arguments.program.resolve(), Path(scratch), SIZES[arguments.size])
        for name in arguments.cases or CASES:
            progress(name)
            figures += CASES[name](trial)
    heading = ["Figure", "Required", "Aim", "Measured", "Met"]
    print(table(heading, (figure.cells() for figure in figures)), end="")


if __name__ == "__main__":
    main()
