"""Erasing an account or an ad."""

import pytest
from server import DAY, cli, lines, row

# They share no substring, so that they stay whole in a compressed file.
GONE = {"account": "QZXJWKVY", "campaign": "PLMGHBFN", "ad": "RTUDSECA"}


def files_with(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


@pytest.mark.parametrize("kind", ["account", "ad"])
def test_its_id_leaves_every_file_and_a_replay_does_not_bring_it_back(new, kind):
    nodes = [new({"backup_dir": "backups"}).start(), new().start()]
    rows = [row(valid=5), row(**GONE), row(valid=-1, **GONE), row(valid=-2)]
    for node in nodes:
        node.post(lines(rows))
        node.compact()
        node.send(row("11:00", **GONE))
        node.stage("staged", DAY, rows[:2])
    secret = GONE[kind].encode()
    assert files_with(nodes[0].data, secret)
    servers = [word for node in nodes for word in ("--server", node.url)]
    for _ in range(2):
        assert cli("erase", f"--{kind}", GONE[kind], *servers).returncode == 0
    for node in nodes:
        assert not files_with(node.data, secret)
        assert len(node.ok("GET", "/v1/rejects")["rejects"]) == 1
        assert node.ok("POST", "/v1/runs/staged/commit", {"force": True})["totals"]["valid"] == 5
        reply = node.kill().start().post(lines(rows[:3])).json
        assert reply["rejected"] == 2 and reply["errors"][0]["code"] == "erased"
        assert node.valid(source="stream") == 5
        assert not files_with(node.data, secret) and GONE[kind] not in node.log

    nodes[0].ok("POST", "/v1/admin/backup", {"name": "after"})
    restored = new()
    restored.data = nodes[0].folder / "backups" / "after"
    assert cli("verify", "--data", restored.data).returncode == 0
    assert restored.start().post(lines(rows[:2])).json["rejected"] == 1


def test_an_invoiced_account_needs_force_and_the_digest_stays(server):
    digest = server.commit("day", DAY, [row(valid=5), row(**GONE)])["digest"]
    asked = {"account": GONE["account"]}
    assert server.call("POST", "/v1/admin/erase", asked).error == (409, "conflict")
    assert server.valid() == 6 and server.send(row(**GONE))["rejected"] == 0
    server.ok("POST", "/v1/admin/erase", {**asked, "force": True})
    record = server.kill().start().ok("GET", "/v1/runs/day")
    assert (record["digest"], record["totals"]["valid"], server.valid()) == (digest, 5, 5)
    assert cli("verify", "--data", server.stop().data).returncode == 0


def test_the_same_number_as_another_kind_of_id_is_kept(server):
    server.send(row(account=7, ad=1), row(valid=2, account=1, campaign=7, ad=7))
    server.ok("POST", "/v1/admin/erase", {"account": 7})
    assert server.send(row("11:00", 4, account=1, campaign=7, ad=7))["rejected"] == 0
    assert server.valid() == 6


@pytest.mark.parametrize(
    "body", [{}, {"account": 42, "ad": 7}, {"campaign": 81}, {"account": None}, {"ad": ""}]
)
def test_an_unclear_request_erases_nothing(server, body):
    server.send(row(), row(ad=8, account=None, campaign=None))
    assert server.call("POST", "/v1/admin/erase", body).status == 400
    assert server.valid() == 2


def test_a_mistyped_id_is_pointed_out(server):
    server.send(row())
    assert "never had" in server.cli("erase", "--account", 24).stdout
    assert "never had" not in server.cli("erase", "--account", 42).stdout


def test_a_run_does_not_inherit_an_erased_campaign(server):
    server.send(row(account=2))
    server.ok("PUT", "/v1/ads/7/owner", {"account": 1, "campaign": 10})
    server.ok("POST", "/v1/admin/erase", {"account": 1})
    server.commit("day", DAY, [row(account=2, campaign=None)])
    assert server.ask("/v1/export", {**DAY, "by": "campaign"}).body.endswith(b"\n2,,1,0\n")


def test_a_log_that_was_set_aside_is_deleted_only_by_force(server):
    (server.data / "damaged").mkdir()
    (server.data / "damaged" / "log-1").write_text("the only copy")
    assert server.call("POST", "/v1/admin/erase", {"account": 1}).error == (409, "conflict")
    assert files_with(server.data, b"the only copy")
    server.ok("POST", "/v1/admin/erase", {"account": 1, "force": True})
    assert not files_with(server.data, b"the only copy")


def test_a_reject_that_only_may_be_its_own_keeps_its_code(server):
    server.ok("POST", "/v1/admin/erase", {"ad": 5})
    server.post("account,ad,start,valid\n9,,2024-10-14T10:00Z,5\n")
    [reject] = server.ok("GET", "/v1/rejects")["rejects"]
    assert (reject["code"], reject["row"]) == ("missing_field", "")


def test_another_account_may_use_the_id_of_an_ad_that_went_with_its_account(server):
    unowned = lines([row("11:00", account=None, campaign=None)])
    for account in (42, 43, 44):
        server.send(row(valid=account, account=account))
        assert server.post(unowned).json["rejected"] == 0 and server.valid() == account + 1
        server.ok("POST", "/v1/admin/erase", {"account": account})
        assert server.kill().start().post(unowned).json["errors"][0]["code"] == "erased"
    server.ok("POST", "/v1/admin/erase", {"ad": 7})
    assert server.post(lines([row(account=45)])).json["errors"][0]["code"] == "erased"
