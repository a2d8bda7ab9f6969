"""Profiles and reports, worked out row by row. Money and ratios are exact fractions."""

import operator
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from buckets import edges, first_date, floor, following, label, local
from model import IDS, MEASURES, Model, Refusal, Run
from workload import STATUS, order

RATIOS = {
    "cpc": (1, "cost", "valid"),
    "fraud": (1, "invalid", "valid"),
    "waste": (1000, "cost", "invalid"),
    "reach": (10**9, "valid", "cost"),
}
FIGURES = (*MEASURES, *RATIOS)
CLOCK_GROUPS = ("hour_of_day", "weekday")
NOMINAL = {"minute": 60, "hour": 3600, "day": 86400, "week": 604800}
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
PROFILE_FIELDS = {
    "account": ("name", "tz", "currency"),
    "campaign": ("name", "daily_budget", "total_budget"),
    "ad": ("name",),
}


@dataclass
class Request:
    route: str  # counts, clicks or top
    path: dict = field(default_factory=dict)  # the account or the ad that it names
    accounts: list | None = None  # the token's, or None for all
    filters: dict = field(default_factory=dict)
    source: str | Run = "best"
    span: tuple = ()
    period: str | None = None
    tz: str = "UTC"
    granularity: str = "total"
    clip: bool = False
    groups: list = field(default_factory=list)
    names: bool = False
    order: list = field(default_factory=list)  # on top, the one measure that it sorts by
    having: list = field(default_factory=list)  # of (figure, comparison, decimal text)
    compare: bool = False


def midnight(day, tz):
    noon = datetime(day.year, day.month, day.day, 12, tzinfo=ZoneInfo(tz))
    return floor("day", int(noon.timestamp()), tz)


