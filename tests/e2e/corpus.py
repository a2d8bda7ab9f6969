"""Loads tests/corpus, whose README says what it holds."""

import json
import re
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "corpus"
KEY = ("ad", "start", "country", "os", "reason", "ip", "user_agent", "why")


def by_key(lines):
    """Numbers stay as they were written. Of a key's totals, the last one counts."""
    rows = (json.loads(line, parse_int=str, parse_float=str) for line in lines)
    return {tuple(row.get(name) for name in KEY): row for row in rows}


def in_any_stream(totals):
    return {key: row for key, row in totals.items() if not row["ad"].startswith("batch-")}


class Corpus:
    """`reviews` are given with --verdicts, and each of `warnings` is a word in one. `warned` is
    what invalid clicks add to the measures that leave `money` out."""

    def __init__(self, folder, reviews=(), warned=None, warnings=()):
        self.name, self.config, self.clicks = (
            folder.name,
            folder / "config.json",
            folder / "clicks.jsonl",
        )
        self.reviews = [folder / name for name in reviews]
        self.flags = [word for path in self.reviews for word in ("--verdicts", path)]
        self.warned, self.warnings = warned or {}, warnings
        self.lines = self.clicks.read_bytes().splitlines()
        self.unreadable = [line for line in self.lines if b'"ad":"unreadable"' in line]
        self.totals = by_key((folder / "totals.jsonl").read_bytes().splitlines())
        self.stream_totals = folder / "stream-totals.jsonl"

    def check_batch(self, done, output):
        """`done` is the process that counted the corpus, and `output` the totals that it wrote."""
        assert done.returncode == 3, done.stderr
        assert by_key(output.splitlines()) == self.totals
        assert len(output.splitlines()) == len(self.totals)
        assert f"skipped lines: {len(self.unreadable)}" in done.stderr
        for word in self.warnings:
            assert re.search(rf"\b{word}\b", done.stderr), done.stderr

        warnings = [line for line in done.stderr.splitlines() if "money" in line]
        words = [word for line in warnings for word in re.findall(r"\w+(?:\.\d+)?", line)]
        assert not {"cost", "weight", "credits", "score", "bits"} & set(words), warnings
        for measure, amount in self.warned.items():
            assert measure in words and words.count(amount) == 1, warnings

    def check_stream(self, totals):
        """Takes the totals of a stream that kept the order of the clicks."""
        right = in_any_stream(self.totals)
        if self.stream_totals.exists():
            assert totals == right | by_key(self.stream_totals.read_bytes().splitlines())
        else:
            assert in_any_stream(totals) == right

    def check_recount(self, totals):
        """A final run keeps a dimension's values from before its `since`, so they are summed away.
        The server gives ids to clicks that have none, which settles their ties by chance."""
        config = json.loads(self.config.read_text())
        measures = [m if isinstance(m, str) else m["name"] for m in config["measures"]]
        added = {d["name"]: d["since"][:13] for d in config["dimensions"] if isinstance(d, dict)}

        def summed(rows):
            sums = defaultdict(Counter)
            for row in rows.values():
                early = {name: None for name, since in added.items() if row["start"][:13] < since}
                key = tuple((row | early).get(name) for name in ("account", "campaign", *KEY))
                if not row["ad"].endswith("-no-id"):
                    sums[key].update({m: Decimal(row[m]) for m in ("valid", "invalid", *measures)})
            return sums

        assert summed(totals) == summed(self.totals)


COLUMNS = Corpus(
    FOLDER,
    reviews=["reviews", "_appeal.tsv"],
    warned={"fee": "3.02", "dwell": "132"},
    warnings=["events"],
)
RULES = Corpus(FOLDER / "rules", warned={"impressions": "3"}, warnings=["shown"])
NAMES = Corpus(FOLDER / "names")
ALL = [COLUMNS, RULES, NAMES]
