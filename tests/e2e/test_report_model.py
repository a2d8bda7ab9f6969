"""Random reports, in every format and for every kind of token, compared with the model."""

import csv
import io
import json
import time
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

import jwt
import pytest
from buckets import edges, floor, following, label, local
from model import CONFIG, FIELDS, IDS, MEASURES, SIZES, Refusal, Run
from report_model import CLOCK_GROUPS, COMPARISONS, FIGURES, RATIOS, Report, ReportModel, Request
from server import at, iso, lines, row
from workload import VALUES, some_ads, some_rows, spell

HOUR, DAY = 3600, 86400
SECRET = "s" * 64
ZONES = [
    "America/New_York",
    "America/St_Johns",
    "Asia/Kathmandu",
    "Asia/Kolkata",
    "Australia/Lord_Howe",
    "Europe/Berlin",
]
ACCOUNTS = [1, 9, 10, "acme", 77]  # the last has only what is moved to it, or filed by a run
NAMES = ["Sale", "Sale", "Sale", "sale", 'Boots, "red"', "=1+1", "靴 300×250", "two\nlines", None]
PERIODS = ["today", "yesterday", "this_week", "last_week", "this_month", "last_month"]


class Rounded:
    """Equals a ratio that is written to 12 significant digits."""

    def __init__(self, exact):
        self.exact = exact

    def __eq__(self, written):
        if written is None:
            return False
        return abs(Fraction(written) - self.exact) * 10**15 <= self.exact * 5001

    def __repr__(self):
        return f"{float(self.exact):.12g}"


def flat(row):
    previous = {f"previous_{name}": value for name, value in row.get("previous", {}).items()}
    return {name: value for name, value in row.items() if name != "previous"} | previous


def read_cell(name, text):
    is_figure = name.removeprefix("previous_") in (*FIGURES, "count")
    return (Decimal(text) if text else None) if is_figure else text


def as_cell(name, value):
    if name.removeprefix("previous_") in (*FIGURES, "count"):
        return value
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)
    return f"'{text}" if text.startswith(tuple("=+-@")) else text


class Form:
    """How a report is to be written."""

    def __init__(self, report, params):
        self.report, self.format = report, params.get("format", "json")
        self.ids_as_text = "ids" in params
        previous = [f"previous_{name}" for name in FIGURES if report.request.compare]
        self.columns = report.fields + previous

    def value(self, name, value):
        if isinstance(value, dict):
            return self.written(value)
        if value is None:
            return None
        if name in RATIOS:
            return Rounded(value)
        if name in ("bucket", "start") and self.format != "columns":
            is_date = name == "bucket" and self.report.unit in ("day", "week", "month")
            tz = self.report.tz
            return str(local(value, tz).date()) if is_date else label(value, tz)
        return str(value) if name in IDS and self.ids_as_text else value

    def written(self, fields):
        return {name: self.value(name, value) for name, value in fields.items()}

    def check(self, reply, rows):
        assert reply.status == 200, reply.body
        check = self.check_csv if self.format == "csv" else self.check_json
        check(reply, [self.written(row) for row in rows])

    def check_csv(self, reply, rows):
        table = csv.DictReader(io.StringIO(reply.body.decode(), newline=""))
        got = [{name: read_cell(name, text) for name, text in row.items()} for row in table]
        assert got == [{k: as_cell(k, v) for k, v in flat(row).items()} for row in rows]
        assert sorted(table.fieldnames) == sorted(self.columns)
        assert [n for n in table.fieldnames if n in self.report.fields] == self.report.fields
        assert reply.headers.get("Clickroll-Warnings", "") == ",".join(self.report.warnings)

    def check_json(self, reply, rows):
        got = json.loads(reply.body, parse_float=Decimal)
        listed, warnings = got.pop(self.report.list_name), got.pop("warnings", [])
        assert got == self.written(self.report.outer)
        assert [warning["code"] for warning in warnings] == self.report.warnings
        if self.format == "columns":
            rows = [flat(row) for row in rows]
            assert listed == {name: [row[name] for row in rows] for name in self.columns}
        else:
            assert listed == rows
            for row in listed[:1]:
                assert [name for name in row if name != "previous"] == self.report.fields


