"""Clicks from collectors, through a real broker, to the nodes that count them."""

import json
import time
from collections import Counter

from broker import Topic
from click_nodes import (
    LANDING,
    Visitors,
    around_now,
    catch_up,
    click,
    clicks,
    config_for,
    drain,
    ends,
    link,
    post,
    records,
    topics,
    with_links,
)
from server import DAY, at, cli, wait_until


def counts_by_visit(server):
    """Each has an ad of its own."""
    reply = server.ask("/v1/dump", {**around_now(), "source": "stream"})
    assert reply.status == 200, reply.body
    counts = Counter()
    for total in map(json.loads, reply.body.splitlines()[:-1]):  # the last is no row
        counts[total["ad"]] += total["valid"]
    return counts


def test_an_outage_and_a_killed_collector_lose_and_double_no_click(new, new_collector, topic):
    config = config_for(topic)
    victim, survivor = (new_collector(config).start() for _ in range(2))
    servers = [new(config).start() for _ in range(2)]
    crowds = [Visitors(victim), Visitors(survivor)]
    try:
        for crowd in crowds:
            crowd.await_more(200)
        topic.broker.stop()
        try:
            for crowd in crowds:
                crowd.await_more(500)
            assert victim.metrics()["spool_bytes"] > 10_000
            assert not crowds[0].unanswered
            victim.kill()
            crowds[0].stop()
            crowds.append(Visitors(victim.start()))
            crowds[2].await_more(100)
        finally:
            topic.broker.start()
        wait_until(lambda: all(topics(server)[0]["state"] == "running" for server in servers))
        for crowd in crowds[1:]:
            crowd.await_more(200)
    finally:
        for crowd in crowds:
            crowd.stop()
    assert not any(crowd.failures for crowd in crowds)
    assert not any(crowd.unanswered for crowd in crowds[1:])
    for collector in (victim, survivor):
        drain(collector)
        assert collector.metrics()['redirects_total{outcome="unsaved"}'] == 0

    redirected = {number for crowd in crowds for number in crowd.redirected}
    first, second = (counts_by_visit(catch_up(server, topic)) for server in servers)
    assert first == second and set(first.values()) == {1}
    assert redirected <= set(first) <= redirected | set(crowds[0].unanswered)

    asked = {**around_now(), "force": True, "tolerance": 0}  # the day isn't over
    runs = [server.ok("POST", "/v1/admin/recount", asked) for server in servers]
    assert runs[0]["digest"] and runs[0]["digest"] == runs[1]["digest"]
    for run in runs:
        assert (run["state"], run["totals"]["valid"]) == ("committed", len(first))
        assert "incomplete_archive" not in json.dumps(run)


def test_an_outage_stops_a_recount_but_no_node_from_stopping(new, new_collector, topic):
    collector, server = new_collector(config_for(topic)).start(), new(config_for(topic)).start()
    post(collector, *clicks("before", 3))
    wait_until(lambda: server.valid() == 3)
    topic.broker.stop()
    try:
        refused = server.call("POST", "/v1/admin/recount", DAY)
        assert refused.error == (503, "busy") and "force" in refused.message
        forced = server.ok("POST", "/v1/admin/recount", {**DAY, "force": True})
        assert forced["totals"]["valid"] == 3
        assert "incomplete_archive" in [warning["code"] for warning in forced["warnings"]]

        post(collector, *clicks("collector", 5))
        post(server, *clicks("server", 7))
        crowd = Visitors(collector)
        crowd.await_more(50)
        for node in (collector, server):
            assert node.call("GET", "/readyz").status == 200
            node.process.terminate()
        for node in (collector, server):
            assert node.process.wait(30) == 0, node.log
            assert cli("verify", "--data", node.data).returncode == 0
        assert not crowd.stop().failures
        assert collector.start().metrics()["spool_bytes"] > 0
    finally:
        topic.broker.start()
    server.start()
    for node in (collector, server):
        drain(node)
    assert catch_up(server, topic).valid(source="stream") == 15
    assert counts_by_visit(server).items() >= dict.fromkeys(crowd.redirected, 1).items()


def test_a_record_is_one_click_in_the_standard_form_keyed_by_its_id(new_collector, topic):
    collector, began = new_collector(config_for(topic)).start(), time.time()
    spelt = {"Click ID": "c-1", "ad_id": 7, "happened": "2024-10-14 12:00:07.25+02:00", "slot": [1]}
    post(collector, spelt, {"ad": 8})
    reply = collector.call("GET", link("c-2", country="US"), **{"User-Agent": "Mozilla/5.0"})
    assert (reply.status, reply.headers["Location"]) == (302, LANDING)
    drain(collector)

    found = {}
    for record in records(topic):
        value = json.loads(record.value())
        assert record.key().decode() == value["id"]
        assert began - 1 <= record.timestamp()[1] / 1000 <= time.time()
        assert found.setdefault(value["id"], value) == value
    posted, followed = found.pop("c-1"), found.pop("c-2")
    assert posted == {"id": "c-1", "time": "2024-10-14T10:00:07.25Z", "ad": 7, "slot": [1]}
    usual = {"ad": 7, "account": 42, "country": "US", "url": LANDING}
    assert followed.items() >= {**usual, "ip": "127.0.0.1", "agent": "Mozilla/5.0"}.items()
    assert at(followed["shown"][:19]) < at(followed["time"][:19]) and "iat" not in followed
    (unnamed,) = found.values()
    assert unnamed["ad"] == 8 and began - 1 <= at(unnamed["time"][:19]) <= time.time()


