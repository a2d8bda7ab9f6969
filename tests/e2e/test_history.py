"""Days in the life of a store, on a clock that the test moves, compared with the model."""

from collections import Counter

from model import CONFIG, MEASURES, SIZES, Model, Run, upsert
from server import at, iso, lines
from workload import Question, order, some_ads, some_rows

HOUR, DAY = 3600, 86400
KEPT = {"minute": 2 * DAY, "hour": 4 * DAY, "day": 7 * DAY, "final": 6 * DAY}


class History:
    def __init__(self, new, rng):
        retention = {name: f"{seconds // DAY}d" for name, seconds in KEPT.items()}
        self.rng, self.model, self.ads = rng, Model(), some_ads(rng, 30)
        self.begin = at("2024-10-25")
        self.now, self.newest = self.begin + DAY, 0
        self.server = new({**CONFIG, "retention": retention}).set_clock(self.now).start()
        self.sent, self.seen = [], Counter()

    def pass_time(self):
        """Retention then catches up at once, so that the model knows where the floors are."""
        self.now += self.rng.randrange(2 * HOUR, 16 * HOUR, 60)
        self.server.set_clock(self.now)
        self.send(some_rows(self.rng, 300, self.now - 16 * HOUR, self.now, self.ads))
        self.settle()

    def settle(self):
        self.server.compact()
        age_from = min(self.now, self.newest)
        floor = 0
        for name, size in reversed(SIZES.items()):
            partition = HOUR if name == "minute" else DAY
            ends = {
                key[0] // partition * partition + partition
                for key, n in self.model.stream.items()
                if any(n)
            }
            floor = max(
                [floor, self.model.floors[size], *(t for t in ends if t <= age_from - KEPT[name])]
            )
            self.model.floors[size] = floor
        for run in self.model.staged:
            run.expired |= run.end <= age_from - KEPT["final"]
        floors = self.server.ok("GET", "/v1/status")["floors"]
        assert floors == {
            n: iso(f) if (f := self.model.floors[s]) else None for n, s in SIZES.items()
        }

    def send(self, rows):
        owners = {ad["ad"]: ad for ad in self.ads}
        rows = [{**r, **owners[r["ad"]]} for r in rows]
        kept = [r for r in rows if at(r["start"][:-1]) >= self.model.floors[60]]
        reply = self.server.post(lines(rows)).json
        assert (reply["accepted"], reply["raised"]) == (len(kept), self.model.send(kept))
        assert {e["code"] for e in reply["errors"]} <= {"expired"}
        self.newest = max([self.newest, *(at(r["start"][:-1]) for r in kept)])
        self.sent.append(rows)

    def send_late(self):
        """Nothing here is old enough for retention, so the background can't change an answer."""
        begin = self.newest // HOUR * HOUR - KEPT["minute"] + HOUR
        self.send(some_rows(self.rng, self.rng.choice([1, 200]), begin, self.newest, self.ads))

    def replay(self):
        self.send(self.rng.choice(self.sent))
        self.settle()

    def stage(self, kind, grain, unit):
        rng, name = self.rng, f"r{len(self.model.staged)}"
        begin = rng.randrange(self.newest - 3 * DAY, self.newest - unit) // unit * unit
        end = min(begin + unit * rng.randint(1, 2 * DAY // unit), self.newest // unit * unit)
        ads = [
            {**ad, "account": "other"} if kind == "final" and i % 7 == 0 else ad
            for i, ad in enumerate(self.ads)
        ]
        run = Run(name, begin, end, SIZES[grain], {})
        for _ in range(rng.randint(1, 3)):
            rows = some_rows(rng, 100, begin, end, ads, run.size)
            self.server.stage(name, {"kind": kind, "from": begin, "to": end, "grain": grain}, rows)
            upsert(run.rows, rows)
        self.model.staged.append(run)
        return run

    def commit(self, run, status):
        reply = self.server.call("POST", f"/v1/runs/{run.name}/commit", {"force": True})
        assert reply.status == status
        if status != 200:
            assert self.server.call("DELETE", f"/v1/runs/{run.name}").status == 204
            run.name, run.expired = None, True
        return status == 200

    def finalise(self):
        grain = self.rng.choice(list(SIZES))
        run = self.stage(
            "final", grain, self.rng.choice([s for s in SIZES.values() if s >= SIZES[grain]])
        )
        if run.begin >= self.model.floors[60]:
            self.check_diff(run)
        if self.commit(run, 409 if self.model.cuts_a_window(run) else 200):
            self.model.in_force.append(run)

    def check_diff(self, run):
        sides = [
            self.model.sums([run.begin, run.end], ["account"], {}, s)[0] for s in (run, "stream")
        ]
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

    def withdraw(self):
        for run in self.rng.sample(self.model.in_force, min(1, len(self.model.in_force))):
            later = self.model.in_force[self.model.in_force.index(run) + 1 :]
            covered = any(other.begin < run.end and run.begin < other.end for other in later)
            status = self.server.call("POST", f"/v1/runs/{run.name}/withdraw").status
            assert status == (409 if covered else 200)
            if not covered:
                self.model.in_force.remove(run)

    def correct(self):
        run = self.stage("correction", "minute", self.rng.choice([HOUR, DAY]))
        if self.commit(run, 410 if run.begin < self.model.floors[60] else 200):
            self.model.correct(run)
            if run.begin < self.newest - KEPT["minute"]:
                self.settle()

    def move(self):
        ad = self.ads[self.rng.randrange(4)]
        owner = {
            "account": self.rng.choice([1, 77, "new"]),
            "campaign": self.rng.choice(["shared", 5]),
        }
        ad.update(owner)
        assert self.server.ok("PUT", f"/v1/ads/{ad['ad']}/owner", owner) == ad
        self.model.move(**ad)

    def restart(self):
        self.rng.choice([self.server.kill, self.server.stop])().start()

    def ask(self):
        named = [run for run in self.model.staged if run.name]
        source = self.rng.choice(
            ["best"] * 4 + ["stream", "final"] + self.rng.sample(named, min(1, len(named)))
        )
        begin = self.rng.choice([self.begin, self.now - 3 * DAY])
        self.seen[
            Question(self.rng, begin, self.now, self.ads, source).check(self.server, self.model)
        ] += 1


def test_a_history_matches_the_model(new, rng):
    history = History(new, rng)
    steps = [history.send_late] * 3 + [history.finalise] * 2
    steps += [history.replay, history.correct, history.withdraw, history.move, history.restart]
    for _ in range(26):
        for step in [history.pass_time, *rng.choices(steps, k=3)]:
            step()
            for _ in range(4):
                history.ask()
    assert set(history.seen) >= {
        "provisional",
        "final",
        "expired",
        "advised",
        "not_final",
    }, history.seen
    assert all(history.model.floors.values())
