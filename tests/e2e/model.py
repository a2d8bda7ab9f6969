"""What the store must hold, as a plain dictionary, and the sums that it must give."""

from bisect import bisect_right
from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from itertools import groupby, pairwise

from server import at

IDS = ("account", "campaign", "ad")
FIELDS = (*IDS, "country", "device", "ip")
ADDED = "os"  # a dimension that a store may gain; until then, it is unknown in every row
KEY = (*FIELDS, ADDED)
MEASURES = ("valid", "invalid", "cost")
CONFIG = {"dimensions": list(FIELDS[3:]), "measures": list(MEASURES[2:])}


SIZES = {"minute": 60, "hour": 3600, "day": 86400}


def fits(t, size, span):
    """Whether the window of this size that holds t lies wholly in the span."""
    return span[0] <= t - t % size <= span[1] - size


def as_read(field, value):
    fold = {"country": str.upper, "device": str.lower}.get(field)
    return fold(value) if fold and value else value


def start_of(row):
    return at(row["start"][:-1])


def upsert(table, rows):
    """Returns how many keys rose."""
    raised = set()
    for r in rows:
        key = (start_of(r), *(r[f] for f in FIELDS), r.get(ADDED))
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
    kind: str = "final"
    tz: str = "UTC"
    midnights: tuple = ()  # of a run by local days, from its begin to its end
    carried: tuple = ()
    committed: int = 0
    withdrawn: int = 0
    digest: str = ""

    def window(self, t):
        if self.midnights:
            i = bisect_right(self.midnights, t)
            return self.midnights[i - 1], self.midnights[i]
        return t - t % self.size, t - t % self.size + self.size

    def fills(self, t, span):
        """Whether it has a window that holds t, and lies wholly in the span."""
        if not self.begin <= t < self.end:
            return False
        begin, end = self.window(t)
        return span[0] <= begin and end <= span[1]

    def totals(self):
        return {m: sum(n[i] for n in self.rows.values()) for i, m in enumerate(MEASURES)}


