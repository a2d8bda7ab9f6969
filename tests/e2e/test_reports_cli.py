"""clickroll query, profiles and budgets, as an advertiser's reports need them."""

import gzip
import json
import os
import pty
import time

import pytest
from server import DAY, lines, row

CONFIG = {
    "measures": [{"name": "impressions"}, {"name": "cost", "decimals": 6, "money": True}],
    "ratios": {"ctr": "valid/impressions"},
    "budgets": {"measure": "cost"},
}
BY_AD = "clicks 42 --day 2024-10-14 --granularity total --group-by ad"


def send_profiles(node, *rows):
    return node.cli("profiles", "-", input=lines(rows).decode())


def name_ad(node, ad, name):
    assert not send_profiles(node, {"account": 42, "ad": ad, "name": name}).returncode


def query(node, line):
    done = node.cli("query", *line.split())
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(node, line):
    return query(node, f"{line} --format table").splitlines()


def on_terminal(node, line):
    ours, theirs = pty.openpty()
    try:
        assert node.cli(*line.split(), stdout=theirs).returncode == 0
        return os.read(ours, 4096).decode()
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.fixture
def node(new):
    node = new(CONFIG).start()
    node.send(
        row(valid=10, impressions=300, cost=1.234567),
        row("20:00", 5, ad=8, impressions=10, cost=7),
        row(valid=1, ad=9),
        row("2024-10-13T10:00Z", 4, impressions=100, cost=2),
    )
    send_profiles(node, {"account": 42, "name": "Acme", "tz": "Asia/Kolkata"})
    name_ad(node, 7, "Boots")
    return node


@pytest.mark.parametrize(
    "flags, parameters",
    [
        ("--names --tz account", {"names": "true", "tz": "account"}),
        ("--clip --granularity auto", {"clip": "true", "granularity": "auto"}),
        (
            "--granularity total --group-by weekday,hour_of_day --compare previous",
            {"granularity": "total", "groupBy": "weekday,hour_of_day", "compare": "previous"},
        ),
        (
            "--group-by ad --order -cost --having impressions>=10 --limit 1 --offset 1",
            {"groupBy": "ad", "order": "-cost", "having": "impressions>=10"}
            | {"limit": 1, "offset": 1},
        ),
    ],
)
@pytest.mark.parametrize("form", ["json", "columns"])
def test_flags_and_words_ask_what_the_parameters_do(node, flags, parameters, form):
    expected = node.get("/v1/accounts/42/clicks", {**DAY, **parameters, "format": form})
    for given in (flags, " ".join(f"{name}={value}" for name, value in parameters.items())):
        line = f"clicks 42 --from 2024-10-14 --to 2024-10-14 --format {form} {given}"
        assert json.loads(query(node, line)) == expected


def test_a_named_period_stands_alone(node):
    assert json.loads(query(node, "top --period yesterday"))["from"].endswith("T00:00:00Z")
    assert node.cli("query", "top", "--period", "today", "--day", "2024-10-14").returncode == 2
    assert "did you mean yesterday?" in node.cli("query", "top", "--period", "yesteday").stderr


@pytest.mark.parametrize("subject", ["clicks 42", "counts 7", "top account=42"])
@pytest.mark.parametrize("zone", ["--tz account", "tz=account"])
def test_a_day_is_the_accounts_own(node, subject, zone):
    reply = json.loads(query(node, f"{subject} --day 2024-10-14 {zone}"))
    assert (reply["from"], reply["tz"]) == ("2024-10-14T00:00:00+05:30", "Asia/Kolkata")
    assert " in Asia/Kolkata; " in table(node, f"{subject} --day 2024-10-14 {zone}")[-1]


def test_a_table_has_names_and_rounds_only_ratios(node):
    name, *shown = table(node, f"{BY_AD} --names")
    assert name == "Acme"
    assert [line[22:] for line in shown[:5]] == [
        "ad  ad_name  valid  invalid  impressions      cost      ctr  status",
        " 7  Boots       10        0          300  1.234567  0.03333  provisional",
        " 8  -            5        0           10         7  0.50000  provisional",
        " 9  -            1        0            0         0        -  provisional",
        "                16        0          310  8.234567  0.05161",
    ]


def test_previous_figures_go_under_their_row(node):
    shown = table(node, f"{BY_AD} --compare previous")
    assert shown[2].split() == ["previous", "4", "0", "100", "2", "0.04000"]
    assert shown[4].split() == ["previous", "0", "0", "0", "0", "-"]
    assert shown[7].startswith("total") and shown[8] == shown[2]
    assert shown[-1] == "previous: 2024-10-13T00:00:00Z to 2024-10-14T00:00:00Z (provisional)"


