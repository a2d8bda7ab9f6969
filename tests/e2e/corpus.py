"""Loads tests/corpus, whose README says what it holds."""

import json
import re
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "corpus"
CONFIG, CLICKS = FOLDER / "config.json", FOLDER / "clicks.jsonl"
VERDICT_FLAGS = ["--verdicts", FOLDER / "reviews", "--verdicts", FOLDER / "_appeal.tsv"]
UNREADABLE = [line for line in CLICKS.read_bytes().splitlines() if b'"ad":"unreadable"' in line]

# What invalid clicks add to the measures that leave `money` out.
WARNED = {"fee": "3.02", "dwell": "132"}


def by_key(lines):
    """Numbers stay as they were written. Of a key's totals, the last one counts."""
    rows = (json.loads(line, parse_int=str, parse_float=str) for line in lines)
    return {(row["ad"], row["start"], row["country"], row["os"]): row for row in rows}


def in_any_stream(totals):
    return {key: row for key, row in totals.items() if not row["ad"].startswith("batch-")}


TOTALS = by_key((FOLDER / "totals.jsonl").read_text().splitlines())


def check_batch(done, output):
    """`done` is the process that counted the corpus, and `output` the totals that it wrote."""
    assert done.returncode == 3, done.stderr
    assert f"skipped lines: {len(UNREADABLE)}" in done.stderr
    assert by_key(output.splitlines()) == TOTALS
    assert len(output.splitlines()) == len(TOTALS)

    warnings = [line for line in done.stderr.splitlines() if "money" in line]
    words = [word for line in warnings for word in re.findall(r"\w+(?:\.\d+)?", line)]
    assert not {"cost", "weight", "credits"} & set(words), warnings
    for measure, amount in WARNED.items():
        assert measure in words and words.count(amount) == 1, warnings
