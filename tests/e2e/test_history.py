"""Days in the life of two nodes, on a clock that the test moves, compared with the model."""

from collections import Counter
from copy import copy
from dataclasses import replace
from itertools import count

from buckets import edges, floor
from history_reads import ADDED_VALUES, HistoryQuestion
from model import ADDED, CONFIG, SIZES, Run, start_of
from node import DAY, HOUR, Node
from server import at, iso
from workload import some_ads, some_rows

KEPT = {"minute": 2 * DAY, "hour": 4 * DAY, "day": 7 * DAY, "final": 6 * DAY}
# Two have their midnights in one hour, and St John's sets its clocks back on 3 November.
KEPT_ZONES = ["Asia/Kathmandu", "Asia/Kolkata", "America/St_Johns"]
RUN_ZONES = [*KEPT_ZONES, "America/New_York", "Europe/Berlin"]


class History:
    """The main node takes every step. The second has the first rows, and what syncs give it."""

    def __init__(self, new, rng):
        self.new, self.rng, self.ads = new, rng, some_ads(rng, 30)
        self.begin = at("2024-10-25")
        self.now = self.begin + DAY
        self.sent, self.seen, self.numbers = [], Counter(), count()
        retention = {name: f"{seconds // DAY}d" for name, seconds in KEPT.items()}
        retention["zones"] = KEPT_ZONES[:2]
        self.nodes = self.main, self.second = [
            Node(new(config).set_clock(self.now).start(), self.begin - 7 * DAY)
            for config in ({**CONFIG, "retention": retention, "backup_dir": "backups"}, CONFIG)
        ]
        first = self.rows(200, self.begin, self.now, self.ads)
        for node in self.nodes:
            node.send(first)

    def tick(self, seconds):
        self.now += seconds
        for node in self.nodes:
            node.server.set_clock(self.now)

    def rows(self, number, begin, end, ads, size=60):
        """Once the dimension is added, most rows have it, and a few of them too early."""
        rows = some_rows(self.rng, number, begin, end, ads, size)
        for r in rows if (since := self.main.model.since) else ():
            if start_of(r) >= since or self.rng.random() < 0.1:
                r[ADDED] = self.rng.choice(ADDED_VALUES)
        return rows

    def send(self, rows):
        owners = {ad["ad"]: ad for ad in self.ads}
        self.sent.append([{**r, **owners[r["ad"]]} for r in rows if r["ad"] in owners])
        self.seen.update(f"{code} row" for code in self.main.send(self.sent[-1]) if code)

    def pass_time(self):
        self.tick(self.rng.randrange(2 * HOUR, 16 * HOUR, 60))
        self.send(self.rows(300, self.now - 16 * HOUR, self.now, self.ads))
        self.main.settle(KEPT)

    def send_late(self):
        """Nothing here is old enough for retention, so the background can't change an answer."""
        begin = self.main.newest // HOUR * HOUR - KEPT["minute"] + HOUR
        self.send(self.rows(self.rng.choice([1, 200]), begin, self.main.newest, self.ads))

    def replay(self):
        self.send(self.rng.choice(self.sent))
        self.main.settle(KEPT)

    def some_run(self, kind, size, unit):
        rng, newest = self.rng, self.main.newest
        begin = rng.randrange(newest - 3 * DAY, newest - unit) // unit * unit
        end = min(begin + unit * rng.randint(1, 2 * DAY // unit), newest // unit * unit)
        return Run(f"r{next(self.numbers)}", begin, end, size, {}, kind=kind)

    def stage(self, run, **fixed):
        ads = [
            {**ad, "account": "other"} if run.kind == "final" and i % 7 == 0 else ad
            for i, ad in enumerate(self.ads)
        ]
        self.main.stage(run)
        for _ in range(self.rng.randint(1, 3)):
            rows = self.rows(100, run.begin, run.end, ads, 60 if run.midnights else run.size)
            for r in rows:
                r.update(fixed, start=iso(run.window(start_of(r))[0]))
            self.main.send(rows, run)

    def commit(self, run):
        """Some commits share their second with the step before."""
        self.rng.choices([lambda: None, self.restart, self.erase], [12, 1, 1])[0]()
        if run.kind == "final" and run.begin >= self.main.model.floors[60]:
            self.main.check_diff(run)
        self.tick(self.rng.choice([0, 60]))
        self.main.commit(run)

    def some_final_run(self, size, unit, tz="UTC"):
        """Most ranges cut a window of another run, so it tries a few for one that doesn't."""
        for _ in range(6):
            run = self.some_run("final", size, unit)
            if tz != "UTC":
                end = floor("day", run.end, tz)
                days = tuple(edges("day", min(run.begin, end - 1), end, tz))
                run = replace(run, begin=days[0], end=days[-1], tz=tz, midnights=days)
            if not self.main.model.cuts_a_window(run):
                break
        return run

    def finalise(self):
        size = self.rng.choice(list(SIZES.values()))
        unit = self.rng.choice([s for s in SIZES.values() if s >= size])
        self.stage(run := self.some_final_run(size, unit))
        self.commit(run)

    def finalise_local_days(self):
        self.stage(run := self.some_final_run(DAY, HOUR, self.rng.choice(RUN_ZONES)))
        self.commit(run)

    def recount(self):
        """Its own rows have no cost. A second try keeps the figures that the first one carried."""
        self.stage(run := self.some_final_run(60, self.rng.choice([60, HOUR, DAY])), cost=0)
        self.main.carry(run, source := self.rng.choice(["best", "best", "stream"]))
        self.send_late()
        self.main.carry(run, source)
        self.commit(run)

    def withdraw(self):
        self.tick(self.rng.choice([0, 60]))
        if recent := self.main.model.in_force[-4:]:
            self.main.withdraw(self.rng.choice(recent))

    def correct(self):
        self.stage(run := self.some_run("correction", 60, self.rng.choice([HOUR, DAY])))
        self.commit(run)
        if run.begin < self.main.newest - KEPT["minute"]:
            self.main.settle(KEPT)

    def move(self):
        ad = self.rng.choice(self.ads[:6])
        owner = {
            "account": self.rng.choice([1, 77, "new"]),
            "campaign": self.rng.choice(["shared", 5]),
        }
        if self.main.move(ad["ad"], owner):
            ad.update(owner)

    def erase(self):
        """Rows for what is erased keep coming, and new ads make up for the loss."""
        kind, ad = self.rng.choice(["account", "ad"]), self.rng.choice(self.ads[:12])
        for node in self.nodes:
            node.erase(kind, ad[kind] if ad[kind] is not None else "other")
        for account in self.rng.sample([f"late{next(self.numbers)}", 9, 10], 2):
            ad = {"account": account, "campaign": "shared", "ad": f"new{next(self.numbers):03}"}
            self.ads.insert(self.rng.randrange(6), ad)

    def restart(self):
        server = self.main.server
        self.rng.choice([server.kill, server.stop])().start()

    def change_zones(self):
        self.main.server.config["retention"]["zones"] = self.rng.sample(KEPT_ZONES, 2)
        self.restart()

    def add_dimension(self):
        since = self.main.newest // HOUR * HOUR + self.rng.choice([1, 1, 5]) * HOUR
        for node in self.nodes:
            node.add_dimension(since)
        self.second.server.stop().start()
        self.restart()

    def sync(self):
        self.second.sync_from(self.main)
        for _ in range(4):
            self.ask(self.second)

    def back_up(self):
        name = f"b{next(self.numbers)}"
        self.main.server.ok("POST", "/v1/admin/backup", {"name": name})
        restored = copy(self.main)
        restored.server = self.new(self.main.server.config).set_clock(self.now)
        restored.server.data = self.main.server.folder / "backups" / name
        restored.verify()
        restored.server.start()
        restored.check_all_rows()
        for _ in range(4):
            self.ask(restored)
        restored.server.stop()

    def ask(self, node):
        rng, model = self.rng, node.model
        named = rng.sample(model.staged, min(1, len(model.staged)))
        source = rng.choice(["best"] * 4 + ["stream", "final"] + named)
        begin = rng.choice([self.begin, self.now - 3 * DAY])
        question = HistoryQuestion(rng, begin, self.now, self.ads, source)
        run = source if source in named else rng.choice(model.committed[-5:] or [None])
        if run and rng.random() < (0.6 if run.midnights else 0.2):
            question.ask_for_days(run.tz, run.begin, run.end)
        elif source not in named and rng.random() < 0.2:
            begin = self.now - rng.randrange(2 * DAY, 5 * DAY)
            question.ask_for_days(rng.choice(KEPT_ZONES), begin, begin + rng.randint(1, 2 * DAY))
        if model.since and rng.random() < 0.3:
            question.use_added_dimension()
        if run and rng.random() < 0.3:
            instant = rng.choice([run.committed, run.withdrawn]) or self.now
            instant += rng.choice([-1, 0, 0, 1, rng.randrange(-DAY, DAY)])
            question.params["at"], model = iso(instant), model.as_of(instant)
        check = question.check_as_dump if rng.random() < 0.2 else question.check
        self.seen[check(node.server, model)] += 1

    def ask_below_every_floor(self):
        """No other question can be advised there, and few random ones go that far back."""
        end = self.main.model.floors[DAY] - 2 * DAY
        question = HistoryQuestion(self.rng, end - HOUR, end, self.ads, "stream")
        self.seen[question.check(self.main.server, self.main.model)] += 1


def test_a_history_matches_the_model(new, rng):
    history = History(new, rng)
    times = {
        history.send_late: 14,
        history.finalise: 11,
        history.finalise_local_days: 6,
        history.recount: 6,
        history.replay: 6,
        history.correct: 6,
        history.withdraw: 7,
        history.move: 6,
        history.restart: 3,
        history.change_zones: 2,
        history.erase: 3,
        history.sync: 6,
        history.back_up: 1,
    }
    steps = rng.sample(list(times), counts=times.values(), k=sum(times.values()))
    steps.insert(rng.randrange(15, 50), history.add_dimension)
    for i in range(0, len(steps), 3):
        for step in [history.pass_time, *steps[i : i + 3]]:
            print(iso(history.now), step.__name__)
            step()
            for _ in range(4):
                history.ask(history.main)
    history.ask_below_every_floor()
    history.sync()
    history.back_up()
    for node in history.nodes:
        node.check_all_rows()
        node.server.stop()
        node.verify()

    replies = {"provisional", "final", "expired", "advised", "not_final", "dumped", "dump refused"}
    assert set(history.seen) >= {*replies, "erased row", "too_early row"}, history.seen
    assert all(history.main.model.floors.values())
