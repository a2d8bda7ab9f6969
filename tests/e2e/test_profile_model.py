"""Random edits of profiles, and random listings of them, compared with the model."""

import json
from decimal import Decimal

from model import CONFIG, IDS, passes
from report_model import PROFILE_FIELDS, ReportModel, kind_of, matches, sees
from server import at, lines
from test_report_model import SECRET, ZONES, token
from workload import some_rows, spell

ACCOUNTS = [1, 9, 10, 200, "acme", "007", str(2**60)]
CAMPAIGNS = [*range(1, 30), "shared", "Autumn"]
WORDS = ["Red", "BOOTS", "boots", "Straße", "STRASSE", "İzmir", "ılık", "Café", "Cafe\u0301"]
WORDS += ["ΟΔΟΣ", "靴", "300×250", "10", "50%", 'a "b"', "x,y", "Total", "back\\slash"]


class Directory:
    """A server and its model."""

    def __init__(self, new, rng):
        self.rng, self.model = rng, ReportModel()
        measures = [{"name": "cost", "decimals": 2}]
        config = {"measures": measures, "budgets": {"measure": "cost"}}
        self.server = new({**CONFIG, **config, "auth": {"secret_file": "secrets"}})
        (self.server.folder / "secrets").write_text(SECRET)
        self.server.token = token("admin", None)
        self.server.start()
        self.ads = [
            {
                "account": rng.choice([*ACCOUNTS, 1, 1, 1, None]),
                "campaign": rng.choice([*CAMPAIGNS, None]),
                "ad": rng.choice([i, f"ad{i}", str(2**53 + i)]),
            }
            for i in range(2000)
        ]

    def send_totals(self):
        begin = at("2024-10-14")
        rows = some_rows(self.rng, 150, begin, begin + 3600, self.rng.sample(self.ads, 300))
        rows = [{**r, "valid": 1, "cost": 0} for r in rows]
        assert self.server.send(*rows)["raised"] == self.model.send(rows)

    def some_value(self, field):
        rng = self.rng
        if rng.random() < 0.2:
            return rng.choice([None, None, ""])
        if field == "name":
            name = " ".join(rng.choices(WORDS, k=rng.choice([1, 2, 3, 40])))
            return rng.choice([name, name, f"  {name} "])
        choices = {"tz": ZONES, "currency": ["INR", "usd", "Eur"]}
        return rng.choice(choices.get(field, [0, 500, 0.01, rng.randrange(10**9) / 100]))

    def some_edit(self, ads):
        """Some name the wrong owner for an ad that has one, and some leave its campaign out."""
        rng = self.rng
        ids, kind = dict(rng.choice(ads)), rng.choices(IDS, [1, 4, 25])[0]
        if kind != "ad":
            ids = {"account": rng.choice([*ACCOUNTS, "no ads"]), "campaign": rng.choice(CAMPAIGNS)}
            ids = {"account": ids["account"]} if kind == "account" else ids
        elif ids["ad"] in self.model.owners:
            ids |= rng.choice([{}] * 20 + [{"campaign": None}, {"campaign": 99}, {"account": 99}])
        fields = [field for field in PROFILE_FIELDS[kind] if kind == "ad" or rng.random() < 0.7]
        named = {name: subject for name, subject in ids.items() if subject is not None}
        return named | {field: self.some_value(field) for field in fields}

    def edit(self, count):
        ads = [ad for ad in self.ads if ad["account"]]
        rows = [self.some_edit(ads) for _ in range(count)]
        reply = self.server.call("POST", "/v1/profiles", lines(rows)).json
        codes = [self.model.describe(row) for row in rows]
        errors = [(line, code) for line, code in enumerate(codes, 1) if code]
        assert [(error["line"], error["code"]) for error in reply["errors"]] == errors[:100]
        assert (reply["accepted"], reply["rejected"]) == (count - len(errors), len(errors))

    def move(self):
        with_rows = {key[3] for key in self.model.stream}
        for ad in self.rng.sample([ad for ad in self.ads if ad["ad"] in with_rows], 4):
            account = self.rng.choice([ad["account"] or 1, *self.rng.sample(ACCOUNTS, 2)])
            owner = {"account": account, "campaign": self.rng.choice(CAMPAIGNS)}
            self.server.ok("PUT", f"/v1/ads/{ad['ad']}/owner", owner)
            self.model.move(ad["ad"], **owner)
            ad.update(owner)

    def some_search(self, rows):
        rng, row = self.rng, self.rng.choice(rows)
        if not row["name"] or rng.random() < 0.3:
            return str(row[kind_of(row)])
        start = rng.randrange(len(row["name"]))
        part = row["name"][start : start + rng.randint(1, 12)].strip() or "nowhere"
        return rng.choice([part, part.upper(), part.lower()])

    def get(self, params, accounts=None):
        self.server.token = token("read", accounts)
        reply = self.server.ask("/v1/profiles", params)
        self.server.token = token("admin", None)
        assert reply.status == 200, (params, reply.body)
        return json.loads(reply.body, parse_float=Decimal)["profiles"]

    def check_some_listing(self, rows):
        rng, params = self.rng, {}
        accounts = rng.choice([None, None, rng.sample(ACCOUNTS, 1), rng.sample(ACCOUNTS, 3)])
        if rng.random() < 0.5:
            params["q"] = self.some_search(rows)
            rows = [row for row in rows if matches(row, params["q"])]
        if kind := rng.choice([None, None, *IDS, "ad"]):
            params["kind"], rows = kind, [row for row in rows if kind_of(row) == kind]
        for field, values in (("account", ACCOUNTS), ("campaign", CAMPAIGNS)):
            if rng.random() < 0.3:
                name = field + rng.choice(["", "!"])
                listed = rng.sample([*values, None, "unknown"], rng.randint(1, 4))
                params[name] = ",".join(map(spell, listed))
                rows = [row for row in rows if passes({field: row.get(field)}, {name: listed})]
        rows = [row for row in rows if sees(accounts, row["account"])]
        if rng.random() < 0.3:
            params["ids"] = "string"
            rows = [row | {k: str(row[k]) for k in IDS if row.get(k) is not None} for row in rows]
        assert self.get(params, accounts) == rows[:100], (params, accounts)
        size = len(rows) // 3 + rng.randint(1, 4)
        for offset in range(0, len(rows) + size, size):
            page = {**params, "n": size, "offset": offset}
            assert self.get(page, accounts) == rows[offset : offset + size], (page, accounts)

    def check(self):
        rows = self.model.listing()
        assert self.get({"n": 10_000}) == rows
        for _ in range(8):
            self.check_some_listing(rows)


def test_random_listings_of_profiles_match_the_model(new, rng):
    directory = Directory(new, rng)
    server = directory.server
    restarts = [lambda: server.kill().start(), server.compact, lambda: server.stop().start()]
    for count, restart in zip([30, 2500, 1, 400, 1500, 10], restarts * 2, strict=True):
        directory.send_totals()
        directory.edit(count)
        directory.move()
        directory.check()
        restart()
        directory.check()
    assert sum(map(bool, directory.model.profiles.values())) > 1000
