"""From a topic of clicks to the invoice, with real Kafka, Flink and nginx."""

import csv
import gzip
import json
import re
import shutil
import subprocess
import urllib.error
from collections import Counter, defaultdict
from contextlib import ExitStack

import pytest
from broker import Topic, free_ports
from clicks import COLUMNS, FIRST, MEASURES, click, count, random_clicks, totals_in
from confluent_kafka import Producer
from pipeline import (
    FLINK,
    PATIENCE,
    ROOT,
    Balancer,
    Job,
    OwnBroker,
    Reader,
    run_sql,
    transactional_ids,
    written,
)
from server import DAY, cli, iso, lines, wait_until


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([FLINK, "build"], check=True)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


def wave(rng, minutes):
    """Roughly in order of time. Half are on one ad, and some come twice."""
    clicks = []
    for second in range(60 * minutes.start, 60 * minutes.stop):
        for number in range(4):
            ad = rng.choice([0, rng.randrange(1, 40)])
            one = click(FIRST + max(0, second - rng.randrange(20)), ad=ad, account=ad % 5)
            one |= {"id": f"{second}-{number}" if number else None, "cost": rng.randrange(9)}
            one |= {"country": rng.choice(["US", "DE"]), "invalid": rng.random() < 0.05}
            clicks += [one] * (2 if number and rng.random() < 0.1 else 1)
    return clicks


def produce(topic, clicks):
    """The third partition stays idle."""
    for begin in range(0, len(clicks), 200):
        for partition in (0, 1):
            topic.send(*clicks[begin + partition : begin + 200 : 2], partition=partition)


def stored(node, source="stream"):
    params = {**DAY, "source": source, "granularity": "minute"}
    rows = node.get("/v1/clicks", {**params, "groupBy": "account,campaign,ad,country,device"})
    return {
        tuple(row["bucket" if name == "start" else name] for name in COLUMNS)
        for row in rows["series"]
    }


def make_node(new, tmp_path, totals):
    config = {**totals.config, "measures": ["cost"], "watermarks": True, "backup_dir": "backups"}
    node = new({**config, "auth": {"secret_file": str(tmp_path / "secrets")}})
    node.flags = ["--listen", f"127.0.0.1:{free_ports(1)}"]
    node.token = (tmp_path / "token").read_text().strip()
    return node


