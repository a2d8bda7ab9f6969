"""clickroll import, with made-up reports in the shapes that ad platforms export."""

import csv
import gzip
import io
import re
import shlex
import time
from collections import Counter

import pytest
from server import DAY, cli, iso, row

COST = {"measures": ["impressions", {"name": "cost", "decimals": 6, "money": True}]}
PLAIN = "day,ad,account,clicks\n2024-10-14,7,42,3\n2024-10-14,7,42,4\n2024-10-16,8,42,5\n"
LOS_ANGELES = "America/Los_Angeles"


@pytest.fixture
def load(tmp_path):
    """Imports each report from a file of its own, checks the exit code, and gives the output."""

    def run(node, *reports, flags=(), code=0):
        paths = [tmp_path / f"report{i}.csv" for i in range(len(reports))]
        for path, report in zip(paths, reports):
            path.write_bytes(report if isinstance(report, bytes) else report.encode())
        done = node.cli("import", *flags, *paths)
        assert done.returncode == code, done.stderr
        assert "staged" not in [run["state"] for run in runs(node)]
        return done.stdout + done.stderr

    return run


def runs(node):
    return node.ok("GET", "/v1/runs")["runs"]


def shape(node):
    (run,) = runs(node)
    return run["grain"], run["from"], run["to"]


def series(node, first, last, measure="valid", **params):
    reply = node.get("/v1/clicks", {"from": first, "to": last, "source": "final", **params})
    return [bucket[measure] for bucket in reply["series"]]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def fields(**columns):
    return [word for field, column in columns.items() for word in ("--field", f"{field}={column}")]


def test_rows_are_added_up_into_one_final_run(new, load):
    node = new().start()
    said = load(node, PLAIN)
    assert shape(node) == ("day", "2024-10-14T00:00:00Z", "2024-10-17T00:00:00Z")
    assert series(node, "2024-10-14", "2024-10-16") == [7, 0, 5]
    assert "2024-10-14 to 2024-10-16 in UTC, by day: valid 12, invalid 0" in said
    assert "warning" not in said
    asked = node.cli(*said.split("To see it: clickroll ")[1].splitlines()[0].split())
    assert asked.returncode == 0 and "12" in asked.stdout


def test_the_same_input_again_changes_nothing(new, load):
    node = new().start()
    load(node, PLAIN)
    before = runs(node)
    header, *rows = PLAIN.splitlines(keepends=True)
    assert "committed already" in load(node, PLAIN)
    load(node, header + rows[2], gzip.compress((header + rows[1] + rows[0]).encode()))
    assert runs(node) == before


def test_a_google_ads_report(new, load):
    rows = [
        ["Ad report"],
        ["October 14, 2024 - October 15, 2024"],
        ["Day", "Ad ID", "Headline 1", "Clicks", "Impr.", "Cost", "CTR"],
        ["2024-10-14", "7", "Boots,\ncheap", "1,200", "10,000", "1,000.25", "12%"],
        ["2024-10-14", "7", "Shoes", "4", " --", "2.00", " --"],
        ["2024-10-14", " --", " --", "1,204", "10,000", "1,002.25", "12%"],
        ["2024-10-15", "8", "Hats", "", "9", "0.00", "0%"],
        ["Total: Account", " --", "", "1,204", "10,009", "1,002.25", "12%"],
    ]
    node, report = new(COST).start(), table(rows, delimiter="\t").encode("utf-16")
    flags = ["--tz", LOS_ANGELES, "--set", "account=42", *fields(impressions="Impr.")]
    assert "report0.csv:7: bad_value" in (said := load(node, report, flags=flags, code=3))
    assert "--skip-subtotals" in said and runs(node) == []
    load(node, report, flags=[*flags, "--skip-subtotals"])
    days = {"first": "2024-10-14", "last": "2024-10-15", "tz": LOS_ANGELES, "account": 42}
    found = [series(node, **days, measure=name) for name in ("valid", "impressions", "cost")]
    assert found == [[1204, 0], [10000, 9], [1002.25, 0]]


