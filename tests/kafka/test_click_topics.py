"""A server that counts from topics of clicks: each offset once, at its record's own time."""

import gzip
import json
import shutil
import threading
import time

import pytest
from broker import Topic
from click_nodes import TEN, catch_up, click, clicks, config_for, offsets, post, stops, topics
from feed import HOUR, as_of, kafka, seek
from openapi import Description
from server import DAY, cli, iso, row, wait_until


def archived(server):
    server.compact()
    texts = (gzip.decompress(path.read_bytes()) for path in server.data.rglob("*.gz"))
    return [json.loads(line) for text in texts for line in text.splitlines()]


def send_mixed(topic, prefix, count):
    """Twice that many clicks, half of them with no id."""
    topic.send(*clicks(prefix, count))
    topic.send(*[click()] * count, partition=1)


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def test_kills_while_counting_take_each_offset_once(new, topic, rng):
    server, sent, finished = new(config_for(topic)).start(), [0], threading.Event()

    def produce():
        while not finished.wait(0.02):
            send_mixed(topic, sent[0], 50)
            sent[0] += 100

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        for turn in range(6):
            wait_until(lambda: topics(server)[0]["messages"])
            time.sleep(rng.uniform(0, 0.2))
            if turn % 3 == 0:
                server.compact()
            before = offsets(server)
            assert all(a >= b for a, b in zip(offsets(server.kill().start()), before, strict=True))
    finally:
        finished.set()
        producer.join()
    assert catch_up(server, topic).valid() == sent[0]
    assert len(archived(server)) == sent[0]


def test_no_seek_or_correction_reads_a_click_again(new, topic):
    server = new(config_for(topic)).start()
    send_mixed(topic, "a", 5)
    assert catch_up(server, topic).valid() == 10
    for to in ("earliest", "resume", iso(TEN), iso(int(time.time()) + 600)):
        assert [p["offset"] for p in seek(server, to=to)["partitions"]] == [5, 5]
    Description(server).check("GET", "/v1/status")
    Description(server).check("POST", "/v1/admin/kafka/seek")

    server.commit("mend", HOUR, [row(valid=100, country=None, device=None, campaign=None)])
    send_mixed(topic, "b", 1)
    seek(server.kill().start(), to="earliest")
    assert catch_up(server, topic).valid() == 102
    assert len(archived(server)) == 12


def test_a_restored_backup_goes_on_from_its_own_offsets(new, topic):
    server = new({**config_for(topic), "backup_dir": "backups"}).start()
    send_mixed(topic, "a", 5)
    catch_up(server, topic).compact()
    send_mixed(topic, "b", 3)
    catch_up(server, topic)
    restored = new(config_for(topic))
    restored.data = server.folder / server.ok("POST", "/v1/admin/backup", {"name": "b"})["path"]
    send_mixed(topic, "c", 2)
    topic.send(click("a-0"), click("b-0"))
    assert catch_up(restored.start(), topic).valid() == 20
    assert topics(restored)[0]["messages"] == 6

    def names(node):
        return sorted(one["id"] for one in archived(catch_up(node, topic)))

    assert names(restored) == names(server)  # both gave the same ids