def test_clicks_reach_the_invoice_through_failures(broker, new, rng, tmp_path, cleanup):
    (tmp_path / "secrets").write_text("0123456789abcdef" * 2)
    token = cli("token", "--secret-file", tmp_path / "secrets", "--scope", "admin").stdout
    (tmp_path / "token").write_text(token)
    clicks, totals = Topic(broker).create(3), Topic(broker).create(2)
    late, unreadable = (
        Topic(broker, f"{clicks.name}-{s}").create(1) for s in ("late", "unreadable")
    )
    nodes = [make_node(new, tmp_path, totals).start() for _ in range(2)]
    config = nodes[0].folder / "config.json"
    balancer = Balancer(tmp_path / "nginx", nodes)
    cleanup.callback(balancer.stop)
    reader = Reader(balancer)
    reader.start()
    cleanup.callback(reader.stopping.set)

    def catch_up(counted, *among):
        right = count(counted)
        wait_until(lambda: all(stored(node) == right for node in among or nodes), PATIENCE, 0.5)

    # The last minute's window is still open, so its totals are early ones.
    first, ahead = wave(rng, range(5)), click("2099-01-01T00:00:00Z", id="ahead")
    arrives_first, happened_first = (click(FIRST + s, ad="x", id="twin") for s in (70, 10))
    clicks.send(ahead, b"{broken", click(ad=None), arrives_first, happened_first)
    strays = [click("2024-10-15T12:00:00Z", id=f"stray-{n}") for n in (0, 1)]
    produce(clicks, [*first[:100], *strays, *first[100:]])
    clicks.send(worded := click("14 Oct 2024 00:03:00", id="worded"))
    job = Job(tmp_path / "job", config, clicks.name).start()
    cleanup.callback(job.kill)
    catch_up(counted := [*first, arrives_first])
    repeats = 1 + len(first) - sum(total[6] + total[7] for total in count(first))
    wait_until(lambda: sum(job.metric("first.duplicateClicks")) == repeats, PATIENCE, 0.5)
    nodes[0].ok("POST", "/v1/admin/backup", {"name": "seed"})

    # The job and a node die with clicks under way. Repeats of old ids come while they are down.
    second = wave(rng, range(5, 20))
    produce(clicks, second[:2000])
    job.kill()
    nodes[1].kill()
    produce(clicks, [one for one in first[:300] if one["id"]] + second[2000:])
    job.start()
    nodes[1].start()
    catch_up(counted := counted + second)
    assert job.ask("/checkpoints")["counts"]["restored"] == 1
    closed = iso(FIRST + 19 * 60)
    wait_until(lambda: balancer.call("/v1/top")["asOf"] == closed, PATIENCE, 0.5)

    in_time, too_late = (click(FIRST + 60 * m, ad=0, account=0, id=f"late-{m}") for m in (12, 2))
    clicks.send(too_late, in_time)
    catch_up(counted := [*counted, in_time])
    assert [json.loads(value) for value in late.read(2)] == [ahead, too_late]
    assert unreadable.read(3)[0] == b"{broken"
    wait_until(lambda: sum(job.metric("parts.lateClicks")) == 1, PATIENCE, 0.5)
    assert min(job.metric("parts.numRecordsIn")) > len(second[2000:]) / 3
    assert job.listens_on() == {"127.0.0.1"}

    # Each of three sinks has two subtasks, and each of those reuses a few ids.
    wait_until(lambda: job.ask("/checkpoints")["latest"]["completed"]["id"] > 8, PATIENCE, 0.5)
    assert 3 * 2 <= len(transactional_ids(broker, f"clickroll-{clicks.name}-")) <= 3 * 2 * 4

    newcomer = make_node(new, tmp_path, totals)
    shutil.copytree(nodes[0].folder / "backups" / "seed", newcomer.data)
    catch_up(counted, newcomer.start())

    reader.stopping.set()
    reader.join()
    assert reader.answers > 100 and not reader.failures
    for method, path in [("GET", "/v1/runs"), ("PUT", "/v1/runs/a"), ("POST", "/v1/totals")]:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            balancer.call(path, method)

    wait_until(lambda: "late-12" in archived(job.archive), PATIENCE, 0.5)
    job.kill()
    verdicts = [one["id"] for one in first if one["id"] and not one["invalid"]][:5]
    (tmp_path / "verdicts").write_text("\n".join(verdicts))
    access = ["--token-file", tmp_path / "token"]
    servers = [word for node in nodes for word in ("--server", node.url)]
    review = ["--verdicts", tmp_path / "verdicts", "--rules", "v1", "--allow-skipped", "1"]
    done = cli("recount", "--month", "2024-10", *access, *servers, *review, job.archive)
    assert done.returncode == 0, done.stderr

    recounted = [*counted, happened_first, too_late, {**worded, "time": iso(FIRST + 180)}]
    billed = defaultdict(Counter)
    for total in count(recounted + strays, verdicts=verdicts):
        billed[str(total[0])].update(dict(zip(MEASURES, total[6:], strict=True)))
    for node in nodes:
        assert stored(node, "final") == count(recounted, verdicts=verdicts)
        invoice = csv.DictReader(node.cli("export", "--month", "2024-10", *access).stdout.split())
        assert {row["account"]: {m: int(row[m]) for m in MEASURES} for row in invoice} == billed


def archived(folder):
    files = folder.glob("2024-10-14/00/clicks-*.jsonl.gz")
    return "".join(gzip.decompress(file.read_bytes()).decode() for file in files)


def small_pipeline(broker, new, tmp_path, partitions):
    """The topics, a node, and a job that is yet to be started."""
    clicks, totals = Topic(broker).create(partitions), Topic(broker).create(1)
    for side in ("late", "unreadable"):
        Topic(broker, f"{clicks.name}-{side}").create(1)
    node = new({**totals.config, "measures": ["cost"]}).start()
    job = Job(tmp_path / "job", node.folder / "config.json", clicks.name)
    return clicks, totals, node, job