@pytest.mark.parametrize(
    "page, said",
    [
        ("--limit 2", "rows 1 to 2 of 3;"),
        ("--offset 2", "rows 3 to 3 of 3;"),
        ("limit=1 offset=1", "rows 2 to 2 of 3;"),
        ("having=valid>1", "rows 1 to 2 of 2;"),
        ("--offset 3", "No rows at offset 3; the last is row 3."),
        ("--having valid>99", "No rows match."),
        ("country=FR", "No clicks."),
    ],
)
def test_a_table_says_which_rows_it_shows(node, page, said):
    assert table(node, f"{BY_AD} {page}")[-2].startswith(said)


def test_a_word_is_still_a_filter_on_a_dimension_of_that_name(new):
    node = new({"dimensions": ["offset"]}).start()
    rows = [{"account": 42, "ad": ad, "start": "2024-10-14T10:00Z", "valid": 1} for ad in range(4)]
    node.send(*({**r, "offset": "2" if r["ad"] else "1"} for r in rows))
    assert table(node, f"{BY_AD} offset=2 --limit 2")[-2].startswith("rows 1 to 2 of 3;")
    assert table(node, f"{BY_AD} offset=2 --offset 1")[-2].startswith("rows 2 to 3 of 3;")


@pytest.mark.parametrize("form", ["table", "csv", "json", "columns"])
def test_a_names_control_characters_stay_text_on_a_terminal(node, form):
    name = "a\x1b[2J\x9b\x07\r\u202eb"
    send_profiles(node, {"account": 42, "name": name})
    name_ad(node, 7, name)
    shown = on_terminal(node, f"query {BY_AD} --names --format {form}")
    assert "[2J" in shown and shown.replace("\r\n", "").isprintable()


def test_wide_and_combining_characters_keep_the_columns(node):
    name_ad(node, 7, "赤い靴")
    name_ad(node, 8, "cafe\u0301")
    shown = table(node, f"{BY_AD} --names")
    assert "赤い靴      10" in shown[2] and "cafe\u0301         5" in shown[3]


def test_profiles_go_in_parts_and_rejects_have_the_files_lines(new, tmp_path):
    node = new({**CONFIG, "limits": {"body_bytes": 4096}}).start()
    rows = [f'42,81,{ad},"Ad, {ad}",x' for ad in range(1000)] + [",81,1,no account,x"]
    path = tmp_path / "ads.csv.gz"
    text = "\n".join(["Our ads", "account,campaign,ad,name,notes", *rows])
    path.write_bytes(gzip.compress(text.encode()))

    done = node.cli("profiles", "--check", "--ignore", "notes", path)
    assert done.stdout == (
        "profiles: would accept 1000, would change 1000, would reject 1; nothing was stored\n"
    )
    assert "notes" not in done.stderr and not node.ok("GET", "/v1/profiles")["profiles"]

    done = node.cli("profiles", path)
    assert done.stdout == "profiles: accepted 1000, changed 1000, rejected 1\n"
    assert done.returncode == 3 and f"{path}:1003: missing_field" in done.stderr
    assert '"notes" is unknown' in done.stderr and "dimension" not in done.stderr
    assert node.get("/v1/profiles", {"q": "ad, 999"})["profiles"][0]["ad"] == 999
    assert "changed 0" in node.cli("profiles", path).stdout


def test_profiles_print_the_servers_warnings(server):
    done = send_profiles(
        server,
        {"account": 1, "campaign": 2, "daily_budget": 5},
        {"account": 1, "ad": 3, "name": "x"},
    )
    assert done.returncode == 0
    assert "names no campaign" in done.stderr and "budgets have no effect" in done.stderr


def test_budgets_as_json_or_a_table(node):
    node.send(row(int(time.time()) // 60 * 60, ad=20, campaign=82))
    send_profiles(
        node,
        {"account": 42, "campaign": 81, "total_budget": 10},
        {"account": 42, "campaign": 82, "daily_budget": 2.5},
    )
    assert json.loads(node.cli("budgets").stdout) == node.ok("GET", "/v1/budgets")
    stopped = json.loads(node.cli("budgets", "account=42", "state=stop", "--ids", "string").stdout)
    assert [budget["campaign"] for budget in stopped["budgets"]] == ["81"]
    assert [" ".join(line.split()) for line in on_terminal(node, "budgets").splitlines()[:3]] == [
        "account campaign state daily_budget daily_spent daily_remaining"
        " total_budget total_spent total_remaining",
        "42 81 stop - - - 10 10.234567 0",
        "42 82 serve 2.5 0 2.5 - - -",
    ]
    assert on_terminal(node, "budgets account=1").startswith("No budgets.")
    for wrong in ("42", "state=stpo", "acount=42", "--format=csv"):
        assert node.cli("budgets", wrong).returncode == 2


def test_budgets_need_a_measure(server):
    done = server.cli("budgets")
    assert done.returncode == 1 and "what is spent" in done.stderr
