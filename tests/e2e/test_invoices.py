"""Runs by local day, digests, carried measures, credits and audits."""

import csv
import json
import re

import pytest
from clicks import FIRST, click
from server import DAY, at, cli, iso, lines, row
from stand_in import relay, stand_in

CONFIG = {"measures": ["impressions", {"name": "cost", "decimals": 6, "money": True}]}
CLICKS = [click(FIRST + 36000 + i, id=f"c{i}", cost=0.5) for i in range(10)]
NOW = at("2024-11-01")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "clicks").write_bytes(lines(CLICKS))
    (tmp_path / "reviews").mkdir()
    return tmp_path


def recount(files, *urls, flags=()):
    servers = [word for url in urls for word in ("--server", url)]
    given = ["--verdicts", files / "reviews", files / "clicks"]
    return cli("recount", "--day", "2024-10-14", "--tolerance", "1", *servers, *flags, *given)


def final(server, **params):
    asked = {**DAY, "granularity": "total", "source": "final", **params}
    return server.get("/v1/clicks", asked)["totals"]


def table(done):
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines()))


def test_a_run_of_local_days_answers_for_its_zone_when_summer_time_ends(server):
    days = {"from": "2024-11-02", "to": "2024-11-04", "tz": "America/Los_Angeles"}
    rows = [row(f"2024-11-0{day}T07:00Z", day) for day in (2, 3)] + [row("2024-11-04T08:00Z", 4)]
    record = server.commit("local", {**days, "grain": "day"}, rows)
    assert (record["from"], record["to"]) == ("2024-11-02T07:00:00Z", "2024-11-05T08:00:00Z")
    for _ in range(2):
        reply = server.get("/v1/clicks", {**days, "granularity": "day"})
        assert [(one["valid"], one["status"]) for one in reply["series"]] == [
            (day, "final") for day in (2, 3, 4)
        ]
        server.compact()
        server.kill().start()
    in_utc = server.get("/v1/clicks", {"from": "2024-11-03", "to": "2024-11-03"})
    assert "America/Los_Angeles" in in_utc["warnings"][0]["message"]


def test_a_digest_depends_on_the_range_grain_zone_and_rows_alone(new, rng):
    rows = [row(FIRST, 1 + ad, ad=ad if ad % 2 else f"ad {ad}") for ad in range(200)]
    first, second = new().start(), new(CONFIG).start()
    digest = first.commit("a", DAY, rows)["digest"]
    # Invoices keep digests, so this value holds in every later version.
    assert digest == "c77534994c2c42ea"
    second.send(row(ad="other"), row(ad=199))
    rng.shuffle(rows)
    second.stage("b", {**DAY, "rules": "v2"}, rows[:120])
    assert second.commit("b", {**DAY, "rules": "v2"}, rows[80:])["digest"] == digest

    changes = [{"valid": 999}, {"invalid": 1}, {"country": "DE"}, {"ad": 500}, {"account": 1}]
    others = [(DAY, [{**rows[0], **change}, *rows[1:]]) for change in changes]
    others += [({**DAY, **more}, rows) for more in ({"to": "2024-10-15"}, {"grain": "day"})]
    others.append(({**DAY, "grain": "day", "tz": "Africa/Abidjan"}, rows))
    digests = {first.commit(f"c{i}", *other)["digest"] for i, other in enumerate(others)}
    assert len(digests - {digest}) == len(others)


@pytest.mark.parametrize("flags, impressions", [([], 900), (["--no-carry"], 0)])
def test_a_recount_carries_what_clicks_lack_from_the_first_node(new, files, flags, impressions):
    nodes = [new(CONFIG).start(), new(CONFIG).start()]
    nodes[0].send(row(valid=10, impressions=500), row("11:00", 0, ad=8, impressions=400))
    nodes[1].send(row(valid=10, impressions=1))
    done = recount(files, *(node.url for node in nodes), flags=flags)
    assert done.returncode == 0 and "impressions" in done.stderr, done.stderr
    for node in nodes:
        assert final(node) == {"valid": 10, "invalid": 0, "impressions": impressions, "cost": 5}


def test_a_second_try_carries_the_first_trys_figures(new, files):
    nodes = [new(CONFIG).start(), new(CONFIG).start()]
    nodes[0].send(row(valid=10, impressions=500))

    def never_commits(request):
        return (400, {}, b"{}") if "commit" in request.path else relay(nodes[1], request)

    with stand_in(never_commits) as url:
        assert recount(files, nodes[0].url, url).returncode != 0
    nodes[0].send(row(valid=10, impressions=700))
    assert recount(files, nodes[1].url, nodes[0].url).returncode == 0
    assert [final(node)["impressions"] for node in nodes] == [500, 500]
    assert len({node.metrics()["final_runs_digest"] for node in nodes}) == 1


