"""Random rows, and random questions with the replies that the model gives them."""

import re
from urllib.parse import parse_qsl

from buckets import edges, first_date, floor, label
from model import FIELDS, IDS, MEASURES, Refusal, Run
from server import iso, row

VALUES = {
    "country": ["US", "US", "US", "us", "IN", "BR", "NA", "A,B", None],
    "device": ["mobile", "mobile", "Mobile", "desktop", "tablet", None],
    "ip": [None, *(f"192.0.2.{i}" for i in range(9))],
}
STATUS = {True: "final", False: "provisional"}
ZONES = ["UTC"] * 4 + ["America/New_York", "Asia/Kathmandu", "Europe/Berlin", "Australia/Lord_Howe"]


def some_ads(rng, count):
    ads = []
    for i in range(count):
        account = rng.choice([1, 1, 1, 9, 10, "acme", None])
        campaign = rng.choice([f"{account}-1", f"{account}-2", "shared", None])
        ad = rng.choice([i, 10**6 + i, f"ad{i:03}", str(2**53 + i), str(2**70 + i)])
        ads.append({"account": account, "campaign": campaign, "ad": ad})
    return ads


def some_rows(rng, count, begin, end, ads, size=60):
    """Skewed as clicks are, and crowded into a few windows so that keys repeat."""
    hot = [begin + (end - begin) * i // 5 // size * size for i in range(5)]
    return [
        row(
            rng.choice(hot) if rng.random() < 0.5 else rng.randrange(begin, end, size),
            rng.choice([0, 1, 1, 1, 1, 2, 3, rng.randrange(300)]),
            invalid=rng.choice([0, 0, 0, 0, 1, rng.randrange(70)]),
            cost=rng.choice([0, rng.randrange(2 ** rng.randrange(1, 45))]),
            **{name: rng.choice(values) for name, values in VALUES.items()},
            **ads[int(len(ads) * rng.random() ** 3)],
        )
        for _ in range(count)
    ]


def order(field, value):
    text = b"" if value is None else str(value).encode()
    return len(text) if field in IDS else 0, text


def spell(value):
    return "null" if value is None else str(value).replace(",", "\\,")


def add_up(rows, measures):
    return {m: sum(r[m] for r in rows) for m in measures}


class Question:
    """A random request."""

    def __init__(self, rng, begin, end, ads, source="best"):
        self.route = rng.choice([self.counts, self.clicks, self.clicks, self.top])
        units = ["minute", "hour", "hour", "day", "day", "week", "month", "total"]
        self.unit = "total" if self.route == self.top else rng.choice(units)
        self.rng, self.tz, self.subject = rng, rng.choice(ZONES), rng.choice(ads)
        a = rng.randrange(begin - 3600, end)
        b = a + 1 + rng.randrange(20 * 3600 if self.unit == "minute" else end - begin)
        if self.unit != "minute" and rng.random() < 0.5:
            size = rng.choice([3600, 86400])
            a, b = a - a % size, b - b % size + size
        if isinstance(source, Run) and rng.random() < 0.7:
            a, b, self.tz = source.begin, source.end, "UTC"
            b = min(b, a + 86400) if self.unit == "minute" else b
        self.source, self.final, self.runs = source, [], []
        self.cuts = edges(self.unit, a, b, self.tz)
        choices = {**VALUES, **{field: [ad[field] for ad in ads] for field in IDS}}
        self.filters = {
            field + rng.choice(["", "!"]): rng.sample(choices[field], rng.randint(1, 3))
            for field in rng.choices(FIELDS, k=rng.choice([0, 0, 1, 2]))
        }
        spelled = {name: ",".join(map(spell, values)) for name, values in self.filters.items()}
        self.params = {"from": iso(a), "to": iso(b), "tz": self.tz, **spelled}
        self.params["source"] = f"run:{source.name}" if isinstance(source, Run) else source

    def sums(self, model, groups, subject=None):
        filters = dict(self.filters)
        if subject:
            wanted = self.subject[subject]
            filters[subject] = [wanted] if wanted in filters.get(subject, [wanted]) else []
        found, self.final, self.runs = model.sums(self.cuts, groups, filters, self.source)
        return found

    def top(self, model):
        self.path = "/v1/top"
        by, sort = self.rng.choice(FIELDS + ("ad",) * 3), self.rng.choice(MEASURES)
        self.params.update(by=by, sort=sort, n=self.rng.choice([1, 3, 10, 1000]))
        rows = [{by: key[1], **sums} for key, sums in self.sums(model, [by]).items() if sums[sort]]
        rows.sort(key=lambda r: (-r[sort], order(by, r[by])))
        return {"by": by, "status": STATUS[self.final[0]], "top": rows[: self.params["n"]]}

    def counts(self, model):
        self.path = f"/v1/ads/{self.subject['ad']}/counts"
        self.params["granularity"] = self.unit
        found, rows = self.sums(model, [], "ad"), []
        for i, t in enumerate(self.cuts[:-1]):
            start = floor(self.unit, t, self.tz) if self.unit in ("week", "month") else t
            sums = {"count" if m == "valid" else m: n for m, n in found[i,].items()}
            rows.append({"start": label(start, self.tz), **sums, "final": self.final[i]})
        ad, totals = self.subject["ad"], add_up(rows, ("count", *MEASURES[1:]))
        return {"ad": ad, "counts": rows, "totals": totals}

    def bucket_name(self, i):
        if self.unit in ("day", "week", "month"):
            return str(first_date(self.unit, self.cuts[i], self.tz))
        return label(self.cuts[i], self.tz)

    def clicks(self, model):
        groups = self.rng.sample(FIELDS, self.rng.choice([0, 1, 1, 2, 3]))
        account = self.rng.choice([self.subject["account"], None])
        self.params.update(granularity=self.unit, **{"groupBy": ",".join(groups)} if groups else {})
        self.path = f"/v1/accounts/{account}/clicks" if account else "/v1/clicks"
        found = self.sums(model, groups, account and "account")
        every_bucket = [(i,) for i in range(len(self.cuts) - 1)]
        keys = [k for k, v in found.items() if any(v.values())] if groups else every_bucket
        keys.sort(key=lambda k: (k[0], *map(order, groups, k[1:])))
        rows = [
            {
                "bucket": self.bucket_name(k[0]),
                **dict(zip(groups, k[1:], strict=True)),
                **found[k],
                "status": STATUS[self.final[k[0]]],
            }
            for k in keys
        ]
        totals, status = add_up(rows, MEASURES), STATUS[all(self.final)]
        return {"series": rows, "matched": len(rows), "totals": totals, "status": status}

    def check(self, server, model):
        """Returns what came of it."""
        try:
            want = self.route(model)
        except Refusal as refusal:
            # Where a request has two faults, the contract doesn't say which is named.
            either = {(409, "not_final"), (410, "expired")} if self.source == "final" else set()
            reply = server.ask(self.path, self.params)
            assert reply.error in {refusal.args, *either}, self.params
            if reply.status == 410 and (advice := re.search(r", with (\S+)$", reply.message)):
                server.get(self.path, self.params | dict(parse_qsl(advice[1])))
                return "advised"
            return refusal.args[1]
        want.update({"from": label(self.cuts[0], self.tz), "to": label(self.cuts[-1], self.tz)})
        want["tz"] = self.tz
        got = server.get(self.path, self.params)
        assert {key: got[key] for key in want} == want, (self.path, self.params)
        assert got["runs"] == self.runs
        codes = [warning["code"] for warning in got.get("warnings", [])]
        assert codes == ["coarse_run"] * model.passes_over_a_run(self.cuts, self.source)
        return STATUS[any(self.final)]
