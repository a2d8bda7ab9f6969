"""Exports, diffs and recounts of more accounts than one query may have."""

import json
import re

import pytest
from clicks import FIRST, click
from server import DAY, cli, lines, row
from stand_in import relay, stand_in

FEW = {"limits": {"rows": 5}}
EXPORT = ("export", "--day", "2024-10-14")


def many_rows(rng):
    """Ids of every kind, in no order. Two accounts have more campaigns than a query may."""
    accounts = [None, "=a", "a,b", "007", 2**63, *range(1, 40)]
    owners = [(account, c) for account in accounts for c in (None, "x", 3) if rng.random() < 0.5]
    owners += [(account, c) for account in (None, 20) for c in range(100, 130)]
    rng.shuffle(owners)
    return [
        row(
            valid=rng.randint(1, 2), invalid=rng.randint(0, 1), ad=f"{a}/{c}", account=a, campaign=c
        )
        for a, c in owners
    ]


def one_for_each(accounts, valid=1):
    return [row(valid=valid, ad=account, account=account) for account in accounts]


@pytest.fixture
def pair(new, rng):
    """The same figures on a server that needs pages, and on one that doesn't."""
    servers = new(FEW).start(), new().start()
    stream, first, second = (many_rows(rng) for _ in range(3))
    for server in servers:
        server.send(*stream, *(row("2024-10-01T00:00Z", ad=n, account=n) for n in range(200, 300)))
        server.commit("a", DAY, first)
        server.commit("b", DAY, second)
    return servers


@pytest.mark.parametrize(
    "command",
    [
        "export --day 2024-10-14",
        "export --day 2024-10-14 --by campaign",
        "export --run b --against a",
        "export --run b --against a --by campaign",
        "runs diff b --format table",
        "runs diff b --against run:a --format table",
    ],
)
def test_pages_give_what_one_reply_does(pair, command):
    paged, whole = (server.cli(*command.split()) for server in pair)
    assert (paged.returncode, paged.stderr) == (0, "")
    assert paged.stdout == whole.stdout and whole.stdout.count("\n") > 20


@pytest.mark.parametrize("threshold", [0, 0.9])
def test_the_diff_command_prints_what_the_route_gives_whole(pair, threshold):
    whole = pair[1].call("GET", f"/v1/runs/b/diff?threshold={threshold}")
    assert pair[0].cli("runs", "diff", "b", "--threshold", threshold).stdout == whole.body.decode()


@pytest.mark.parametrize("limit", [1, 3, 100000])
def test_a_page_of_a_diff_keeps_to_its_limit(pair, limit):
    whole, accounts, more = pair[1].ok("GET", "/v1/runs/b/diff"), [], {}
    for server in pair * 100:
        page = server.get("/v1/runs/b/diff", {"limit": limit, **more})
        assert len(page["accounts"]) <= limit and page["totals"] == whole["totals"]
        accounts += page["accounts"]
        if not page["next"]:
            break
        more = {"page": page["next"]}
    assert accounts == whole["accounts"]


def test_a_diff_with_no_limit_is_too_large_only_if_its_list_is(new):
    server = new(FEW).start()
    server.send(*one_for_each(range(30)))
    server.stage("r", DAY, one_for_each(range(28)))
    assert [a["account"] for a in server.ok("GET", "/v1/runs/r/diff")["accounts"]] == [28, 29]
    server.send(*one_for_each(range(30), valid=2))
    reply = server.call("GET", "/v1/runs/r/diff")
    assert reply.error == (422, "too_large") and "limit" in reply.message


def test_a_commit_measures_the_drift_of_every_account(new):
    server = new(FEW).start()
    server.send(*one_for_each(range(30), valid=1000))
    server.commit("r", DAY, one_for_each(range(29), valid=1000) + one_for_each([29], valid=750))
    assert server.metrics()['run_drift_ratio{scope="worst_account",clicks="all"}'] == 0.25


def after_the_first_page(server, change, *command):
    changes = [change]

    def answer(request):
        if "page=" in request.path and changes:
            changes.pop()()
        return relay(server, request)

    with stand_in(answer) as url:
        return cli(*command, "--server", url)


def test_an_export_is_of_one_state_or_writes_nothing(new):
    server, rows = new(FEW).start(), one_for_each(range(30))
    server.commit("a", DAY, rows)
    same_totals = one_for_each(range(1, 31))
    for change in (
        lambda: server.commit("b", DAY, same_totals),
        lambda: server.ok("POST", "/v1/runs/b/withdraw"),
    ):
        done = after_the_first_page(server, change, *EXPORT)
        assert (done.returncode, done.stdout) == (1, "") and "have changed" in done.stderr

    def change_other_things():
        server.send(*one_for_each(range(100), valid=9))
        server.commit("next-day", {"from": "2024-10-15", "to": "2024-10-15"})
        server.stop().start()

    done = after_the_first_page(server, change_other_things, *EXPORT)
    assert done.stdout == "account,valid,invalid\n" + "".join(f"{n},1,0\n" for n in range(30))


def test_an_export_mixes_no_nodes_that_only_look_alike(new):
    first, other = new(FEW).start(), new(FEW).start()
    first.commit("a", DAY, one_for_each(range(30)))
    other.commit("a", DAY, one_for_each(range(1, 31)))
    with stand_in(lambda r: relay(other if "page=" in r.path else first, r)) as url:
        done = cli(*EXPORT, "--server", url)
    assert (done.returncode, done.stdout) == (1, "") and "don't add up" in done.stderr