def test_totals_outlive_a_transaction_that_is_aborted_and_forgotten(new, tmp_path, cleanup):
    broker = OwnBroker(tmp_path / "kafka")
    cleanup.callback(broker.stop)
    clicks, totals, node, job = small_pipeline(broker.start(), new, tmp_path, partitions=1)
    # Too few clicks to start the watermark. Its row could follow the abort, and fail the job early.
    clicks.send(*(sent := [click(ad=ad) for ad in range(4)]))
    by_hand = [f"-Dexecution.checkpointing.{key}=1h" for key in ("interval", "min-pause")]
    cleanup.callback(job.start(*by_hand, "-Drestart-strategy.type=none").kill)

    def uncommitted():
        return len(written(broker, totals.name))

    # Taking over an id aborts its transaction, as the broker does when one times out.
    wait_until(lambda: uncommitted() == len(sent), PATIENCE, 0.5)
    for name in transactional_ids(broker, f"clickroll-{clicks.name}-{totals.name}-totals"):
        Producer({**broker.settings, "transactional.id": name}).init_transactions(60)
    job.ask("/checkpoints", "POST")
    assert job.process.wait(PATIENCE) == 1 and "Failed to commit" in job.log.read_text()
    assert not stored(node)

    broker.stop()
    broker.start(
        "transactional.id.expiration.ms=10000",
        "transaction.remove.expired.transaction.cleanup.interval.ms=500",
    )
    wait_until(lambda: not transactional_ids(broker, "clickroll-"), PATIENCE, 0.5)
    job.start()
    wait_until(lambda: stored(node) == count(sent), PATIENCE, 0.5)
    assert job.ask("/checkpoints")["counts"]["restored"] == 1
    assert "the broker has forgotten" in job.log.read_text()


def test_the_job_stops_at_clicks_that_the_topic_has_deleted(broker, new, tmp_path, cleanup):
    clicks, _, node, job = small_pipeline(broker, new, tmp_path, partitions=2)

    def lose(partition, *offsets):
        clicks.send(*(click(ad="lost") for _ in offsets), partition=partition)
        clicks.delete_records(partition, offsets[-1] + 1)

    # A new job takes the topic as it finds it. It reads a click from partition 0, and none from 1.
    lose(1, 0)
    clicks.send(first := click(ad=1))
    cleanup.callback(job.start().kill)
    wait_until(lambda: stored(node) == count([first]), PATIENCE, 0.5)
    job.kill()

    # Even a partition that was added while the job was down must be read from its start.
    clicks.grow(3)
    lose(2, 0, 1)
    assert job.start().process.wait(PATIENCE) == 1
    advice = rf"(?m)^clickroll-flink: .*{clicks.name}-2=0.*--deleted-clicks skip"
    assert re.search(advice, job.log.read_text())

    lose(0, 1, 2, 3)
    lose(1, 1)
    for partition in range(3):
        clicks.send(first, partition=partition)
    job.start("--deleted-clicks", "skip")
    wait_until(lambda: stored(node) == count([first] * 4), PATIENCE, 0.5)
    skipped = re.findall(r"deleted offsets (\d+ to \d+) of .*-(\d)", job.log.read_text())
    assert set(skipped) == {("1 to 3", "0"), ("1 to 1", "1"), ("0 to 1", "2")}


