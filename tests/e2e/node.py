"""A server and its model. Each step is taken on both, and the server must reply as foreseen."""

import json
from dataclasses import replace

from buckets import edges, local
from history_reads import check_dump
from model import ADDED, IDS, MEASURES, SIZES, Model, Refusal, start_of
from server import cli, iso, lines
from workload import order

HOUR, DAY = 3600, 86400
GRAINS = {size: name for name, size in SIZES.items()}


class Node:
    def __init__(self, server, begin):
        """No row or question goes back further than `begin`."""
        self.server, self.model, self.begin, self.newest = server, Model(), begin, 0

    def send(self, rows, run=None):
        codes = [self.model.rejection(r, run) for r in rows]
        kept = [r for r, code in zip(rows, codes, strict=True) if not code]
        if run and run.midnights:  # such a row may name its day by the date
            dated = ({**r, "start": str(local(start_of(r), run.tz).date())} for r in rows)
            rows = [pair[i % 2] for i, pair in enumerate(zip(rows, dated, strict=True))]
        path = f"/v1/runs/{run.name}/totals" if run else "/v1/totals"
        reply = self.server.call("POST", path, lines(rows)).json
        for error in reply["errors"]:
            assert error["code"] == codes[error["line"] - 1], (error, rows[error["line"] - 1])
        want = len(kept), self.model.send(kept, run)
        assert (reply["accepted"], reply["raised"]) == want, (reply, want)
        assert reply.get("erased", {"rows": 0})["rows"] == codes.count("erased")
        if not run:
            self.newest = max([self.newest, *map(start_of, kept)])
        return set(codes)

    def settle(self, kept):
        """Has retention catch up at once, so that the model knows where the floors are."""
        self.server.compact()
        model, age_from = self.model, min(self.server.now, self.newest)
        floor, old_minute_floor = 0, max(model.floors[60], self.begin)
        for name, size in reversed(SIZES.items()):
            partition = HOUR if name == "minute" else DAY
            ends = {k[0] - k[0] % partition + partition for k, n in model.stream.items() if any(n)}
            old = (t for t in ends if t <= age_from - kept[name])
            floor = model.floors[size] = max([floor, model.floors[size], *old])
        for tz in self.server.config["retention"]["zones"] if floor > old_minute_floor else ():
            days = edges("day", old_minute_floor, floor, tz)
            model.day_edges |= {t for t in days if old_minute_floor <= t < floor}
        for run in model.staged:
            run.expired |= run.end <= age_from - kept["final"]
        floors = self.server.ok("GET", "/v1/status")["floors"]
        want = {n: iso(f) if (f := model.floors[s]) else None for n, s in SIZES.items()}
        assert floors == want, (floors, want)

    def stage(self, run):
        spec = {"kind": run.kind, "from": run.begin, "to": run.end, "grain": GRAINS[run.size]}
        if run.midnights:
            first, last = (str(local(t, run.tz).date()) for t in (run.begin, run.end - 1))
            spec.update({"from": first, "to": last, "tz": run.tz})
        self.server.ok("PUT", f"/v1/runs/{run.name}", spec)
        self.model.staged.append(run)

    def carry(self, run, source):
        """Only the first time has an effect."""
        body = {"measures": ["cost"], **({"source": source} if source != "best" else {})}
        reply = self.server.call("POST", f"/v1/runs/{run.name}/carry", body)
        try:
            if not run.carried:
                self.model.carry(run, "cost", source)
        except Refusal as refusal:
            assert reply.error == refusal.args, reply.body
        else:
            assert reply.status == 200, reply.body
            assert reply.json["totals"] == run.totals(), (reply.json, run.totals())

    def check_diff(self, run):
        span = [run.begin, run.end]
        sides = [self.model.sums(span, ["account"], {}, s)[0] for s in (run, "stream")]
        keys = sorted(sides[0].keys() | sides[1].keys(), key=lambda key: order("account", key[1]))
        want = [
            (k[1], [(sides[0][k][m], sides[1][k][m]) for m in MEASURES])
            for k in keys
            if sides[0][k] != sides[1][k]
        ]
        got = self.server.ok("GET", f"/v1/runs/{run.name}/diff")["accounts"]
        assert [
            (a["account"], [(a[m]["run"], a[m]["against"]) for m in MEASURES]) for a in got
        ] == want

    def commit(self, run):
        """A run that is refused is dropped."""
        if run.kind == "final":
            status = 409 if self.model.cuts_a_window(run) else 200
        else:
            status = 410 if run.begin < self.model.floors[60] else 200
        reply = self.server.call("POST", f"/v1/runs/{run.name}/commit", {"force": True})
        assert reply.status == status, reply.body
        if status != 200:
            assert self.server.call("DELETE", f"/v1/runs/{run.name}").status == 204
            self.model.staged.remove(run)
        elif run.kind == "final":
            run.committed, run.digest = self.server.now, reply.json["digest"]
            self.model.in_force.append(run)
            self.model.committed.append(run)
        else:
            self.model.correct(run)

    def withdraw(self, run):
        later = self.model.in_force[self.model.in_force.index(run) + 1 :]
        covered = any(other.begin < run.end and run.begin < other.end for other in later)
        status = self.server.call("POST", f"/v1/runs/{run.name}/withdraw").status
        assert status == (409 if covered else 200)
        if not covered:
            run.withdrawn = self.server.now
            self.model.in_force.remove(run)

    def move(self, ad, owner):
        """Returns whether it was moved."""
        reply = self.server.call("PUT", f"/v1/ads/{ad}/owner", owner)
        if ad not in self.model.owners:
            assert reply.error == (404, "not_found")
        elif owner["account"] in self.model.erased["account"]:
            assert reply.error == (409, "conflict")
        else:
            assert reply.json == {"ad": ad, **owner}
            self.model.move(ad, **owner)
        return reply.status == 200

    def erase(self, kind, subject):
        reply = self.server.call("POST", "/v1/admin/erase", {kind: subject})
        if self.model.is_invoiced(kind, subject):
            assert reply.error == (409, "conflict")
            self.check_runs()
            reply = self.server.call("POST", "/v1/admin/erase", {kind: subject, "force": True})
        assert reply.status == 200, reply.body
        self.model.erase(kind, subject)
        rejects = self.server.ok("GET", "/v1/rejects?n=1000")["rejects"]
        left = [r for r in rejects if r["row"] and json.loads(r["row"])[kind] == subject]
        assert not left, left

    def add_dimension(self, since):
        dimensions = [*self.server.config["dimensions"], {"name": ADDED, "since": iso(since)}]
        self.server.config = {**self.server.config, "dimensions": dimensions}
        self.model.since = since

    def sync_from(self, source):
        """A run whose rows are gone can't be copied."""
        model, before = self.model, (self.records(), dict(self.model.owners))
        twins = {run.name: run for run in model.committed}
        for run in source.model.committed:
            if run.name in twins:
                twins[run.name].withdrawn = run.withdrawn
            elif not run.expired:
                model.staged.append(replace(run, rows=dict(run.rows)))
                model.committed.append(model.staged[-1])
                for _, account, _, ad, *_ in filter(lambda key: any(run.rows[key]), run.rows):
                    model.accounts[ad].add(account)
        model.in_force = [run for run in model.committed if not run.withdrawn]
        for ad, owner in source.owners().items():
            if model.owners.get(ad, owner) != owner:
                model.move(ad, *owner)

        urls = source.server.url, self.server.url
        check = cli("sync", "--check", *urls)
        assert check.returncode == (0 if before == (self.records(), model.owners) else 5), check
        for flags in ([], ["--check"]):
            done = cli("sync", *flags, *urls)
            assert done.returncode == 0, done
        self.check_runs()
        self.check_owners()

    def owners(self):
        return {
            ad: owner
            for ad, owner in self.model.owners.items()
            if not self.model.is_erased({"ad": ad, "account": owner[0]})
        }

    def check_owners(self):
        listed = self.server.ok("GET", "/v1/owners")["owners"]
        got = {
            ad: (account, campaign) for account, campaign, ad in (map(o.get, IDS) for o in listed)
        }
        assert got == self.owners(), got.items() ^ self.owners().items()

    def records(self):
        return [
            {
                "id": run.name,
                "from": iso(run.begin),
                "to": iso(run.end),
                "tz": run.tz,
                "carried": list(run.carried),
                "digest": run.digest,
                "committed": iso(run.committed),
                "withdrawn": iso(run.withdrawn) if run.withdrawn else None,
                "rows_gone": run.expired,
                **({} if run.expired else {"totals": run.totals()}),
            }
            for run in self.model.committed
        ]

    def check_runs(self):
        listed = self.server.ok("GET", "/v1/runs")["runs"]
        finals = [r for r in listed if r["kind"] == "final" and r["state"] != "staged"]
        for got, want in zip(finals, self.records(), strict=True):
            assert {key: got[key] for key in want} == want, (got, want)

    def check_all_rows(self):
        self.check_runs()
        spans = {run: (run.begin, run.end) for run in self.model.committed if not run.expired}
        spans["stream"] = max(self.begin, self.model.floors[DAY]), self.server.now
        for source, span in spans.items():
            cuts = self.model.stored_cuts(*span, source)
            outcome = check_dump(self.server, self.model, {"grain": "stored"}, cuts, source)
            assert outcome == "dumped"

    def verify(self):
        done = cli("verify", "--data", self.server.data)
        assert done.returncode == 0, done
