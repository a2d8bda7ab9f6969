"""What the tests of the feed ask of a server."""

from server import at, row, wait_until

TEN = at("2024-10-14T10:00")
HOUR = {"kind": "correction", "from": "2024-10-14T10:00Z", "to": "2024-10-14T11:00Z"}


def kafka(server):
    return server.ok("GET", "/v1/status")["kafka"]


def as_of(server):
    return server.ok("GET", "/v1/status")["asOf"]


def reaches(server, valid):
    wait_until(lambda: server.valid() == valid)
    wait_until(lambda: (k := kafka(server))["state"] == "running" and k["lag"] == 0)
    assert server.valid() == valid


def stops(server, *causes):
    wait_until(lambda: [p["cause"] for p in kafka(server)["partitions"]] == list(causes))
    assert kafka(server)["state"] == "stopped"
    for cause in filter(None, causes):
        wait_until(lambda cause=cause: f"({cause})" in server.log)
        gauge = server.metrics()[f'kafka_stopped_partitions{{cause="{cause}"}}']
        assert gauge == causes.count(cause)


def seek(server, **body):
    return server.ok("POST", "/v1/admin/kafka/seek", body)


def ads(first, count, valid=1):
    return [row(valid=valid, ad=ad) for ad in range(first, first + count)]
