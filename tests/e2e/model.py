"""What the store must hold, as a plain dictionary, and the sums that it must give."""

from bisect import bisect_right
from collections import defaultdict

from server import at

IDS = ("account", "campaign", "ad")
FIELDS = (*IDS, "country", "device", "ip")
MEASURES = ("valid", "invalid", "cost")
CONFIG = {"dimensions": list(FIELDS[3:]), "measures": list(MEASURES[2:])}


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


class Model:
    def __init__(self):
        self.stream = {}

    def send(self, rows):
        return upsert(self.stream, rows)

    def sums(self, cuts, groups, filters):
        """The measures by (bucket, *groups)."""
        found = defaultdict(lambda: dict.fromkeys(MEASURES, 0))
        for (t, *values), counts in self.stream.items():
            if not cuts[0] <= t < cuts[-1]:
                continue
            fields = {f: as_read(f, v) for f, v in zip(FIELDS, values, strict=True)}
            if passes(fields, filters):
                total = found[(bisect_right(cuts, t) - 1, *(fields[g] for g in groups))]
                for measure, count in zip(MEASURES, counts, strict=True):
                    total[measure] += count
        return found