@pytest.mark.parametrize("fault, code", [("header", 1), ("body", 4)])
def test_an_export_that_a_proxy_cuts_short_writes_nothing(new, fault, code):
    server = new(FEW).start()
    server.commit("a", DAY, one_for_each(range(30)))

    def answer(request):
        status, headers, body = relay(server, request)
        if "page=" not in request.path:
            return status, headers, body
        return (status, {}, body) if fault == "header" else (status, headers, body[:-6])

    with stand_in(answer) as url:
        done = cli(*EXPORT, "--server", url)
    assert (done.returncode, done.stdout) == (code, "") and url in done.stderr


def test_a_long_export_waits_in_a_file(new, tmp_path):
    server = new({"limits": {"rows": 9000}}).start()
    accounts = [f"{n:x>120}" for n in range(100000, 180000)]
    server.commit("a", DAY, [row(ad=n, account=account) for n, account in enumerate(accounts)])
    done = cli(*EXPORT, "--server", server.url, env={"TMPDIR": str(tmp_path)})
    assert done.stdout.splitlines()[1:] == [f"{account},1,0" for account in accounts]
    assert not list(tmp_path.glob("clickroll-*"))
    done = cli(*EXPORT, "--server", server.url, env={"TMPDIR": str(tmp_path / "none")})
    assert (done.returncode, done.stdout) == (1, "") and "TMPDIR" in done.stderr


def test_a_diff_fails_if_its_run_changes_and_warns_if_the_stream_does(new):
    server, more = new(FEW).start(), one_for_each([29], valid=5)
    server.stage("r", DAY, one_for_each(range(30)))
    done = after_the_first_page(server, lambda: server.stage("r", DAY, more), "runs", "diff", "r")
    assert done.returncode == 1 and "have changed" in done.stderr
    done = after_the_first_page(server, lambda: server.send(*more), "runs", "diff", "r")
    assert len(json.loads(done.stdout)["accounts"]) == 29 and "may not add up" in done.stderr


def test_a_token_exports_its_own_accounts_and_learns_of_no_other(new, tmp_path):
    (tmp_path / "secrets").write_text("s" * 32)
    server = new({"limits": {"rows": 1}, "auth": {"secret_file": str(tmp_path / "secrets")}})
    mint = ("token", "--config", server.start().folder / "config.json")
    server.token = cli(*mint, "--scope", "admin").stdout.strip()
    server.commit("a", DAY, one_for_each(f"id{n}" for n in range(10, 40)))
    server.token = cli(*mint, "--accounts", "id20,id30").stdout.strip()
    body, more = b"", {}
    while more.get("page") != "none":
        reply = server.ask("/v1/export", {**DAY, **more})
        body += reply.body
        more = {"page": reply.headers["Clickroll-Next-Page"]}
        assert re.fullmatch(f"none|.*({b'id20'.hex()}|{b'id30'.hex()})", more["page"])
    assert re.findall(rb"id\d+", body) == [b"id20", b"id30"]


def test_bad_parameters_are_named(server):
    server.commit("a", DAY, [row()])
    for path, parameters, words in [
        ("/v1/export", {"from": "2024-10-14"}, "from and to"),
        ("/v1/export", {**DAY, "from": "2024-10-14T10:00:30Z"}, "whole minutes"),
        ("/v1/export", {**DAY, "by": "ad"}, "account or campaign"),
        ("/v1/export", {**DAY, "source": "stream"}, "source=run:ID"),
        ("/v1/export", {**DAY, "against": "run:a"}, "source=run:ID"),
        *(
            ("/v1/export", {**DAY, "page": page}, "not a token")
            for page in ("none", "00", "0" * 33)
        ),
        ("/v1/export", {**DAY, "page": "0" * 32 + "0541"}, "not a token"),
        ("/v1/runs/a/diff", {"limit": 0}, "from 1 to 100000"),
        ("/v1/runs/a/diff", {"page": "00"}, "needs a limit"),
    ]:
        reply = server.ask(path, parameters)
        assert reply.error == (400, "bad_parameter") and words in reply.message, parameters


def test_a_recount_prints_the_worst_accounts_and_counts_the_rest(new, tmp_path):
    server = new(FEW).start()
    server.send(*(row(FIRST, 2 + n, ad=n, account=n) for n in range(50)))
    (tmp_path / "clicks").write_bytes(lines(click(id=n, ad=n, account=n) for n in range(60)))
    command = ("recount", "--day", "2024-10-14", tmp_path / "clicks")

    def listed(done):
        return [int(account) for account in re.findall(r"(?m)^ *(\d+) ", done.stdout)]

    done = server.cli(*command)
    assert done.returncode == 5 and listed(done) == list(range(49, 29, -1))
    assert "worst 20 of 60 accounts" in done.stdout and "than the tolerance: 60" in done.stdout
    assert re.search(r"all +1325 +60 ", done.stdout)
    done = server.cli(*command, "--all-accounts", "--tolerance=1")
    assert done.returncode == 0 and listed(done) == list(range(60)) and "worst" not in done.stdout
    assert server.valid(source="final") == 60
