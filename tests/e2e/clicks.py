"""Made-up raw clicks, and a naive count of them."""

import json
from collections import Counter

from server import at, iso

FIRST = at("2024-10-14")


def click(time=FIRST, **fields):
    usual = {"account": 42, "campaign": 81, "ad": 7, "country": "US", "device": "mobile"}
    return {**usual, "time": iso(time) if isinstance(time, int) else time, **fields}


def random_clicks(rng, count, seconds=3 * 3600, ads=300):
    """One ad is hot. Some have no id or owner, and some are copies that differ."""
    clicks = []
    for number in range(count):
        ad = 0 if rng.random() < 0.3 else rng.randrange(ads)
        one = click(
            FIRST + rng.randrange(seconds),
            id=f"c-{number}",
            ad=ad if ad % 3 else f"ad é{ad}",
            account=ad % 7 if rng.random() < 0.99 else 99,
            campaign=ad % 7 * 10 + ad % 2,
            country=rng.choice(["US", "DE", "NA", None]),
            invalid=rng.random() < 0.1,
            cost=rng.choice([0, 1, 300, 70000]),
        )
        if clicks and rng.random() < 0.1:
            earlier = rng.choice(clicks)
            one |= {key: earlier.get(key) for key in rng.choice([["id"], ["id", "time"]])}
        if rng.random() < 0.1:
            one |= dict.fromkeys(rng.choice([["id"], ["account"], ["account", "campaign"]]))
        clicks.append(one)
    return clicks


def _sized(one, *names):
    texts = (("" if one.get(name) is None else str(one[name])).encode() for name in names)
    return [(len(text), text) for text in texts]


def count(clicks, seconds=60, verdicts=(), span=(0, 2**40)):
    """The totals that a rollup must write, as a set of tuples."""

    def rank(one):
        names = ("ad", "account", "campaign", "country", "device")
        return one["time"], not one.get("invalid"), _sized(one, *names), one.get("cost", 0)

    firsts = {}
    for number, one in enumerate(sorted(clicks, key=rank)):
        firsts.setdefault(one.get("id") or number, one)
    kept = [one for one in firsts.values() if span[0] <= at(one["time"][:-1]) < span[1]]
    owners, sums = {}, Counter()
    for one in sorted(kept, key=lambda one: (one["time"], _sized(one, "account", "campaign"))):
        if (owner := (one.get("account"), one.get("campaign"))) != (None, None):
            owners.setdefault(one["ad"], owner)
        start = iso(at(one["time"][:-1]) // seconds * seconds)
        key = one["ad"], start, one.get("country"), one.get("device")
        sums[key, "invalid" if one.get("invalid") or one.get("id") in verdicts else "valid"] += 1
        sums[key, "cost"] += one.get("cost", 0)
    return {
        (*owners.get(key[0], (None, None)), *key, *(sums[key, m] for m in MEASURES))
        for key, _ in list(sums)
    }


MEASURES = ("valid", "invalid", "cost")
COLUMNS = ("account", "campaign", "ad", "start", "country", "device", *MEASURES)


def totals_in(text):
    rows = [{"cost": 0} | json.loads(line) for line in text.splitlines()]
    found = {tuple(row[name] for name in COLUMNS) for row in rows}
    assert len(found) == len(rows)
    return found