def test_reviews_add_up_and_each_invoice_gets_the_credit_since_the_last(new, files):
    server = new(CONFIG).set_clock(NOW).start()
    for day, verdicts in enumerate(["", "c1\tbot\n", "c2\r\nc3\tclick farm\r\n"]):
        (files / "reviews" / f"{day}.txt").write_text(verdicts)
        assert recount(files, server.set_clock(NOW + 86400 * day).url).returncode == 0
    newest = server.ok("GET", "/v1/runs")["runs"][-1]["id"]
    server.set_clock(NOW + 86400 * 3).ok("POST", f"/v1/runs/{newest}/withdraw")
    server.kill().set_clock(NOW + 86400 * 4).start()

    noons = [iso(NOW + 86400 * day + 43200) for day in range(4)]
    assert [final(server, at=noon)["cost"] for noon in noons] == [5, 4.5, 3.5, 4.5]
    assert server.valid(at=iso(NOW - 1)) == 0
    for since, until, credit in [(0, 1, 0.5), (0, 2, 1.5), (2, 3, -1), (0, 3, 0.5)]:
        flags = ["--day", "2024-10-14", "--since", noons[since], "--at", noons[until]]
        [line] = table(server.cli("export", *flags))
        assert (line["account"], float(line["cost_credit"])) == ("42", credit)
    assert table(server.cli("export", "--day", "2024-10-14", "--since", noons[1])) == []


def test_a_local_day_is_recounted_and_invoiced_at_a_time_that_is_printed(new, files):
    server = new(CONFIG).start()
    day = ["--day", "2024-10-14", "--tz", "Asia/Kolkata"]
    (files / "clicks").write_bytes(lines([*CLICKS, click("2024-10-14T18:30:00Z", cost=9)]))
    command = ["recount", *day, "--tolerance", 1, "--verdicts", files / "reviews", files / "clicks"]
    assert server.cli(*command).returncode == 0
    invoice = server.cli("export", *day, "--at", "now")
    assert table(invoice)[0]["cost"] == "5"
    (files / "reviews" / "first").write_text("c1\n")
    assert server.cli(*command).returncode == 0
    cut = re.search(r"at (\S+);", invoice.stderr)[1]
    assert table(server.cli("export", *day, "--since", cut))[0]["cost_credit"] == "0.5"


def test_an_export_across_nodes_writes_nothing_unless_they_agree(new):
    nodes = [new().start(), new().start()]
    flags = ["--day", "2024-10-14", "--server", nodes[0].url, "--server", nodes[1].url]
    for node in nodes:
        node.commit("day", DAY, [row(valid=5)])
    nodes[1].commit("next", {"from": "2024-10-15", "to": "2024-10-15"})
    assert table(cli("export", *flags))[0]["valid"] == "5"
    # The account's sum is the same, but the rows are not.
    nodes[1].commit("other", DAY, [row(valid=5, ad=8)])
    done = cli("export", *flags)
    assert (done.returncode, done.stdout) == (5, "") and nodes[1].url in done.stderr


def test_the_configs_verdicts_always_apply(new, files):
    (files / "reviews" / "first").write_text("c1\n")
    (files / "later").write_text("c2\n")
    server = new({**CONFIG, "rules": {"verdicts": str(files / "reviews")}}).start()
    given = ["--verdicts", files / "later", files / "clicks"]
    assert server.cli("recount", "--day", "2024-10-14", "--tolerance", "1", *given).returncode == 0
    assert final(server)["cost"] == 4


def test_an_audit_explains_a_day_and_changes_nothing(new, files):
    server = new(CONFIG).start()
    server.send(row(impressions=900))
    more = [CLICKS[0], click(id="x", invalid=True), click(id="y", account=1, ad=1, cost=9)]
    (files / "clicks").write_bytes(lines(CLICKS + more))
    (files / "reviews" / "first").write_text("c1\tbot\nc2\n")
    assert recount(files, server.url).returncode == 0
    runs = server.ok("GET", "/v1/runs")

    command = ["audit", "--account", 42, "--day", "2024-10-14", files / "clicks"]
    done = server.cli(*command, "--verdicts", files / "reviews")
    totals = {"valid": 8, "invalid": 3, "cost": 4}
    assert (done.returncode, json.loads(done.stdout)) == (
        0,
        {
            "account": 42,
            "from": "2024-10-14T00:00:00Z",
            "to": "2024-10-15T00:00:00Z",
            "totals": totals,
            "reasons": {"bot": 1, "review": 1, "sender": 1},
            "duplicates": 1,
            "final": totals,
            "equal": True,
        },
    )
    done = server.cli(*command)
    assert done.returncode == 5 and json.loads(done.stdout)["totals"]["cost"] == 5
    assert "same clicks and verdicts" in done.stderr
    assert 'this audit under "v2"' in server.cli(*command, "--rules", "v2").stderr
    assert server.ok("GET", "/v1/runs") == runs