def months_before(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return day.replace(year=year, month=month + 1, day=1)


def span_of_period(period, now, tz):
    today, monday, first = (first_date(unit, now, tz) for unit in ("day", "week", "month"))
    tomorrow = today + timedelta(1)
    named = {
        "today": (today, tomorrow),
        "yesterday": (today - timedelta(1), today),
        "this_week": (monday, tomorrow),
        "last_week": (monday - timedelta(7), monday),
        "this_month": (first, tomorrow),
        "last_month": (months_before(first, 1), first),
    }
    days = named.get(period) or (today - timedelta(int(period.split("_")[1])), today)
    return tuple(midnight(day, tz) for day in days)


def span_before(begin, end, tz):
    first, after = local(begin, tz).date(), local(end, tz).date()
    if all(floor("month", t, tz) == t for t in (begin, end)):
        months = (after.year - first.year) * 12 + after.month - first.month
        return midnight(months_before(first, months), tz), begin
    if all(floor("day", t, tz) == t for t in (begin, end)):
        return midnight(first - (after - first), tz), begin
    return begin - (end - begin), begin


def cut(unit, span, tz, clip):
    cuts = edges(unit, *span, tz)
    if clip:
        cuts[0], cuts[-1] = edges("total", *span, tz)
    return cuts


def has_few_buckets(unit, span, tz):
    (t, end), count = span, 0
    while t < end and count <= 200:
        t, count = following(unit, t, tz), count + 1
    return count <= 200


def rank(name, value):
    return value if name in CLOCK_GROUPS else order(name, value)


@cache
def fold(text):
    undotted = text.translate(str.maketrans("İı", "ii"))
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", undotted).casefold())


def kind_of(row):
    return next(kind for kind in reversed(IDS) if kind in row)


def matches(row, text):
    return str(row[kind_of(row)]) == text or fold(text) in fold(row["name"] or "")


def sees(accounts, account):
    return accounts is None or account in accounts


class ReportModel(Model):
    def __init__(self, decimals=0):
        super().__init__()
        self.decimals = decimals  # of cost, which the tables hold as whole units
        self.profiles = {}  # by (kind, account, id), the fields that are set
        self.homes = defaultdict(dict)  # by ad and by account, oldest first: its campaign there

    def lodge(self, ad, account, campaign):
        self.homes[ad].pop(account, None)
        self.homes[ad][account] = campaign

    def send(self, rows, run=None):
        for r in rows:
            if r["account"] not in self.homes[r["ad"]]:
                self.lodge(r["ad"], r["account"], r["campaign"])
        return super().send(rows, run)

    def move(self, ad, account, campaign):
        super().move(ad, account, campaign)
        self.lodge(ad, account, campaign)

    def describe(self, row):
        """Takes a row of POST /v1/profiles. Returns the code that rejects it, or None."""
        kind = kind_of(row)
        if kind == "ad":
            named = row["account"], row.get("campaign")
            if row["ad"] not in self.owners:
                self.move(row["ad"], *named)
            account, campaign = self.owners[row["ad"]]
            if named not in ((account, campaign), (account, None)):
                return "owner_conflict"
        profile = self.profiles.setdefault((kind, row["account"], row[kind]), {})
        for name in PROFILE_FIELDS[kind]:
            value = row.get(name, "")
            if value is None:
                profile.pop(name, None)
            elif value := str(value).strip():
                read = {"currency": str.upper, "name": str, "tz": str}.get(name, Fraction)
                profile[name] = read(value)
        return None

    def profile(self, kind, account, subject):
        return self.profiles.get((kind, account, subject), {})

    def account_of(self, ad, accounts):
        """Its owner, or else the last that had it, among these accounts."""
        had = [*self.homes.get(ad, ()), *self.owners.get(ad, ())[:1]]
        return next((account for account in reversed(had) if sees(accounts, account)), None)

    def listed(self):
        """The ids that have rows or a profile, and the owners of ads, each with its wider ids."""
        found = set(self.profiles)
        owned = {(*owner, ad) for ad, owner in self.owners.items()}
        filed = {key[1:4] for run in self.staged for key in run.rows}
        for account, campaign, ad in owned | filed:
            ids = zip(IDS, (account, campaign, ad), strict=True)
            found.update((kind, account, subject) for kind, subject in ids if subject is not None)
        for kind, account, subject in found:
            campaign = self.homes[subject][account] if kind == "ad" else subject
            yield dict(zip(IDS[: IDS.index(kind) + 1], (account, campaign, subject), strict=False))

    def listing(self):
        """The rows of GET /v1/profiles, for a token that has every account."""
        rows = []
        for ids in sorted(self.listed(), key=lambda ids: [order(k, ids.get(k)) for k in IDS]):
            kind = kind_of(ids)
            profile = self.profile(kind, ids["account"], ids[kind])
            rows.append(ids | {name: profile.get(name) for name in PROFILE_FIELDS[kind]})
        return rows


class Reading:
    """The rows of one range, each under (bucket, *groups), with what is known of their sources."""

    def __init__(self, model, request, unit, span, tz):
        clock = [group for group in CLOCK_GROUPS if group in request.groups]
        if clock:
            unit = "hour" if "hour_of_day" in clock else "day"
        self.cuts = cut(unit, span, tz, request.clip or clock)
        buckets = [model.sources(bucket, request.source) for bucket in pairwise(self.cuts)]
        self.final = [set(bucket.values()) <= set(model.in_force) for bucket in buckets]
        self.runs = {run for bucket in buckets for run in bucket.values()}
        self.passes_over_a_run = request.source == "best" and any(
            not run and model.run_at(t) for bucket in buckets for t, run in bucket.items()
        )
        self.rows = defaultdict(list)
        starts = [local(t, tz) for t in self.cuts]
        for key, fields, counts in model.read(buckets, request.filters):
            in_path = request.path.items() <= fields.items()
            if any(counts) and in_path and sees(request.accounts, fields["account"]):
                i = bisect_right(self.cuts, key[0]) - 1
                fields.update(hour_of_day=starts[i].hour, weekday=starts[i].isoweekday())
                groups = (fields[group] for group in request.groups)
                self.rows[0 if clock else i, *groups].append((fields["account"], counts))
        if clock:
            self.cuts, self.final = [self.cuts[0], self.cuts[-1]], [all(self.final)]

    def every_row(self):
        return [row for rows in self.rows.values() for row in rows]


class Report:
    """What a request must get, before any paging: `outer` fields, and `rows` with `fields`."""

    def __init__(self, model, request, now):
        self.model, self.request = model, request
        self.tz = tz = self.zone()
        span = span_of_period(request.period, now, tz) if request.period else request.span
        self.unit, self.current = self.read(span)
        self.readings, cuts = [self.current], self.current.cuts
        self.outer = {"tz": tz, **self.ends(self.current), **self.subject()}
        if request.compare:
            before = Reading(model, request, "total", span_before(cuts[0], cuts[-1], tz), tz)
            self.readings.append(before)
            self.outer["previous"] = {**self.ends(before), "status": STATUS[all(before.final)]}
        used = {run for reading in self.readings for run in reading.runs}
        self.outer["runs"] = [run.name for run in model.staged if run in used]
        self.outer["asOf"] = label(max(key[0] for key in model.stream), tz)
        self.warnings = ["coarse_run"] * any(r.passes_over_a_run for r in self.readings)
        self.list_name, self.fields, self.rows = getattr(self, request.route)()

    def account(self):
        """The one that is asked about, or None if the token can't see it."""
        request, filters = self.request, self.request.filters
        if "account" in request.path:
            return request.path["account"]
        left = set(filters.get("account", ())) - set(filters.get("account!", ()))
        if len(left) == 1:
            return next((account for account in left if sees(request.accounts, account)), None)
        if "ad" in request.path:
            return self.model.account_of(request.path["ad"], request.accounts)
        raise Refusal(400, "bad_parameter")

    def zone(self):
        if self.request.tz != "account":
            return self.request.tz
        account = self.account()
        return self.model.profile("account", account, account).get("tz", "UTC")

    def read(self, span):
        units = [self.request.granularity]
        if units == ["auto"]:
            units = [*(unit for unit in NOMINAL if has_few_buckets(unit, span, self.tz)), "month"]
        for unit in units:
            try:
                return unit, Reading(self.model, self.request, unit, span, self.tz)
            except Refusal as refusal:
                if refusal.args[1] != "expired" or unit == units[-1]:
                    raise

    def ends(self, reading):
        return {"from": label(reading.cuts[0], self.tz), "to": label(reading.cuts[-1], self.tz)}

    def subject(self):
        found = dict(self.request.path)
        for kind, subject in self.request.path.items() if self.request.names else ():
            found[f"{kind}_name"] = self.name(kind, subject, [self.account()])
        return found

    def name(self, kind, subject, accounts):
        names = {self.model.profile(kind, account, subject).get("name") for account in accounts}
        return names.pop() if len(names) == 1 else None

    def figures(self, rows):
        found = {m: sum(counts[i] for _, counts in rows) for i, m in enumerate(MEASURES)}
        found["cost"] = Fraction(found["cost"], 10**self.model.decimals)
        for name, (factor, dividend, divisor) in RATIOS.items():
            has_value = found[divisor] > 0
            found[name] = Fraction(factor * found[dividend], found[divisor]) if has_value else None
        return found

    def compared(self, rows_of):
        current, *previous = (self.figures(rows_of(reading)) for reading in self.readings)
        return current | {"previous": previous[0]} if previous else current

    def group_fields(self):
        for group in self.request.groups:
            yield group
            if self.request.names and group in IDS:
                yield f"{group}_name"

    def grouped(self):
        """A row for each group with figures, or else for each bucket, in the usual order."""
        groups, rows = self.request.groups, []
        keys = {key for reading in self.readings for key in reading.rows}
        keys = keys if groups else [(i,) for i in range(len(self.current.final))]
        for key in sorted(keys, key=lambda key: (key[0], *map(rank, groups, key[1:]))):
            row = dict(zip(("bucket", *groups), key, strict=True))
            accounts = {a for reading in self.readings for a, _ in reading.rows.get(key, ())}
            for kind in set(groups) & set(IDS) if self.request.names else ():
                row[f"{kind}_name"] = self.name(kind, row[kind], accounts)
            rows.append(row | self.compared(lambda reading, key=key: reading.rows.get(key, ())))
        return rows

    def starts(self):
        """The instant that labels each bucket."""
        cuts = self.current.cuts[:-1]
        return cuts if self.unit == "total" else [floor(self.unit, t, self.tz) for t in cuts]

    def meets_having(self, row):
        return all(
            row[name] is not None and COMPARISONS[comparison](row[name], Fraction(bound))
            for name, comparison, bound in self.request.having
        )

    def ordered(self, rows):
        for key in reversed(self.request.order):
            name, descending = key.lstrip("-"), key.startswith("-")
            if name in self.request.groups:
                rows.sort(key=lambda row, name=name: rank(name, row[name]), reverse=descending)
            else:
                known = [row for row in rows if row[name] is not None]
                known.sort(key=operator.itemgetter(name), reverse=descending)
                rows = known + [row for row in rows if row[name] is None]
        return rows

    def clicks(self):
        rows = self.ordered([row for row in self.grouped() if self.meets_having(row)])
        starts, final = self.starts(), self.current.final
        for row in rows:
            row.update(bucket=starts[row["bucket"]], status=STATUS[final[row["bucket"]]])
        self.outer.update(granularity=self.unit, status=STATUS[all(final)], matched=len(rows))
        self.outer["totals"] = self.compared(Reading.every_row)
        return "series", ["bucket", *self.group_fields(), *FIGURES, "status"], rows

    def counts(self):
        def renamed(row):
            return {"count" if k == "valid" else k: v for k, v in row.items() if k != "bucket"}

        buckets = zip(self.starts(), self.grouped(), self.current.final, strict=True)
        rows = [{"start": t, **renamed(row), "final": final} for t, row, final in buckets]
        self.outer["window_seconds"] = NOMINAL.get(self.unit)
        self.outer["totals"] = renamed(self.compared(Reading.every_row))
        if self.request.granularity == "auto":
            self.outer["granularity"] = self.unit
        return "counts", ["start", "count", *FIGURES[1:], "final"], rows

    def top(self):
        fields, sort = [*self.group_fields(), *FIGURES], self.request.order[0].lstrip("-")
        rows = [{name: row[name] for name in fields} for row in self.grouped() if row[sort]]
        self.outer.update(by=self.request.groups[0], status=STATUS[self.current.final[0]])
        return "top", fields, self.ordered(rows)