def test_a_meta_report_with_a_hundred_columns(new, load):
    others = [f"Metric {i}" for i in range(100)]
    rows = [
        ["Reporting starts", "Ad name", "Body", *others, "Link clicks", "Amount spent (USD)"],
        ["", "", "", *[""] * 100, "9", "3.75"],
        ["2024-10-14", "Fall sale", 'Say "hi"\r\n\r\nto fall', *range(100), "4", "1.5"],
        ["2024-10-14", "Fall sale", "Total\nsavings", *range(100), "5", "2.25"],
        ["2024-10-14", "Quiet", "", *range(100), "", ""],
    ]
    node = new(COST).start()
    flags = ["--skip-subtotals", *fields(time="Reporting starts", ad="Ad name")]
    assert "--field valid='Link clicks'" in load(node, table(rows), flags=flags, code=1)
    flags += fields(valid="Link clicks", cost="Amount spent (USD)")
    said = load(node, table(rows), flags=flags)
    assert "--field impressions=COLUMN" in said and "--set account=" in said
    assert runs(node)[0]["totals"] == {"valid": 9, "invalid": 0, "impressions": 0, "cost": 3.75}


def test_a_microsoft_report_by_hour(new, load):
    rows = [
        ["Report Name: Ad performance"],
        ["Report Time: 10/14/2024,10/14/2024"],
        ["Rows: 2"],
        [],
        ["TimePeriod", "Hour", "AccountId", "AdId", "Impressions", "Clicks", "Spend"],
        ["10/14/2024", "0", "42", "7", "50", "3", "0.30"],
        ["10/14/2024", "23", "42", "7", "60", "4", "0.40"],
        [],
        ["©2024 Microsoft Corporation. All rights reserved. "],
    ]
    node, report = new(COST).start(), table(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig")
    load(node, report, flags=["--tz", LOS_ANGELES, *fields(time="TimePeriod+Hour", cost="Spend")])
    assert shape(node) == ("hour", "2024-10-14T07:00:00Z", "2024-10-15T07:00:00Z")
    hours = series(node, "2024-10-14", "2024-10-14", tz=LOS_ANGELES, granularity="hour")
    assert hours == [3, *[0] * 22, 4]


def test_a_linkedin_report(new, load):
    rows = [
        ["Ad Performance Report (in UTC)"],
        ["Report Start: October 1, 2024, 12:00 AM"],
        [],
        ["Start Date (in UTC)", "Account ID", "Ad ID", "Ad Introduction Text", "Clicks"],
        ["10/1/2024", "42", "7", "We\tare\nhiring", "3"],
        ["10/2/2024", "42", "7", "We\tare\nhiring", "4"],
    ]
    node, report = new().start(), table(rows, delimiter="\t").encode("utf-16")
    flags = fields(time="Start Date (in UTC)")
    assert "ambiguous" in load(node, report, flags=flags, code=3)
    load(node, report, flags=[*flags, "--date-order", "mdy"])
    assert series(node, "2024-10-01", "2024-10-02") == [3, 4]


@pytest.mark.parametrize(
    "tz, times, want",
    [
        (LOS_ANGELES, ["2024-03-10"], ("day", "2024-03-10T08", "2024-03-11T07")),
        (LOS_ANGELES, ["2024-11-03 00:00"], ("day", "2024-11-03T07", "2024-11-04T08")),
        (LOS_ANGELES, ["2024-11-03 01:00"], ("hour", "2024-11-03T07", "2024-11-04T08")),
        ("America/Santiago", ["2024-09-08"], ("day", "2024-09-08T04", "2024-09-09T03")),
        ("Asia/Kolkata", ["2024-10-14"], ("day", "2024-10-13T18:30", "2024-10-14T18:30")),
        ("Asia/Kolkata", ["2024-10-14 10:00"], ("minute", "2024-10-13T18:30", "2024-10-14T18:30")),
        ("UTC", ["2024-10-14 10:15"], ("minute", "2024-10-14T00", "2024-10-15T00")),
        ("UTC", ["2024-10-14", "2024-10-14 10:00"], ("hour", "2024-10-14T00", "2024-10-15T00")),
    ],
)
def test_the_grain_and_range_follow_the_times(new, load, tz, times, want):
    node = new().start()
    report = "time,ad,account,count\n" + "".join(f"{time},7,42,5\n" for time in times)
    said = load(node, report, flags=["--tz", tz])
    assert all(found.startswith(part) for found, part in zip(shape(node), want)), shape(node)
    assert series(node, times[0][:10], times[0][:10], tz=tz) == [5 * len(times)]
    assert ("only a date" in said) == (len(times) > 1)


@pytest.mark.parametrize(
    "line, why",
    [
        ("2024-10-14,,42,1", "--skip-subtotals"),
        ("2024-10-14, N/A ,42,1", "--skip-subtotals"),
        ("2024-10-14,-,42,1", "--skip-subtotals"),
        ("2024-10-14,7,42,many", '"many"'),
        ("2090-10-14,7,42,1", "in the future"),
        (",7,42,1", "no time"),
    ],
)
def test_one_bad_row_stores_nothing(new, load, line, why):
    node = new().start()
    said = load(node, PLAIN + line + "\n", flags=["--force"], code=3)
    assert "report0.csv:5" in said and why in said and runs(node) == []


def test_a_subtotal_shows_through_a_joined_ad(new, load):
    rows = [["day", "Group", "Name", "clicks"]]
    rows += [["2024-10-14", "Fall", name, 3] for name in ("Boots", " --", "")]
    node, flags = new().start(), fields(ad="Group+Name")
    assert "rejected rows: 2" in load(node, table(rows), flags=flags, code=3)
    load(node, table(rows), flags=[*flags, "--skip-subtotals"])
    assert node.valid() == 3


def test_each_file_needs_a_measure_and_some_file_a_row(new, load):
    node = new().start()
    assert "report1.csv has no column" in load(node, PLAIN, "day,ad,taps\n2024-10-15,9,1\n", code=3)
    assert "no row" in load(node, "day,ad,clicks\n", code=3)
    load(node, PLAIN, "day,ad,clicks\n2024-10-15,9,\n", "day,ad,clicks\n")


def test_one_key_in_two_files_is_refused(new, load):
    node, one = new().start(), "day,ad,account,country,clicks\n2024-10-14,7,42,{},3\n".format
    said = load(node, one("US"), one("DE"), one("US"), flags=["--force"], code=3)
    for part in ("report0.csv and", "report2.csv both", "ad 7", "2024-10-14", "US"):
        assert part in said
    assert runs(node) == []
    load(node, one("US"), one("DE"))
    assert node.valid() == 6


def test_live_figures_are_hidden_only_by_force(new, load):
    nodes = [new().start(), new().start()]
    nodes[1].send(row(ad=9, account=1, valid=0, invalid=2))
    flags = [word for node in nodes for word in ("--server", node.url)]
    for more in ([], ["--check"]):
        said = load(nodes[0], PLAIN, flags=flags + more, code=5)
        assert nodes[1].url in said and "--force" in said
        assert runs(nodes[0]) == runs(nodes[1]) == []
    load(nodes[0], PLAIN, flags=[*flags, "--force"])
    load(nodes[0], PLAIN, flags=flags)
    assert [node.valid() for node in nodes] == [7, 7]


def test_another_run_is_hidden_only_by_force(new, load):
    node = new().start()
    load(node, PLAIN)
    load(node, "day,ad,clicks\n2024-10-17,7,1\n")
    other = PLAIN.replace("42,3", "42,30")
    assert runs(node)[0]["id"] in load(node, other, code=5)
    load(node, other, flags=["--force"])
    assert node.valid(DAY) == 34


def test_a_day_that_is_not_over_needs_force(new, load):
    report = f"time,ad,clicks\n{iso(int(time.time()) + 600)},7,1\n"
    assert "doesn't end until" in load(new().start(), report, code=5)


def test_history_may_be_older_than_the_minutes_that_are_kept(new, load):
    node = new({"retention": {"minute": "2d", "hour": "10d"}}).start()
    node.send(row("10:00"), row(int(time.time()) // 60 * 60))
    node.compact()
    flags = ["--tz", "Asia/Kolkata"]
    load(node, PLAIN, flags=flags, code=5)
    load(node, PLAIN.replace("-10-", "-09-"), flags=flags)


def test_check_only_reports(new, load):
    node = new().start()
    assert "valid 12" in load(node, PLAIN, flags=["--check"]) and runs(node) == []


def test_rules_and_events_do_not_apply(new, load):
    rules = {"rules": {"per_minute": 1}, "events": {"view": ["impressions"], "click": ["click"]}}
    node = new(COST | rules).start()
    line = '{"id":"a","date":"2024-10-14","ad":7,"ip":"10.0.0.1","valid":1,"invalid":2,"cost":1}\n'
    load(node, line * 3)
    assert runs(node)[0]["totals"] == {"valid": 3, "invalid": 6, "impressions": 0, "cost": 3}


def test_an_ad_with_two_owners_gets_a_warning(new, load):
    assert "another owner: 1\n" in load(new().start(), PLAIN + "2024-10-15,7,43,1\n")


def test_reports_larger_than_the_memory(new, load, rng):
    node, want = new().start(), Counter()
    reports = ["day,ad,account,clicks\n"] * 2
    for _ in range(40000):
        day, clicks = rng.randrange(10, 20), rng.randrange(1000)
        reports[day % 2] += f"2024-10-{day},{rng.randrange(2000)},42,{clicks}\n"
        want[day] += clicks
    load(node, *reports, flags=["--memory", "1M"])
    assert series(node, "2024-10-10", "2024-10-19") == [want[day] for day in range(10, 20)]


def test_wrong_command_lines(tmp_path):
    for words in ([], ["--tz", "Mars/Olympus", "-"], ["--verdicts", tmp_path, "-"]):
        assert cli("import", *words).returncode == 2


@pytest.mark.parametrize("end, is_long", [("14", False), ("15", False), ("20", True)])
def test_a_row_for_several_days_gets_a_warning(new, load, end, is_long):
    report = f"Reporting starts,Reporting ends,ad,account,clicks\n2024-10-14,2024-10-{end},7,42,3\n"
    said = load(new().start(), report, flags=fields(time="Reporting starts"))
    assert ("cover several days" in said) == is_long


@pytest.mark.parametrize(
    "ad", ["Total", "Totals", "Subtotal", "Total: Ads", "Total (2 ads)", "All"]
)
def test_a_subtotal_with_a_label_and_a_date_is_no_ad(new, load, ad):
    node, report = new().start(), PLAIN + f"2024-10-14,{ad},42,7\n"
    assert "--skip-subtotals" in load(node, report, code=3)
    assert "valid 12," in load(node, report, flags=["--skip-subtotals"])


def test_an_ad_may_start_with_total(new, load):
    report = "ad,day,hour,clicks\nTotal: 50% off,2024-10-14,10,100\nTotal Fitness,2024-10-14,10,1\n"
    assert "valid 101," in load(new().start(), report, flags=fields(time="day+hour"))


@pytest.mark.parametrize(
    "reports, warning",
    [
        (["day,ad,clicks,country\n2024-10-14,7,3,US\n2024-10-14,7,3, --\n"], "1 rows name an ad"),
        (["day,ad,clicks,network\n2024-10-14,7,3,A\n2024-10-14,7,3,Total\n"], "1 rows name an ad"),
        ([PLAIN + PLAIN], "its header twice"),
        ([PLAIN, "day,ad,clicks,country\n2024-10-14,7,7,US\n"], "different dimensions"),
        (["start,end,ad,clicks\n2024-10-14 10:01,2024-10-14 10:06,7,3\n"], "more than one minute"),
    ],
)
def test_clicks_that_may_count_twice_get_a_warning(new, load, reports, warning):
    assert warning in load(new().start(), *reports)


def test_a_misspelt_column_is_refused(new, load):
    report = "day,ad,Clicks,Link clicks\n2024-10-14,7,100,10\n"
    said = load(new().start(), report, flags=fields(valid="Link click"), code=1)
    assert '--field valid names "Link click", but the columns are' in said


def test_a_report_by_week_gets_a_warning(new, load):
    report = "Week,Ad,Account,Clicks\n2024-10-14,7,42,3\n"
    assert "cover several days" in load(new().start(), report, flags=fields(time="Week"))


def test_a_zone_in_the_title_asks_for_the_flag(new, load):
    node, report = new().start(), "Time Zone: (GMT-08:00) Pacific Time\n" + PLAIN
    assert "--tz" in load(node, report, code=1) and runs(node) == []
    assert "warning" not in load(node, report, flags=["--tz", LOS_ANGELES])


def test_one_try_names_every_flag_that_the_next_needs(new, load):
    node, rows = new().start(), "".join(f"10/{day}/2024,7,3\n" for day in range(1, 10))
    said = load(node, "Day,Ad name,Clicks\n" + rows, code=1)
    assert "--field ad='Ad name'" in said and "--date-order" in said
    said = load(node, "Day,Ad,Clicks\n" + rows + "10/9/2024,--,27\n", code=3)
    assert "--date-order" in said and "--skip-subtotals" in said


def advised_flags(said):
    return shlex.split(re.search(r"try (.*?)(\. It|, with clickroll import)", said)[1])


@pytest.mark.parametrize(
    "header, cells",
    [
        ("Date,Ad ID,Clicks,Impr.,Spend", "2024-10-14,7,3,50,$1.50"),
        ("Date,Ad,Clicks,Impressions,Cost of Sales (ACOS),Spend", "2024-10-14,7,3,50,0.25,1.5"),
        ("Day,Ad name,Clicks,Impr.,Cost Type,Total Spent", "2024-10-14,7,3,50,CPC,1.5"),
        ("Jour;ID de l'annonce;Clics;Impressions;Coût;CPC moy.", "2024-10-14;7;3;50;1,50;0,50"),
        ("Day,Ad,Clicks,Impressions,Spend in account currency", "2024-10-14,7,3,50,1.5"),
        ("Day,Ad,Clicks,Impressions,Media Cost", "2024-10-14,7,3,50,1.5"),
        ("Day,Lead ID,Ad name,Link clicks,Impressions,Click cost", "2024-10-14,9,7,3,50,1.5"),
        ("Day,Ad,Clicks,Impressions,Spend", "2024-10-14,7,1,0,\n" * 2 + "2024-10-14,7,1,50,1.5"),
        ("Day,Ad name,Clicks,Impressions,Cost,2026", "2024-10-14,7,3,50,1.5,x"),
        ("Day,Ad,Clicks,Impr.,Cost", "2024-10-14,7,3,50,1.5\n2024-10-14, --,3,50,1.5"),
    ],
)
def test_a_report_is_refused_until_its_measures_are_mapped(new, load, header, cells):
    node, report = new(COST).start(), f"{header}\n{cells}\n"
    load(node, report, flags=advised_flags(load(node, report, code=1)))
    (run,) = runs(node)
    assert run["totals"] == {"valid": 3, "invalid": 0, "impressions": 50, "cost": 1.5}


def test_a_column_that_is_no_measure_can_be_ignored(new, load):
    report = "Day,Ad,Clicks,Cost centre\n2024-10-14,7,3,4711\n"
    load(new(COST).start(), report, flags=["--ignore", "Cost centre"])


def test_a_folder_can_give_the_date(new, tmp_path):
    (folder := tmp_path / "out" / "dt=2024-10-14").mkdir(parents=True)
    (folder / "part-0.csv").write_text("ad,account,clicks\n7,42,3\n")
    node, flags = new().start(), ["--partitions", "--field", "time=dt", tmp_path / "out"]
    assert "--partitions" in node.cli("import", tmp_path / "out").stderr
    assert "needs clickroll import" in node.cli("load", *flags).stderr
    assert node.cli("import", *flags).returncode == 0
    assert series(node, "2024-10-14", "2024-10-14") == [3]
