"""What the store must hold, as a plain dictionary, and the sums that it must give."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise

from server import at

IDS = ("account", "campaign", "ad")
FIELDS = (*IDS, "country", "device", "ip")
MEASURES = ("valid", "invalid", "cost")
CONFIG = {"dimensions": list(FIELDS[3:]), "measures": list(MEASURES[2:])}


SIZES = {"minute": 60, "hour": 3600, "day": 86400}


def fits(t, size, span):
    """Whether the window of this size that holds t lies wholly in the span."""
    return span[0] <= t - t % size <= span[1] - size


def as_read(field, value):
    fold = {"country": str.upper, "device": str.lower}.get(field)
    return fold(value) if fold and value else value


def upsert(table, rows):
    """Returns how many keys rose."""
    raised = set()
    for r in rows:
        key = (at(r["start"][:-1]), *(r[f] for f in FIELDS))
        old = table.get(key, (0,) * len(MEASURES))
        table[key] = tuple(max(o, r[m]) for o, m in zip(old, MEASURES, strict=True))
        if table[key] != old:
            raised.add(key)
    return len(raised)


def passes(fields, filters):
    for name, listed in filters.items():
        field = name.rstrip("!")
        if (fields[field] in [as_read(field, v) for v in listed]) == name.endswith("!"):
            return False
    return True


class Refusal(Exception):
    """The status and the code that a request must get."""


@dataclass(eq=False)
class Run:
    name: str
    begin: int
    end: int
    size: int
    rows: dict
    expired: bool = False


class Model:
    def __init__(self):
        self.stream, self.floors = {}, dict.fromkeys(SIZES.values(), 0)
        self.staged, self.in_force = [], []  # in order of staging, and of commit

    def send(self, rows):
        return upsert(self.stream, rows)

    def correct(self, run):
        self.stream = {k: v for k, v in self.stream.items() if not run.begin <= k[0] < run.end}
        self.stream.update(run.rows)
        run.expired = True

    def move(self, ad, account, campaign):
        def moved(key):
            return (key[0], account, campaign, *key[3:]) if key[3] == ad else key

        self.stream = {moved(key): counts for key, counts in self.stream.items()}

    def run_at(self, t):
        return next((r for r in reversed(self.in_force) if r.begin <= t < r.end), None)

    def cuts_a_window(self, run):
        return any(self.run_at(t) and t % self.run_at(t).size for t in (run.begin, run.end))

    def source_of(self, t, bucket, source):
        """The run that answers for minute t in a bucket, or None for the stream."""
        named = isinstance(source, Run)
        run = source if named else None if source == "stream" else self.run_at(t)
        if named and run.expired:
            raise Refusal(410, "expired")
        if run and run.begin <= t < run.end and fits(t, run.size, bucket):
            if run.expired:
                raise Refusal(410, "expired")
            return run
        if named or source == "final":
            raise Refusal(*(422, "unavailable") if named else (409, "not_final"))
        return None

    def sources(self, bucket, source):
        """The source of each minute. The stream needs a tier that fits, and that is still kept."""
        found = {}
        for run, minutes in groupby(
            range(*bucket, 60), lambda t: self.source_of(t, bucket, source)
        ):
            minutes = list(minutes)
            stretch = minutes[0], minutes[-1] + 60
            for t in minutes if not run and stretch[0] < self.floors[60] else ():
                if not any(
                    t >= floor and fits(t, size, stretch) for size, floor in self.floors.items()
                ):
                    raise Refusal(410, "expired")
            found.update(dict.fromkeys(minutes, run))
        return found

    def passes_over_a_run(self, cuts, source):
        """Whether the stream is read at a minute where a run with rows is in force."""
        for bucket in pairwise(cuts) if source == "best" and self.in_force else ():
            for t, used in self.sources(bucket, source).items():
                if not used and (run := self.run_at(t)) and not run.expired:
                    return True
        return False

    def sums(self, cuts, groups, filters, source):
        """The measures by (bucket, *groups), whether each bucket is final, and the runs read."""
        buckets = [self.sources(bucket, source) for bucket in pairwise(cuts)]
        final = [all(run in self.in_force for run in set(b.values())) for b in buckets]
        sources = {t: run for bucket in buckets for t, run in bucket.items()}
        used = set(sources.values())
        runs = [run for run in self.staged if run in used]
        found = defaultdict(lambda: dict.fromkeys(MEASURES, 0))
        for run in [None, *runs]:
            for (t, *values), counts in (run.rows if run else self.stream).items():
                if sources.get(t, "outside") is not run:
                    continue
                fields = {f: as_read(f, v) for f, v in zip(FIELDS, values, strict=True)}
                if passes(fields, filters):
                    total = found[(bisect_right(cuts, t) - 1, *(fields[g] for g in groups))]
                    for measure, count in zip(MEASURES, counts, strict=True):
                        total[measure] += count
        return found, final, [run.name for run in runs]