def path_of(request):
    if request.route == "counts":
        return f"/v1/ads/{request.path['ad']}/counts"
    if request.path:
        return f"/v1/accounts/{request.path['account']}/clicks"
    return f"/v1/{request.route}"


def params_of(request):
    source = request.source
    params = {
        "tz": request.tz,
        "source": f"run:{source.name}" if isinstance(source, Run) else source,
        "period": request.period,
        "names": request.names and "true",
        **dict(zip(("from", "to"), map(iso, request.span), strict=False)),
        **{name: ",".join(map(spell, values)) for name, values in request.filters.items()},
    }
    if request.route == "top":
        params.update(by=request.groups[0], sort=request.order[0].lstrip("-"))
    else:
        params.update(
            granularity=request.granularity,
            clip=request.clip and "true",
            groupBy=",".join(request.groups),
            order=",".join(request.order),
            having=",".join(map("".join, request.having)),
            compare=request.compare and "previous",
        )
    return {name: value for name, value in params.items() if value}


def token(scope, accounts):
    claims = {"scope": scope, "accounts": accounts or "*", "exp": 2**32}
    return jwt.encode(claims, SECRET, "HS256")


class Advertisers:
    """A server and its model, with rows from `begin` to `end`."""

    def __init__(self, new, rng, begin, end, decimals=6, **config):
        self.rng, self.begin, self.end = rng, begin, end
        self.model, self.ads, self.seen = ReportModel(decimals), some_ads(rng, 40), Counter()
        ratios = {name: "{}*{}/{}".format(*terms) for name, terms in RATIOS.items()}
        config |= {"measures": [{"name": "cost", "decimals": decimals}], "ratios": ratios}
        self.server = new({**CONFIG, **config, "auth": {"secret_file": "secrets"}})
        (self.server.folder / "secrets").write_text(SECRET)
        self.server.token = token("admin", None)

    def start(self):
        self.server.start()
        self.send(some_rows(self.rng, 500, self.begin, self.end, self.ads))
        self.describe()
        return self

    def priced(self, rows):
        return [{**r, "cost": Decimal(r["cost"]).scaleb(-self.model.decimals)} for r in rows]

    def post(self, path, rows, run=None):
        body = lines({**r, "cost": f"{r['cost']:f}"} for r in self.priced(rows))
        assert self.server.ok("POST", path, body)["raised"] == self.model.send(rows, run)

    def send(self, rows):
        self.post("/v1/totals", rows)

    def describe(self):
        """Names are few, so that accounts often agree on that of a campaign or an ad."""
        rng = self.rng
        rows = [{"account": account, "tz": rng.choice([*ZONES, None])} for account in ACCOUNTS]
        for ad in (ad for ad in self.ads if ad["account"]):
            rows.append({kind: subject for kind, subject in ad.items() if subject is not None})
            if ad["campaign"]:
                rows.append({"account": ad["account"], "campaign": ad["campaign"]})
        rows = [{**r, "name": rng.choice(NAMES)} for r in rows]
        self.server.ok("POST", "/v1/profiles", lines(rows))
        assert not any([self.model.describe(r) for r in rows])

    def move(self):
        for ad in self.rng.sample(self.ads[:6], 3):
            ad.update(account=self.rng.choice(ACCOUNTS), campaign=self.rng.choice(["shared", 5]))
            owner = {"account": ad["account"], "campaign": ad["campaign"]}
            self.server.ok("PUT", f"/v1/ads/{ad['ad']}/owner", owner)
            self.model.move(ad["ad"], **owner)

    def finalise(self, grain):
        """Runs cover whole days, so that none cuts a window of another."""
        rng, size = self.rng, SIZES[grain]
        begin = rng.randrange(self.begin, self.end, DAY)
        end = min(begin + DAY * rng.randint(1, 3), self.end)
        run = Run(f"r{len(self.model.staged)}", begin, end, size, {})
        path = f"/v1/runs/{run.name}"
        self.server.ok("PUT", path, {"from": iso(begin), "to": iso(end), "grain": grain})
        ads = [{**ad, "account": 77} if i % 7 == 1 else ad for i, ad in enumerate(self.ads)]
        self.post(f"{path}/totals", some_rows(rng, 150, begin, end, ads, size), run)
        self.server.ok("POST", f"{path}/commit", {"force": True})
        self.model.staged.append(run)
        self.model.in_force.append(run)

    def withdraw(self):
        self.server.ok("POST", f"/v1/runs/{self.model.in_force.pop().name}/withdraw")

    def some_span(self, request):
        rng, tz = self.rng, request.tz if request.tz != "account" else self.rng.choice(ZONES)
        if request.source not in ("best", "stream") and self.model.staged and rng.random() < 0.8:
            run = request.source if request.source != "final" else self.model.staged[-1]
            begin = rng.choice([run.begin, (run.begin + run.end) // 2])
            return begin, begin + 2 * HOUR if request.granularity == "minute" else run.end
        lengths = {"minute": [2 * HOUR], "auto": [200 * 60, 200 * HOUR, DAY]}
        length = rng.choice(lengths.get(request.granularity, [5 * HOUR, 2 * DAY, 4 * DAY]))
        length = length + rng.randint(-90, 90) if rng.random() < 0.4 else rng.randint(1, length)
        begin = rng.choice(list(self.model.stream))[0] - rng.randrange(length)
        whole = rng.choices([None, "hour", "day"], [4, 1, 3])[0]
        if not whole or request.granularity == "minute":
            return begin, begin + length
        cuts = edges(whole, begin, begin + length, tz)
        return cuts[0], cuts[-1]

    def some_filters(self, path):
        rng = self.rng
        choices = {**VALUES, **{kind: [ad[kind] for ad in self.ads[:12]] for kind in IDS}}
        fields = [field for field in (*FIELDS, "account", "account") if field not in path]
        return {
            field + rng.choice(["", "!"]): rng.sample(choices[field], rng.randint(1, 3))
            for field in rng.choices(fields, k=rng.choice([0, 0, 0, 1, 1, 2]))
        }

    def some_request(self):
        rng = self.rng
        request = Request(rng.choice(["counts", "clicks", "clicks", "clicks", "clicks", "top"]))
        request.accounts = rng.choice([None, None, *(rng.sample(ACCOUNTS, n) for n in (1, 3))])
        if request.route == "counts":
            request.path = {"ad": rng.choice(self.ads[:7])["ad"]}
        elif request.route == "clicks" and rng.random() < 0.4:
            request.path = {"account": rng.choice(request.accounts or ACCOUNTS)}
        request.filters = self.some_filters(request.path)
        names_account = request.path or "account" in request.filters
        request.tz = rng.choice([*ZONES, "UTC", "UTC", *["account"] * (8 if names_account else 1)])
        named = rng.sample(self.model.staged, min(1, len(self.model.staged)))
        request.source = rng.choice(["best"] * 9 + ["stream", *named, *["final"] * len(named)])
        request.names = rng.random() < 0.6
        if request.route == "top":
            request.groups = [rng.choice([*FIELDS, "campaign", "ad"])]
            request.order = [f"-{rng.choice(MEASURES)}"]
        else:
            units = ["minute", "hour", "day", "week", "month", "auto", "auto", *["total"] * 5]
            request.granularity, request.clip = rng.choice(units), rng.random() < 0.4
        if request.route == "clicks":
            self.add_groups(request)
        request.span = self.some_span(request)
        return request

    def add_groups(self, request):
        rng, is_total = self.rng, request.granularity == "total"
        request.groups = rng.sample(FIELDS, rng.choice([0, 1, 1, 2, 3]))
        request.compare = is_total and rng.random() < 0.5
        if is_total and rng.random() < 0.4:
            request.groups += rng.sample(CLOCK_GROUPS, rng.randint(1, 2))
            rng.shuffle(request.groups)
        keys = rng.sample(["bucket", *request.groups, *FIGURES], rng.choice([0, 1, 1, 2, 3]))
        request.order = [rng.choice(["", "-"]) + key for key in keys]

    def some_bound(self, rows, name):
        """A figure of some row, or a decimal just to one side of it."""
        value = Fraction(self.rng.choice(rows)[name] or 0)
        digits = self.rng.choice([2, 12, 18, 18])
        context = Context(digits, self.rng.choice([ROUND_FLOOR, ROUND_CEILING]))
        return format(context.divide(value.numerator, value.denominator), self.rng.choice("ffe"))

    def ask(self, request, **params):
        self.server.token = token("read", request.accounts)
        params = params_of(request) | params
        self.asked = f"{path_of(request)} {params} for the accounts {request.accounts}"
        try:
            return self.server.ask(path_of(request), params)
        finally:
            self.server.token = token("admin", None)

    def check(self, request, having=FIGURES):
        try:
            self.seen[self.compare_with_model(request, having)] += 1
        except AssertionError:
            print(self.asked)
            raise

    def compare_with_model(self, request, having):
        """Returns what came of it."""
        rng, now = self.rng, self.server.now or int(time.time())
        try:
            report = Report(self.model, request, now)
        except Refusal as refusal:
            assert self.ask(request).error == refusal.args
            return refusal.args[1]
        if request.route == "clicks" and report.rows and rng.random() < 0.4:
            request.having = [
                (name, rng.choice(list(COMPARISONS)), self.some_bound(report.rows, name))
                for name in rng.choices(having, k=rng.choice([1, 1, 2]))
            ]
            report.list_name, report.fields, report.rows = report.clicks()
        params = rng.choice([{}, {"format": "json"}, {"format": "csv"}, {"format": "columns"}])
        params |= rng.choice([{}, {}, {"ids": "string"}])
        form = Form(report, params)
        for page, rows in self.some_pages(request.route, report.rows):
            form.check(self.ask(request, **params, **page), rows)
        return "rows" if report.rows else "no rows"

    def some_pages(self, route, rows):
        """Parameters, each with the rows that they must give. A walk goes past the end."""
        rng, size = self.rng, self.rng.randint(1, 5)
        if route == "top":
            return [rng.choice([({"n": size}, rows[:size]), ({}, rows[:100])])]
        if route == "counts" or rng.random() < 0.4:
            return [({}, rows)]
        if rng.random() < 0.4:
            return [({"limit": size}, rows[:size]), ({"offset": size}, rows[size:])]
        size += len(rows) // 4
        offsets = range(0, len(rows) + size, size)
        return [({"limit": size, "offset": i}, rows[i : i + size]) for i in offsets]

    def check_some(self, count):
        for _ in range(count):
            self.check(self.some_request())


@pytest.mark.parametrize(
    "first, decimals",
    [
        pytest.param("2024-10-03", 0, id="Lord Howe goes forward"),
        pytest.param("2024-10-30", 6, id="America goes back after a month ends"),
        pytest.param("2024-03-30", 2, id="Berlin goes forward and Lord Howe back"),
    ],
)
def test_random_reports_match_the_model(new, rng, first, decimals):
    days = 9 if first == "2024-03-30" else 6
    node = Advertisers(new, rng, at(first), at(first) + days * DAY, decimals).start()
    steps = [node.server.compact, node.move, node.describe]
    steps += [lambda grain=grain: node.finalise(grain) for grain in rng.sample(list(SIZES), 3)]
    steps += [node.move, node.withdraw, lambda: node.server.kill().start().compact()]
    node.check_some(10)
    for step in steps:
        step()
        node.send(some_rows(rng, 30, node.begin, node.end, node.ads))
        node.check_some(10)
    assert node.seen["rows"] > 50, node.seen


@pytest.mark.parametrize("decimals", [0, 6])
def test_ratios_too_close_for_doubles_are_ordered_and_filtered_exactly(new, rng, decimals):
    begin, largest = at("2024-10-14"), 2**48 - 1
    node = Advertisers(new, rng, begin, begin + DAY, decimals)
    node.server.start()
    for ad in range(24):
        step = rng.randrange(12)
        counts = {
            "valid": largest - step - 1,
            "invalid": largest - step - 2,
            "cost": largest - step,
        }
        minutes = range(begin, begin + 60 * rng.choice([1, 40, 100]), 60)
        node.send([row(t, ad=ad, ip=None, **counts) for t in minutes])
    for _ in range(2):
        for key in (sign + name for name in RATIOS for sign in ("", "-") * 2):
            request = Request("clicks", span=(begin, begin + DAY), groups=["ad"], order=[key])
            node.check(request, having=list(RATIOS))
        node.server.compact()
    rows = Report(node.model, Request("clicks", span=request.span, groups=["ad"]), 0).rows
    assert len({r["cpc"] for r in rows}) > len({float(r["cpc"]) for r in rows})


def test_periods_follow_the_local_calendar(new, rng):
    begin, end = at("2024-09-25"), at("2024-11-05")
    node = Advertisers(new, rng, begin, end)
    node.server.set_clock(end)
    node.start()
    for day in ("2024-11-05", "2024-11-11", "2024-12-01", "2025-01-01"):
        for now in sorted(at(day) + rng.randrange(DAY) for _ in range(8)):
            node.server.set_clock(now)
            while (request := node.some_request()).granularity == "minute":
                pass
            request.period = rng.choice([*PERIODS, f"last_{rng.randint(1, 40)}_days"])
            request.span = ()
            node.check(request)


def test_the_previous_range_has_as_many_local_days_or_months(new, rng):
    node = Advertisers(new, rng, at("2024-08-01"), at("2024-12-01")).start()
    changes_of_clock = [at(f"2024-{day}T12:00") for day in ("10-06", "10-27", "11-03")]
    for tz in ZONES:
        for unit, most in (("day", 3), ("day", 1), ("month", 2)):
            begin = end = floor(unit, rng.choice(changes_of_clock) + rng.choice([0, DAY]), tz)
            for _ in range(rng.randint(1, most)):
                end = following(unit, end, tz)
            groups = [rng.choice(["campaign", "weekday"])]
            node.check(Request("clicks", span=(begin, end), tz=tz, groups=groups, compare=True))


def test_auto_takes_the_finest_granularity_that_retention_has_kept(new, rng):
    begin, end = at("2024-10-14"), at("2024-10-22")
    node = Advertisers(new, rng, begin, end, retention={"minute": "2d", "hour": "4d"})
    node.server.start()
    node.send(some_rows(rng, 500, begin, end, node.ads))
    node.server.compact()
    floors = node.server.ok("GET", "/v1/status")["floors"]
    node.model.floors |= {SIZES[tier]: at(floors[tier][:-1]) for tier in ("minute", "hour")}
    for _ in range(40):
        request = node.some_request()
        if request.route != "top":
            request.granularity, request.compare, request.order = "auto", False, []
            request.groups = [group for group in request.groups if group in FIELDS]
            request.tz, request.span = rng.choice(["UTC", request.tz]), node.some_span(request)
        node.check(request)


@pytest.fixture
def indian(new, rng):
    """Account 42 is in India, and owns ad 7."""
    node = Advertisers(new, rng, at("2024-10-14"), at("2024-10-15"))
    node.server.start()
    node.send([row(cost=1, ip=None)])
    node.server.ok("POST", "/v1/profiles", profile := {"account": 42, "tz": "Asia/Kolkata"})
    node.model.describe(profile)
    return node


@pytest.mark.parametrize("filters", [{"account!": [42]}, {"account": [1, 9]}])
def test_an_ad_has_its_owners_zone_though_a_filter_leaves_the_owner_out(indian, filters):
    span = indian.begin, indian.end
    indian.check(Request("counts", {"ad": 7}, filters=filters, span=span, tz="account"))


def test_filters_that_leave_no_account_have_no_zone(indian):
    span, filters = (indian.begin, indian.end), {"account": [42], "account!": [42]}
    indian.check(Request("clicks", filters=filters, span=span, tz="account"))