def damage_middle_of_click_log(data):
    path = max(data.glob("clicks/log-*"))
    flip(path, path.stat().st_size // 2)


def damage_end_of_click_log(data):
    flip(max(data.glob("clicks/log-*")), -10)


def damage_store_log(data):
    path = max(data.glob("log-*"))
    flip(path, path.stat().st_size // 2)


def remove_click_log(data):
    shutil.rmtree(data / "clicks")


@pytest.mark.parametrize(
    "damage",
    [damage_middle_of_click_log, damage_end_of_click_log, damage_store_log, remove_click_log],
)
def test_a_repair_never_counts_an_offset_twice(new, topic, damage):
    server = new(config_for(topic)).start()
    for batch in "abc":
        send_mixed(topic, batch, 20)
        catch_up(server, topic)
    damage(server.kill().data)
    assert cli("verify", "--data", server.data, "--repair").returncode == 0
    send_mixed(topic, "d", 1)
    assert catch_up(server.start(), topic).valid() == 122


def test_a_topic_made_anew_stops_it_and_its_old_records_count_once(new, topic):
    server, now = new(config_for(topic)).start(), int(time.time())

    def send_old():
        topic.send(click("forgotten"), timestamp=1000 * (now - 3 * 86400))
        topic.send(click("a"), click(), timestamp=1000 * (now - 60))

    send_old()
    assert catch_up(server, topic).valid() == 3
    topic.delete()
    stops(server, "topic_replaced", "topic_replaced")
    assert server.call("POST", "/v1/admin/recount", DAY).error == (503, "busy")
    topic.create(1)
    send_old()
    topic.send(click("b"), click())
    seek(server.kill().start(), to="earliest")
    assert catch_up(server, topic).valid() == 5


def test_a_topic_made_anew_is_read_exactly_although_ids_were_forgotten(new, broker):
    home, mirror = (Topic(broker).create(1) for _ in range(2))
    server = new({**config_for(home, mirror), "limits": {"dedup_bytes": 1 << 16}}).start()
    began = 1000 * (int(time.time()) - 3000)
    mirror.send(click("old"), timestamp=began)
    catch_up(server, home, mirror)
    mirror.delete()
    wait_until(lambda: topics(server)[1]["state"] == "stopped")
    home.send(*(clicks(n, 1000) for n in range(12)), timestamp=began + 1200_000)
    wait_until(lambda: server.valid() == 12_001)
    server.compact()
    assert server.kill().start().metrics()["dedup_covered_seconds"] < 3000
    mirror.create(1).send(click("old"), timestamp=began)
    mirror.send(click("unread"), timestamp=began + 600_000)
    seek(server, topic=mirror.name)
    assert catch_up(server, home, mirror).valid() == 12_002


def test_a_run_of_rejects_stops_its_partition_and_a_resume_doubles_nothing(new, topic):
    server = new(config_for(topic)).start()
    renamed = [{"creative": 7, "time": iso(TEN)}] * 1500
    topic.send(click(), *renamed[:999], click(), *renamed)
    topic.send(click(), partition=1)
    stops(server, "all_rejected", None)
    wait_until(lambda: server.valid() == 3)
    assert offsets(server) == [1001, 1]
    assert server.ok("GET", "/v1/rejects?n=1")["rejects"][0]["origin"].startswith("topic ")

    server.kill().config |= {"fields": {"ad": "creative"}}
    stops(server.start(), "all_rejected", None)
    seek(server, to="earliest")
    assert catch_up(server, topic).valid() == 1503


def test_a_seek_to_an_instant_passes_over_no_other_topics_clicks(new, broker):
    home, mirror = (Topic(broker).create(1) for _ in range(2))
    mirror.send(*[b"junk"] * 1000, click())
    server = new(config_for(home, mirror)).start()
    wait_until(lambda: topics(server)[1]["state"] == "stopped")
    assert seek(server, to=iso(int(time.time()) + 600))["topic"] == home.name
    assert topics(server)[1]["state"] == "stopped"
    assert server.call("POST", "/v1/admin/kafka/seek", {"topic": "x"}).error == (409, "conflict")
    assert seek(server, topic=mirror.name)["topic"] == mirror.name
    assert catch_up(server, home, mirror).valid() == 1


def test_a_resume_gets_past_rejects_that_are_bad_for_good(new, topic):
    topic.send(click(), *[b"junk"] * 1500, None, [click(), click()])
    server = new(config_for(topic)).start()
    stops(server, "all_rejected", None)
    seek(server)
    assert catch_up(server, topic).valid() == 3


def test_a_list_of_topics_shares_its_ids_and_is_written_at_its_first(new, broker):
    home, *mirrors = everywhere = [Topic(broker).create(1) for _ in range(5)]
    for mirror in mirrors:
        mirror.send(click("shared"), click(mirror.name), click(), timestamp=1000 * TEN)
    server = new(config_for(*everywhere)).start()
    assert catch_up(server, *everywhere).valid() == 9
    post(server, click("own", time=iso(TEN + 600)))
    wait_until(lambda: server.valid() == 10)
    assert json.loads(home.read(1)[0])["id"] == "own"

    for turn in range(2):
        for mirror in mirrors:
            mirror.send(click(time=iso(TEN + 1200)), timestamp=1000 * (TEN + turn))
        catch_up(server, *everywhere)
    wait_until(lambda: as_of(server) == iso(TEN + 1200))

    server.kill().config = config_for(home)  # a topic that is left out keeps its place
    home.send(click())
    catch_up(server.start(), home).compact()
    server.kill().config = config_for(*reversed(everywhere))
    assert catch_up(server.start(), *reversed(everywhere)).valid() == 19


def test_a_records_timestamp_is_its_arrival(new, topic):
    server = new(config_for(topic, dedup="1h")).start()
    topic.send({"id": "a", "ad": 7}, timestamp=1000 * (TEN + 90))
    assert catch_up(server, topic).valid({"from": iso(TEN + 60), "to": iso(TEN + 120)}) == 1
    for late, valid in ((1800, 1), (3 * 3600, 2)):
        topic.send({"id": "a", "ad": 7}, timestamp=1000 * (TEN + late))
        assert catch_up(server, topic).valid() == valid


def test_a_lagging_partition_holds_as_of_and_the_ids(new, topic):
    server, producer = new(config_for(topic, dedup="1h")).start(), topic.transaction()
    topic.send(click("a"), timestamp=1000 * TEN, partition=1)
    catch_up(server, topic)
    topic.send(click("a"), timestamp=1000 * (TEN + 60), partition=1, producer=producer)
    wait_until(lambda: topics(server)[0]["lag"])
    for hours in (2, 4):
        topic.send({"ad": 7}, timestamp=1000 * (TEN + 3600 * hours))
        wait_until(lambda hours=hours: server.valid() == 1 + hours // 2)
    assert as_of(server) == iso(TEN)
    assert as_of(server.kill().start()) == iso(TEN)
    producer.commit_transaction()
    wait_until(lambda: as_of(server) == iso(TEN + 4 * 3600))
    assert catch_up(server, topic).valid() == 3


def test_an_erased_account_stays_erased_and_stops_nothing(new, topic):
    server = new(config_for(topic)).start()
    theirs = {"account": "acme", "ad": 8}
    topic.send(click("kept"), *clicks("a", 3, **theirs))
    catch_up(server, topic).ok("POST", "/v1/admin/erase", {"account": "acme"})
    topic.send(*clicks("b", 1500, **theirs), click("later"))
    assert catch_up(server, topic).valid() == 2
    assert sorted(one["id"] for one in archived(server)) == ["kept", "later"]
    assert "acme" not in json.dumps(server.ok("GET", "/v1/rejects"))
    assert server.ok("POST", "/v1/admin/recount", DAY)["totals"]["valid"] == 2


def test_a_topic_of_totals_beside_one_of_clicks(new, topic):
    totals = Topic(topic.broker).create(1)
    config = {**config_for(topic), **totals.config, "measures": ["impressions"]}
    server = new(config).start()

    def sums():
        found = server.get("/v1/clicks", {**DAY, "granularity": "total"})["totals"]
        return found["valid"], found["impressions"]

    topic.send(*[click(country="US", device="mobile", campaign=81)] * 3)
    totals.send(row(valid=0, impressions=500))
    wait_until(lambda: sums() == (3, 500))
    seek(server.kill().start(), to="earliest")
    wait_until(lambda: kafka(server)["messages"] == 1)
    assert catch_up(server, topic) and sums() == (3, 500)
    assert topics(server)[0]["messages"] == 0
