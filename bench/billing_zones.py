"""What a zone in `retention.zones` keeps on disk, against the minutes that have expired."""

import time

from billing_trial import BillingTrial, require
from node import Node
from report import Target, table
from workloads import DAY, START

# The generator's traffic is half its mean at midnight in Kolkata, and 1.3 times it in St John's.
# Midnight in New York is a whole hour, which needs nothing kept.
ZONES = ("Asia/Kolkata", "America/St_Johns", "America/New_York")
# Age counts from the newest minute, 23:59, so this keeps exactly the last day.
KEPT_MINUTES = "1439m"


def date_of(instant: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(instant))


def segment_bytes(node: Node) -> int:
    """Asks the node, since the files of dropped segments linger for a moment."""
    return sum(tier["bytes"] for tier in node.call("GET", "/v1/status")["tiers"].values())


def local_days(trial: BillingTrial, node: Node, zone: str) -> object:
    span = f"from={date_of(START)}&to={date_of(trial.end - DAY)}&tz={zone}"
    return node.call("GET", f"/v1/clicks?{span}&granularity=day&groupBy=account,device")["series"]


def bytes_after_expiry(trial: BillingTrial, answers: dict[str, object]) -> int:
    """Names the zones of `answers`, whose days must read as they did from all the minutes."""
    retention = {"minute": KEPT_MINUTES, "zones": list(answers)}
    with trial.data(loaded=True) as data, trial.node(data, retention=retention) as node:
        floor = node.call("POST", "/v1/admin/compact")["floors"]["minute"]
        require("the floor of minutes", floor, f"{date_of(trial.end - DAY)}T00:00:00Z")
        for zone, answer in answers.items():
            require(f"the days of {zone}", local_days(trial, node, zone), answer)
        return segment_bytes(node)


def measure_shares(trial: BillingTrial) -> dict[str, float]:
    """In percent, by zone."""
    with trial.node(trial.store) as node:
        answers = {zone: local_days(trial, node, zone) for zone in ZONES}
        whole = segment_bytes(node)
    require("every zone has days to compare", all(answers.values()), True)
    bare = bytes_after_expiry(trial, {})
    expired = whole - bare
    return {
        zone: 100 * (bytes_after_expiry(trial, {zone: answer}) - bare) / expired
        for zone, answer in answers.items()
    }


def report_shares(shares: dict[str, dict[str, float]]) -> list[Target]:
    """`shares` is by shape."""
    lines = [[zone, *(f"{shares[shape][zone]:.2f}%" for shape in shares)] for zone in ZONES]
    print(table(["Bytes kept, against the minutes'", *shares], lines), flush=True)
    worst = max(share for by_zone in shares.values() for share in by_zone.values())
    return [Target("A zone against the minutes' bytes, at worst", worst, 5, True, unit="%")]