def test_clicks_go_straight_to_a_healthy_topic(new_collector, topic):
    collector, numbers = new_collector(config_for(topic)).start(), iter(range(10**6))

    def goes_straight():
        before = collector.metrics()["clicks_spooled_total"]
        for _ in range(3):
            assert collector.call("GET", link(f"c-{next(numbers)}")).status == 302
        return collector.metrics()["clicks_spooled_total"] == before

    wait_until(goes_straight)
    drain(collector)
    metrics = collector.metrics()
    accepted, spooled = metrics["clicks_accepted_total"], metrics["clicks_spooled_total"]
    assert accepted <= sum(ends(topic)) <= accepted + spooled


def test_a_large_body_goes_through_the_spool_once_and_leaves_it(new, new_collector, topic):
    collector, server = new_collector(config_for(topic)).start(), new(config_for(topic)).start()
    post(collector, *clicks("c", 45_000))
    assert collector.metrics()["clicks_spooled_total"] == 45_000
    drain(collector)
    drain(collector.stop().start())
    assert sum(ends(topic)) == 45_000 and min(ends(topic)) > 20_000
    assert catch_up(server, topic).valid() == 45_000
    wait_until(lambda: collector.disk_bytes() < 4096)


def test_the_spool_waits_for_a_topic_that_is_late_or_made_anew(new_collector, broker):
    topic = Topic(broker)
    collector = new_collector(config_for(topic)).start()
    post(collector, *clicks("early", 20))
    assert collector.metrics()["spool_bytes"] > 0
    topic.create(3)
    drain(collector)
    assert len({record.key() for record in records(topic)}) == 20

    topic.delete()
    post(collector, *clicks("between", 20))
    topic.create(1)
    drain(collector)
    assert {record.key().decode() for record in records(topic)} >= {
        one["id"] for one in clicks("between", 20)
    }


def test_a_server_is_its_own_collector(new, topic):
    server, other = with_links(new(config_for(topic))).start(), new(config_for(topic)).start()
    post(server, click("c-1"), click("c-1"), click())
    assert server.call("GET", link("c-2")).status == 302
    server.compact()
    assert (server.valid(), server.valid(around_now())) == (2, 1)
    assert (catch_up(other, topic).valid(), other.valid(around_now())) == (2, 1)
    assert server.ok("GET", "/v1/status")["clicks"]["spool"] == {"bytes": 0, "message": None}


def test_without_count_a_server_only_writes_to_the_topic(new, topic):
    server = new(config_for(topic, count=False)).start()
    post(server, *clicks("c", 4))
    drain(server)
    assert catch_up(new(config_for(topic)).start(), topic).valid() == 4
    server.compact()
    assert server.valid() == 0 and topics(server) == []
    assert not list(server.data.rglob("*.gz"))
    assert server.call("POST", "/v1/admin/kafka/seek", {}).error == (409, "conflict")


def test_a_collector_has_only_its_own_routes_and_metrics(new_collector, topic):
    collector = new_collector(config_for(topic)).start()
    for path in ("/healthz", "/readyz", "/metrics"):
        assert collector.call("GET", path).status == 200
    for path in ("/", "/v1/status", "/v1/schema", "/v1/rejects", "/v1/runs", "/v1/ads/7/counts"):
        assert collector.call("GET", path).status == 404, path
    for path in ("totals", "admin/compact", "admin/recount", "admin/erase", "admin/kafka/seek"):
        assert collector.call("POST", f"/v1/{path}", {}).status == 404, path
    assert collector.call("GET", "/v1/clicks").status in (404, 405)

    reply = collector.call("POST", "/v1/clicks", b'{"ad":7}\n{"ad":7,"time":"2099-01-01T00:00Z"}')
    assert reply.error == (422, "rows_rejected") and reply.json["accepted"] == 1
    assert collector.call("GET", link("c-1")).status == 302
    assert collector.call("GET", link("c-2") + "x").status == 400
    drain(collector)
    metrics = collector.metrics()
    assert metrics["clicks_accepted_total"] == 2 and metrics["spool_failing"] == 0
    assert metrics['clicks_rejected_total{code="future"}'] == 1
    assert sum(n for name, n in metrics.items() if name.startswith("redirects_total")) == 2
    assert "counting_backlog_bytes" not in metrics


def test_a_collector_locks_its_directory_and_verify_checks_its_spool(new_collector, broker):
    topic = Topic(broker)  # not made yet, so the spool keeps its clicks
    collector, second = (new_collector(config_for(topic)) for _ in range(2))
    collector.start()
    for batch in "abc":
        post(collector, *clicks(batch, 10))
    second.data = collector.data
    assert not second.launch() and str(collector.data) in second.log
    assert cli("verify", "--data", collector.data).returncode not in (0, 6)
    assert "all is sound" in cli("verify", "--data", collector.stop().data).stdout

    (path,) = collector.data.glob("spool/log-*")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    checked = cli("verify", "--data", collector.data)
    assert checked.returncode == 6 and path.name in checked.stdout
    assert cli("verify", "--data", collector.data, "--repair").returncode == 0
    assert cli("verify", "--data", collector.data).returncode == 0
    topic.create(1)
    drain(collector.start())
    found = {record.key().decode() for record in records(topic)}
    assert found == {one["id"] for one in clicks("a", 10) + clicks("c", 10)}


def test_a_collector_needs_a_topic(new_collector):
    collector = new_collector({"clicks": {}})
    assert not collector.launch() and "clicks.kafka" in collector.log
