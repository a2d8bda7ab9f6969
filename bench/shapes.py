"""Measures data and queries of other shapes than those of `compare`. Every case gives ClickHouse
the same rows, stops if an answer differs, and prints its figures beside their targets."""

import argparse
import tempfile
from pathlib import Path

from node import BUILD
from report import target_table
from shape_dimension import dimension
from shape_gzip import gzipped
from shape_loads import as_csv, by_ad
from shape_runs import under_runs
from shape_sparse import sparse
from shape_tops import ragged_tops
from trial import SIZES, Trial

CASES = {
    "tops": ragged_tops,
    "csv": as_csv,
    "sorted": by_ad,
    "dimension": dimension,
    "sparse": sparse,
    "runs": under_runs,
    "gzip": gzipped,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", choices=SIZES, default="tenth", help="tenth and full differ in the month's ads"
    )
    parser.add_argument("--only", choices=CASES, action="append", help="a case to run")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    for name in arguments.only or CASES:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
            trial = Trial(arguments.program.resolve(), Path(scratch), SIZES[arguments.size])
            print(target_table(CASES[name](trial)), flush=True)


if __name__ == "__main__":
    main()