def test_the_sql_recipe_agrees_with_rollup(broker, new, tmp_path, cleanup):
    clicks, totals = Topic(broker).create(1), Topic(broker).create(1)
    truths = [True, False, 1, 0, 1.0, 0.0, "1", "0", "TRUE", "False", "t", "F", "", None]
    sent = [
        click(ad=f"{name} {truth!r}", **{name: truth})
        for name in ("invalid", "valid")
        for truth in truths
    ]
    sent += [click(invalid=1, valid=False), click(ad=7.0), click(ad="7"), click(country=" US ")]
    sent += [click(ad="007", device=unknown) for unknown in (None, "", "NULL", "\\N")]
    clicks.send(*sent)
    (tmp_path / "clicks.jsonl").write_bytes(lines(sent))
    rollup = cli("rollup", tmp_path / "clicks.jsonl")
    assert rollup.returncode == 0, rollup.stderr

    recipe = re.search(r"```sql\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.S)[1]
    for shown, ours in {"'clicks'": f"'{clicks.name}'", "'totals'": f"'{totals.name}'"}.items():
        recipe = recipe.replace(shown, ours)
    job = run_sql(recipe.replace("127.0.0.1:9092", broker.address), tmp_path)
    cleanup.callback(job.kill)
    node = new({**totals.config, "measures": ["cost"]}).start()
    right = totals_in(rollup.stdout)
    wait_until(lambda: stored(node) == right or job.poll() is not None, PATIENCE, 0.5)
    assert stored(node) == right, (tmp_path / "log").read_text()

    clicks.send(click(invalid="yes"))
    assert job.wait(PATIENCE) == 1 and "invalid=yes" in (tmp_path / "log").read_text()


ODD_CLICKS = r"""
{"Click-ID":7.0,"ad_id":"007","happened":1728864059999,"valid":0,"count":5,"cost":"1,234"}
{"schema":{},"payload":{"ad":9007199254740993,"event_time":"2024-10-14 2:00:07","invalid":"1"}}
{"ad":"q\"\\é😀","timestamp":"2024/10/14 05:30+0530","country":" null ","device":12,"cost":1.2E+3}
{"e":{"ad":5},"click_timestamp":"10/11/2024 10:00:01.5 UTC","id":"","campaign":3,"cost":null}
{"ad":5,"time":1728864000123456789,"timestamp":"2024-10-14T00:00:00.123456789Z","account":null}
{"ad":5,"time":"2024-10-27 02:30"}
{"ad":5,"time":1728864000,"id":"a","click_id":"b"}
{"ad":5,"time":1728864000,"valid":true,"invalid":true}
{"ad":-5,"time":1728864000}
{"ad":5,"time":1728864000,"cost":1.5}
{"ad":5,"time":"2024-10-14"}
{"ad":
"""


def test_the_batch_job_agrees_with_rollup(new, rng, tmp_path):
    config = {
        "measures": ["cost"],
        "fields": {"ad": "e.ad"},
        "input_tz": "CET",
        "date_order": "dmy",
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    clicks = random_clicks(rng, 6000)
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "a.jsonl.gz").write_bytes(gzip.compress(lines(clicks[::2])))
    (tmp_path / "in" / "deep" / "b.jsonl").write_bytes(lines(clicks[1::2]) + ODD_CLICKS.encode())
    (tmp_path / "verdicts").write_text("".join(f"c-{n}\n" for n in range(0, 7000, 50)))
    flags = ["--config", tmp_path / "config.json", "--verdicts", tmp_path / "verdicts"]

    ours = cli("rollup", *flags, tmp_path / "in")
    command = [FLINK, "batch", *flags, "--output", tmp_path / "out", tmp_path / "in"]
    theirs = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=PATIENCE)
    for done in (ours, theirs):
        assert done.returncode == 3 and "skipped lines: 7" in done.stderr, done.stderr
    output = "".join(file.read_text() for file in (tmp_path / "out" / "totals").iterdir())
    assert len(totals_in(output)) > 3000
    assert sorted(output.splitlines()) == sorted(ours.stdout.splitlines())

    hour = {"from": "2024-10-14T01:00Z", "to": "2024-10-14T02:00Z"}
    flags += ["--from", hour["from"], "--to", hour["to"], "--output", tmp_path / "hour"]
    subprocess.run([FLINK, "batch", *flags, tmp_path / "in" / "a.jsonl.gz"], check=True)
    node = new(config).start()
    node.stage("r", hour)
    assert node.cli("runs", "add", "r", *(tmp_path / "hour" / "totals").iterdir()).returncode == 0
    verdicts = (tmp_path / "verdicts").read_text().split()
    right = count(clicks[::2], verdicts=verdicts, span=(FIRST + 3600, FIRST + 7200))
    assert node.valid(hour, source="run:r") == sum(total[6] for total in right)