def test_an_export_at_a_time_to_come_is_refused(new):
    server = new().set_clock(NOW).start()
    server.commit("day", DAY, [row()])
    assert server.ask("/v1/export", {**DAY, "at": iso(NOW)}).status == 400
    assert server.set_clock(NOW + 1).ask("/v1/export", {**DAY, "at": iso(NOW)}).status == 200


def test_nodes_that_committed_on_either_side_of_an_invoice_do_not_agree_on_its_credits(new):
    nodes = [new().set_clock(NOW).start() for _ in range(2)]
    for node, delay in zip(nodes, (10, 30), strict=True):
        node.commit("first", DAY, [row(valid=100)])
        node.set_clock(NOW + delay).commit("second", DAY, [row(valid=60)])
        node.set_clock(NOW + 60)
    flags = ["--day", "2024-10-14", "--server", nodes[0].url, "--server", nodes[1].url]
    for flag in ("--since", "--at"):
        assert cli("export", *flags, flag, iso(NOW + 20)).returncode == 5
        assert cli("export", *flags, flag, iso(NOW + 40)).returncode == 0


def test_a_finalize_token_carries_and_gets_the_nodes_verdicts(new, files):
    (files / "secret").write_text("s" * 32)
    (files / "reviews" / "first").write_text("c1\n")
    (files / "config").write_text(json.dumps(CONFIG))
    guards = {"auth": {"secret_file": str(files / "secret")}}
    server = new({**CONFIG, **guards, "rules": {"verdicts": str(files / "reviews")}}).start()

    def mint(*flags):
        return cli("token", "--config", server.folder / "config.json", *flags).stdout.strip()

    server.token = mint("--scope", "admin")
    server.send(row(valid=10, impressions=900))
    (files / "token").write_text(mint("--scope", "finalize"))
    flags = ["--token-file", files / "token", "--config", files / "config"]
    done = server.cli("recount", "--day", "2024-10-14", *flags, files / "clicks")
    assert done.returncode == 0, done.stderr
    assert final(server) == {"valid": 9, "invalid": 1, "impressions": 900, "cost": 4.5}
    server.token = mint("--accounts", "42")
    assert "rules" not in server.ok("GET", "/v1/schema")


def test_nodes_that_finish_a_recount_one_by_one_keep_what_was_carried(new, files):
    nodes = [new(CONFIG).start(), new(CONFIG).start()]
    nodes[0].send(row(valid=5, impressions=100))
    servers = [word for node in nodes for word in ("--server", node.url)]
    assert cli("recount", "--day", "2024-10-14", *servers, files / "clicks").returncode == 5
    for node in nodes:
        node.send(row(valid=10, impressions=150))
        assert node.cli("recount", "--day", "2024-10-14", files / "clicks").returncode == 0
    assert [final(node)["impressions"] for node in nodes] == [100, 100]


def test_a_recount_fails_if_the_nodes_have_carried_other_figures(new, files):
    nodes = [new(CONFIG).start(), new(CONFIG).start()]
    for impressions, node in enumerate(nodes, 1):
        node.send(row(valid=10, impressions=impressions))
        assert recount(files, node.url).returncode == 0
    assert recount(files, *(node.url for node in nodes)).returncode == 5


def test_a_figure_that_an_earlier_run_zeroed_is_carried_from_the_stream_if_asked(new, files):
    server = new(CONFIG).start()
    server.send(row(valid=10, impressions=900))
    server.commit("zeroed", DAY, [row(valid=10)])
    assert "--carry-stream" in recount(files, server.url).stderr
    assert final(server)["impressions"] == 0
    assert "warning" not in recount(files, server.url, flags=["--carry-stream"]).stderr
    assert final(server)["impressions"] == 900


@pytest.mark.parametrize(
    "change, warning",
    [
        ({}, None),
        ({"cost": None}, "some valid clicks have no cost"),
        ({"cost": 500000}, "check the clicks' unit"),
        ({"account": 43}, "before and after the move"),
    ],
)
def test_a_recount_warns_of_money_that_may_be_wrong(new, files, change, warning):
    server = new(CONFIG).start()
    server.send(row(valid=10, cost=5))
    (files / "clicks").write_bytes(lines([*CLICKS[:-1], {**CLICKS[-1], **change}]))
    said = recount(files, server.url).stderr
    assert warning in said if warning else "warning" not in said


def test_an_audit_warns_of_what_it_cannot_prove(new, files):
    server = new(CONFIG).start()
    (files / "clicks").write_bytes(lines([click(), click(FIRST + 86400, account=43)]))
    for day in ("2024-10-14", "2024-10-15"):
        assert (
            server.cli("recount", "--day", day, "--tolerance", 1, files / "clicks").returncode == 0
        )
    days = ["--from", "2024-10-14", "--to", "2024-10-15"]
    said = server.cli("audit", "--account", 43, *days, files / "clicks").stderr
    for warning in ("each run's range by itself", "no click of that account", "cost, so it is not"):
        assert warning in said
