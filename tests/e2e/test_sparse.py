"""A long history with few rows, most of whose segments are in the manifest rather than in files."""

from collections import Counter

import pytest
from server import at, cli, lines, row

FIRST, HOURS = at("2024-01-01"), 1500
SPAN = {"from": FIRST, "to": FIRST + 3600 * HOURS}
ROWS = [row(FIRST + 3600 * h + 60 * (h % 60), 1 + h % 7, ad=h % 3) for h in range(HOURS)]


def hours(server):
    series = server.get("/v1/clicks", {**SPAN, "granularity": "hour"})["series"]
    return Counter({at(r["bucket"][:-1]): r["valid"] for r in series if r["valid"]})


@pytest.fixture
def sparse(new):
    server = new({"backup_dir": "backups"}).start()
    server.send(*ROWS)
    server.compact()
    return server


def test_the_files_stay_few_and_every_change_lasts(sparse):
    right = Counter({FIRST + 3600 * h: 1 + h % 7 for h in range(HOURS)})
    assert hours(sparse) == right
    assert len(list(sparse.data.glob("segments/*"))) < 600

    late, corrected, final = (FIRST + 3600 * h for h in (1200, 1300, 1400))
    sparse.send(row(late, 50, ad=9))
    mend = {"kind": "correction", "from": corrected, "to": corrected + 3600}
    sparse.commit("mend", mend, [row(corrected, 60, ad=9)])
    sparse.commit("final", {"from": final, "to": final + 3600}, [row(final, 70, ad=9)])
    right[late] += 50
    right[corrected], right[final] = 60, 70
    assert hours(sparse) == right and hours(sparse.kill().start()) == right
    assert sparse.post(lines(ROWS[:1200])).json["raised"] == 0
    assert cli("verify", "--data", sparse.stop().data).returncode == 0


def test_a_backup_has_them_all(new, sparse):
    sparse.ok("POST", "/v1/admin/backup", {"name": "b"})
    restored = new()
    (sparse.folder / "backups" / "b").rename(restored.data)
    assert hours(restored.start()) == hours(sparse)
    assert restored.valid(SPAN) == sum(r["valid"] for r in ROWS)


def test_the_manifest_lets_go_of_expired_rows(sparse):
    manifest = sparse.stop().data / "manifest"
    before = manifest.stat().st_size
    sparse.config["retention"] = {"minute": "2d", "hour": "3d", "day": "4d"}
    sparse.start().compact()
    assert sparse.tiers()["minute"]["segments"] < 100
    assert manifest.stat().st_size < before / 3
