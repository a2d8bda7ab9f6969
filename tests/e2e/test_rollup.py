"""clickroll rollup: raw clicks to totals."""

import gzip
import json
import resource

import pytest
from clicks import FIRST, click, count, random_clicks, totals_in
from server import cli, lines


@pytest.fixture
def rollup(tmp_path):
    def run(content, *flags, **config):
        (tmp_path / "config.json").write_text(json.dumps(config))
        (tmp_path / "clicks").write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("rollup", "--config", "config.json", *flags, "clicks", cwd=tmp_path)

    return run


@pytest.mark.parametrize("grain, seconds", [("minute", 60), ("hour", 3600), ("day", 86400)])
def test_totals_match_the_model_in_any_order(rollup, rng, grain, seconds):
    clicks = random_clicks(rng, 8000)
    done = rollup(lines(clicks), "--grain", grain, measures=["cost"])
    assert done.returncode == 0 and totals_in(done.stdout) == count(clicks, seconds)
    rng.shuffle(clicks)
    again = rollup(gzip.compress(json.dumps(clicks).encode()), "--grain", grain, measures=["cost"])
    assert (again.stdout, again.stderr) == (done.stdout, done.stderr)


def test_spilling_changes_nothing_and_leaves_no_file(rollup, rng, tmp_path):
    clicks = random_clicks(rng, 30000, seconds=86400)
    (spill := tmp_path / "spill").mkdir()
    done = rollup(lines(clicks), "--memory", "1M", "--temp-dir", spill, measures=["cost"])
    assert totals_in(done.stdout) == count(clicks) and not list(spill.iterdir())
    failed = rollup(lines(clicks), "--memory", "1M", "--temp-dir", "nowhere")
    assert failed.returncode == 1 and "temporary file in nowhere" in failed.stderr


def test_ids_that_outgrow_a_bin_are_done_in_halves(rollup):
    ids = [f"{number:0100}" for number in range(1_500_000)]
    content = "id,ad,time\n" + "".join(f"{i},7,{FIRST}\n" for i in ids + ids[:9])
    done = rollup(content, "--memory", "1M")
    assert json.loads(done.stdout)["valid"] == len(ids) and "duplicates: 9" in done.stderr


@pytest.mark.parametrize("megabytes", [40, 100])
def test_running_out_of_memory_names_the_flag(megabytes):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

    if cli("--version", preexec_fn=cap).returncode:
        pytest.skip("the program can't start under this cap, as with a sanitizer")
    done = cli("rollup", "--memory", "4G", "-", input=f"ad,time\n7,{FIRST}\n", preexec_fn=cap)
    assert done.returncode == 1 and "give a smaller --memory" in done.stderr
    assert "standard input" not in done.stderr


def test_a_directory_stands_for_its_finished_files(tmp_path, rng):
    clicks = random_clicks(rng, 900)
    for number, name in enumerate(["10/a.gz", "10/b", "11/c", "11/.inprogress", "_unreadable/d"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(lines(clicks[number::3] if number < 3 else [click(ad="no")]))
    without_cost = [{**one, "cost": 0} for one in clicks]
    assert totals_in(cli("rollup", tmp_path).stdout) == count(without_cost)
    assert "10/b comes twice" in cli("rollup", tmp_path, tmp_path / "10" / "b").stderr


def test_the_output_loads_as_it_is(server, rng):
    clicks = random_clicks(rng, 2000)
    totals = cli("rollup", "-", input=lines(clicks).decode()).stdout
    assert server.cli("load", "-", input=totals).returncode == 0
    assert server.valid() == sum(total[6] for total in count(clicks))


@pytest.mark.parametrize(
    "content, config",
    [
        ('{"Click-ID":7,"ad_id":"7","happened":1728864059999,"valid":0,"count":5}\n' * 2, {}),
        ('{"schema":{},"payload":{"ad":7.0,"event_time":"2024-10-14 00:00:07","invalid":"1"}}', {}),
        ("Report\n\nimpression_id;Ad;Click Timestamp;invalid\nx;7;2024/10/14 0:00:30;TRUE\n", {}),
        ("ad\ttimestamp\tvalid\n7\t14.10.2024 02:00:01\tf\n".encode("utf-16"), {"input_tz": "CET"}),
        (
            '{"e":{"n":1,"at":1728864001},"ad":7,"fraud":true,"other":1,"minute":3}\n' * 2,
            {"fields": {"id": "e.n", "time": "e.at", "invalid": "fraud"}, "strict": True},
        ),
    ],
)
def test_spellings(rollup, content, config):
    done = rollup(content, **config)
    assert totals_in(done.stdout) == {(None, None, 7, "2024-10-14T00:00:00Z", None, None, 0, 1, 0)}
    assert done.returncode == 0


def test_a_server_takes_the_same_config(new):
    server = new({"fields": {"id": "ad", "time": "start"}}).start()
    assert server.send({"ad": 7, "start": FIRST, "valid": 1})["accepted"] == 1


def test_skipped_lines_are_reported_and_the_rest_is_written(rollup):
    bad = [
        click(ad=None),
        click(time="2024-10-14"),
        click(invalid="maybe"),
        click(valid=True, invalid=True),
        click(id="a", click_id="b"),
        click(time=0),
    ]
    done = rollup(lines([click()] * 30000 + bad) + b"{broken\n")
    assert done.returncode == 3 and json.loads(done.stdout)["valid"] == 30000
    reasons = ["has no ad", "no time of day", "not true, false", "contradict", "given twice"]
    report = done.stderr.split("skipped lines: 7\n")[1].splitlines()
    for number, (line, reason) in enumerate(zip(report, reasons, strict=True), 30001):
        assert line.startswith(f"  clicks:{number}: ") and reason in line


def test_a_click_that_names_another_owner_is_counted_and_reported(rollup):
    nameless = click(account=None, campaign=None)
    done = rollup(lines([click(FIRST + 2, account=5), click(FIRST + 1), nameless]))
    assert [json.loads(done.stdout)[name] for name in ("account", "valid")] == [42, 3]
    assert "another owner: 1\n  ad 7 stays with account 42" in done.stderr


def test_verdicts(rollup, tmp_path):
    clicks = lines(click(id=name) for name in ("a", "a", "b,c", 7, "d"))
    (tmp_path / "verdicts").write_text('\ufeffclick_id\r\na\r\n"b,c"\r\n\r\n7\r\na\r\nunheard')
    done = rollup(clicks, "--verdicts", "verdicts")
    assert [json.loads(done.stdout)[name] for name in ("valid", "invalid")] == [1, 3]
    assert "applied: 3" in done.stderr and "no click has the id unheard" in done.stderr
    (tmp_path / "verdicts").write_text("id,invalid\na,false\n")
    done = rollup(clicks, "--verdicts", "verdicts")
    assert (done.returncode, done.stdout) == (1, "") and "not one click id" in done.stderr


def test_what_cannot_be_done_writes_no_totals(rollup):
    for content, words in [
        (gzip.compress(lines([click()] * 99))[:-9], "gzip"),
        (
            "ad,start,valid\n7,1728864000,5\n",
            "names time; try --field time=start; totals need no rollup",
        ),
        (lines([click(cost=2**48 - 1)] * 2), "cost of ad 7"),
    ]:
        done = rollup(content, measures=["cost"])
        assert (done.returncode, done.stdout) == (1, "") and words in done.stderr
    assert rollup("", "--memory", "512").returncode == rollup("", "--grain", "week").returncode == 2
