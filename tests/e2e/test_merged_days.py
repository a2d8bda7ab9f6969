"""Days that short final runs fill, which compaction copies into one segment for queries to read."""

import pytest
from model import CONFIG, SIZES, Model, Run, upsert
from server import at, cli, row, wait_until
from workload import Question, some_ads, some_rows

HOUR, DAY = 3600, 86400
BEGIN = at("2024-10-26")
END = BEGIN + 3 * DAY


class Days:
    """Three days of the stream, under runs of a few hours each."""

    def __init__(self, new, rng):
        self.rng, self.model, self.ads = rng, Model(), some_ads(rng, 30)
        self.server = new({**CONFIG, "backup_dir": "backups"}).start()
        rows = some_rows(rng, 500, BEGIN - DAY, END + DAY, self.ads)
        self.server.send(*rows)
        self.model.send(rows)
        start = BEGIN - HOUR
        while start < END:
            start = self.commit(start, start + HOUR * rng.randint(1, 4)).end

    def commit(self, begin, end):
        grain = self.rng.choice(["minute", "hour"])
        run = Run(f"r{len(self.model.staged)}", begin, end, SIZES[grain], {})
        owner = {"account": self.rng.choice([1, 9, "new"]), "campaign": self.rng.choice("ab")}
        ads = [{**self.ads[0], **owner}, *self.ads[1:]]
        rows = some_rows(self.rng, 30, begin, end, ads, run.size)
        self.server.commit(run.name, {"from": begin, "to": end, "grain": grain}, rows)
        upsert(run.rows, rows)
        self.model.staged.append(run)
        self.model.in_force.append(run)
        return run

    def withdraw(self, run):
        self.server.ok("POST", f"/v1/runs/{run.name}/withdraw")
        self.model.in_force.remove(run)

    def check(self, count=8):
        for _ in range(count):
            source = self.rng.choice(["best", "best", "final", self.rng.choice(self.model.staged)])
            Question(self.rng, BEGIN - DAY, END + DAY, self.ads, source).check(
                self.server, self.model
            )
        cuts = list(range(BEGIN, END + 1, DAY))
        sums = self.model.sums(cuts, [], {}, "best")[0]
        series = self.server.get("/v1/clicks", {"from": BEGIN, "to": END})["series"]
        assert [day["valid"] for day in series] == [sums[(i,)]["valid"] for i in range(3)]

    def files(self):
        return set(self.server.data.glob("segments/*"))


@pytest.fixture
def days(new, rng):
    days = Days(new, rng)
    days.server.compact()
    return days


def test_answers_match_the_model_as_the_runs_change(days, rng):
    for _ in range(8):
        old = rng.choice(days.model.in_force)
        later = days.model.in_force[days.model.in_force.index(old) + 1 :]
        if rng.random() < 0.5 and not any(r.begin < old.end and old.begin < r.end for r in later):
            days.withdraw(old)
            days.check()
        shift = rng.choice([0, 0, 0, HOUR])
        days.commit(old.begin + shift, old.end + shift)
        days.check()
        days.server.compact()
        days.check()
        days.server.kill().start()
        days.check(2)
    assert cli("verify", "--data", days.server.stop().data).returncode == 0


def commit_quarters(server, rows_of):
    for i in range(4):
        begin = BEGIN + 6 * HOUR * i
        spec = {"from": begin, "to": begin + 6 * HOUR, "grain": "hour"}
        server.commit(f"q{i}", spec, rows_of(i, begin))
    before = server.tiers()["final"]["segments"]
    server.compact()
    assert server.tiers()["final"]["segments"] == before + 2


def test_an_ad_keeps_the_owner_that_each_run_gave_it(server):
    commit_quarters(server, lambda i, start: [row(start, 10**i, account=i // 2, campaign=i)])
    span = {"from": BEGIN, "to": BEGIN + DAY}
    assert [server.valid(span, account=i) for i in range(2)] == [11, 1100]
    assert [server.valid(span, campaign=i) for i in range(4)] == [1, 10, 100, 1000]


def test_a_top_list_of_many_ads_adds_up_one_with_several_owners(server):
    def rows_of(i, start):
        crowd = [row(start, 100 if ad == 1000 else 1, ad=ad) for ad in range(1000, 41_000)]
        return [row(start, 30, account=100 + i, campaign=i), *(crowd if i == 0 else [])]

    commit_quarters(server, rows_of)
    top = server.get("/v1/top", {"from": BEGIN, "to": BEGIN + DAY, "n": 1})["top"]
    assert top == [{"ad": 7, "valid": 120, "invalid": 0}]


def test_a_backup_is_whole_without_them(days):
    days.server.ok("POST", "/v1/admin/backup", {"name": "b"})
    backup = days.server.folder / "backups" / "b"
    assert cli("verify", "--data", backup).returncode == 0
    assert len(list(backup.glob("segments/*"))) == len(days.files()) - 6


def damage_a_merged_day(days):
    server, old = days.server, days.model.run_at(BEGIN + DAY + 12 * HOUR)
    days.commit(old.begin, old.end)
    server.compact()
    newest = max(days.files())  # the day that has just been merged anew
    content = bytearray(newest.read_bytes())
    content[20] ^= 1
    server.stop()
    newest.write_bytes(content)
    return newest


def test_a_damaged_one_is_an_error_once_and_is_then_made_anew(days):
    damaged = damage_a_merged_day(days)
    reply = days.server.start().ask("/v1/clicks", {"from": BEGIN, "to": END})
    assert reply.error == (500, "corrupt")
    days.check()
    days.server.compact()
    wait_until(lambda: not damaged.exists())
    days.check()
    assert cli("verify", "--data", days.server.stop().data).returncode == 0


def test_a_repair_of_one_loses_nothing(days):
    damage_a_merged_day(days)
    server = days.server
    found = cli("verify", "--data", server.data)
    assert found.returncode == 6 and "no row is lost" in found.stdout
    assert "backup" not in found.stdout
    repair = cli("verify", "--data", server.data, "--repair")
    assert repair.returncode == 0 and "no row is lost" in repair.stdout
    without = days.files()
    server.start()
    days.check()
    wait_until(lambda: len(days.files() - without) == 2)
    days.check()