class Model:
    def __init__(self):
        self.stream, self.floors = {}, dict.fromkeys(SIZES.values(), 0)
        self.staged, self.in_force = [], []  # in order of staging, and of commit
        self.committed = []  # every final run that has been in force, in order of commit
        self.day_edges = set()  # the midnights that have outlived their minutes
        self.since = None  # of the added dimension
        self.owners = {}  # by ad, its account and campaign in the stream
        self.accounts = defaultdict(set)  # by ad, all that it has had in the stream or in a run
        self.erased = {"account": set(), "ad": set()}
        self.former_ads = set()  # that went with their accounts; another may use their ids

    def is_erased(self, ids):
        return any(ids[kind] in erased for kind, erased in self.erased.items())

    def rejection(self, row, run=None):
        """The code that a row of the stream, or of a run, must be rejected with; or None."""
        if self.is_erased(row):
            return "erased"
        if row["account"] is None and row["ad"] in self.former_ads - self.owners.keys():
            return "erased"
        if run and run.kind == "final":
            return None
        if row.get(ADDED) and start_of(row) < self.since:
            return "too_early"
        return "expired" if not run and start_of(row) < self.floors[60] else None

    def send(self, rows, run=None):
        for r in rows:
            self.accounts[r["ad"]].add(r["account"])
            if not run:
                self.owners[r["ad"]] = r["account"], r["campaign"]
        return upsert(run.rows if run else self.stream, rows)

    def correct(self, run):
        self.stream = {k: v for k, v in self.stream.items() if not run.begin <= k[0] < run.end}
        self.stream.update(run.rows)
        self.owners.update({key[3]: key[1:3] for key, n in run.rows.items() if any(n)})
        run.expired = True

    def move(self, ad, account, campaign):
        def moved(key):
            return (key[0], account, campaign, *key[3:]) if key[3] == ad else key

        self.stream = {moved(key): counts for key, counts in self.stream.items()}
        self.owners[ad] = account, campaign
        self.accounts[ad].add(account)

    def is_invoiced(self, kind, subject):
        runs, i = [run for run in self.in_force if not run.expired], 1 + KEY.index(kind)
        return any(key[i] == subject and any(n) for run in runs for key, n in run.rows.items())

    def erase(self, kind, subject):
        """An account takes with it the ads that have never had another."""
        self.erased[kind].add(subject)
        for ad, accounts in list(self.accounts.items()):
            if (ad == subject) if kind == "ad" else (accounts == {subject}):
                self.former_ads.add(ad)
                self.owners.pop(ad, None)
                del self.accounts[ad]
        for table in [self.stream, *(run.rows for run in self.staged)]:
            for key in [key for key in table if key[1 + KEY.index(kind)] == subject]:
                del table[key]

    def carry(self, run, measure, source):
        """An ad has one owner in a run: that of its own rows, or else of the first one carried."""
        cuts = self.stored_cuts(run.begin, run.end, source)
        found, i = self.dump(cuts, {}, source), MEASURES.index(measure)
        owners = {key[3]: key[1:3] for key, n in run.rows.items() if any(n)}
        for key in sorted((key for key, n in found.items() if n[i]), key=lambda key: key[0]):
            owned = (key[0], *owners.setdefault(key[3], key[1:3]), *key[3:])
            counts = list(run.rows.get(owned, (0,) * len(MEASURES)))
            counts[i] = max(counts[i], found[key][i])
            run.rows[owned] = tuple(counts)
        run.carried = (measure,)

    def as_of(self, instant):
        """The runs as they stood then, over the present stream."""
        then = copy(self)
        then.in_force = [
            run
            for run in self.committed
            if run.committed <= instant and not 0 < run.withdrawn <= instant
        ]
        return then

    def run_at(self, t):
        return next((r for r in reversed(self.in_force) if r.begin <= t < r.end), None)

    def cuts_a_window(self, run):
        return any(
            (other := self.run_at(t)) and other.window(t)[0] != t for t in (run.begin, run.end)
        )

    def source_of(self, t, bucket, source):
        """The run that answers for minute t in a bucket, or None for the stream."""
        named = isinstance(source, Run)
        run = source if named else None if source == "stream" else self.run_at(t)
        if named and run.expired:
            raise Refusal(410, "expired")
        if run and run.fills(t, bucket):
            if run.expired:
                raise Refusal(410, "expired")
            return run
        if named or source == "final":
            raise Refusal(*(422, "unavailable") if named else (409, "not_final"))
        return None

    def keeps(self, t, stretch):
        """The stream needs a kept tier that fits, or a part of an hour that ends at day edges."""
        if any(t >= floor and fits(t, size, stretch) for size, floor in self.floors.items()):
            return True
        hour = t - t % 3600
        cut_at = {edge for edge in stretch if hour < edge < hour + 3600}
        return t >= self.floors[3600] and cut_at <= self.day_edges

    def sources(self, bucket, source):
        """The source of each minute."""
        found = {}
        for run, minutes in groupby(
            range(*bucket, 60), lambda t: self.source_of(t, bucket, source)
        ):
            minutes = list(minutes)
            stretch = minutes[0], minutes[-1] + 60
            for t in minutes if not run and stretch[0] < self.floors[60] else ():
                if not self.keeps(t, stretch):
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

    def read(self, buckets, filters):
        """Each key that its minute's source has and the filters pass: as sent, and as read."""
        sources = {t: run for bucket in buckets for t, run in bucket.items()}
        for run in dict.fromkeys(sources.values()):
            for key, counts in (run.rows if run else self.stream).items():
                if sources.get(key[0], "outside") is run:
                    fields = {f: as_read(f, v) for f, v in zip(KEY, key[1:], strict=True)}
                    if passes(fields, filters):
                        yield key, fields, counts

    def sums(self, cuts, groups, filters, source):
        """The measures by (bucket, *groups), whether each bucket is final, and the runs read."""
        buckets = [self.sources(bucket, source) for bucket in pairwise(cuts)]
        final = [all(run in self.in_force for run in set(b.values())) for b in buckets]
        used = {run for bucket in buckets for run in bucket.values()}
        found = defaultdict(lambda: dict.fromkeys(MEASURES, 0))
        for key, fields, counts in self.read(buckets, filters):
            total = found[(bisect_right(cuts, key[0]) - 1, *(fields[g] for g in groups))]
            for measure, count in zip(MEASURES, counts, strict=True):
                total[measure] += count
        return found, final, [run.name for run in self.staged if run in used]

    def dump(self, cuts, filters, source):
        """The counts by (start of the window, *key as it was sent)."""
        buckets = [self.sources(bucket, source) for bucket in pairwise(cuts)]
        found = defaultdict(lambda: (0,) * len(MEASURES))
        for (t, *values), _, counts in self.read(buckets, filters):
            key = (cuts[bisect_right(cuts, t) - 1], *values)
            found[key] = tuple(map(sum, zip(found[key], counts, strict=True)))
        return found

    def stored_cuts(self, begin, end, source):
        """The edges of the finest windows that the source has. A day edge splits its hour."""

        def window(t):
            run = self.run_at(t) if source == "best" else None if source == "stream" else source
            if run and not run.expired:
                return run, run.window(t)
            size = next(size for size, floor in self.floors.items() if t >= floor)
            begin = t - t % size
            edges = [e for e in self.day_edges if begin < e <= t] if size == 3600 else []
            return None, max([begin, *edges])

        return [*(next(minutes) for _, minutes in groupby(range(begin, end, 60), window)), end]
