"""Random records for events and every rule, and a naive count of them.

A record is a dict of plain values, which the model reads. `spell` writes it as a sender might.
"""

import json
import re
from collections import Counter, defaultdict
from decimal import Decimal
from ipaddress import ip_address, ip_network

from server import DAY, at, iso

FIRST_MS = 1000 * at("2024-10-14T10:00")
MINUTES = 4  # so few that no click is late for the Flink job
EVENTS = {
    "click": ["click"],
    "view": ["impressions"],
    "both": ["impressions", "click"],
    "ping": [],
}
PATTERNS = [r"bot\b", r"^curl/\d", r"head(less)?chrome", r"[sz]pider$", r"é{2}"]
AGENTS = ["Mozilla/5.0 (X11; Linux x86_64; rv:131.0) Gecko/20100101 Firefox/131.0", "Safari"]
AGENTS += ["Googlebot/2", "bottle", "CURL/8", "libcurl/8", "HeadlessChrome"]
AGENTS += ["a spider", "spiders", "ÉÉ", "é"]
KEY = ("account", "campaign", "ad", "start", "country", "reason")
MEASURES = ("valid", "invalid", "impressions", "cost", "dwell")


def address(text):
    """None if it isn't one. IPv4-mapped IPv6 is IPv4."""
    try:
        found = ip_address(text)
    except ValueError:
        return None
    return getattr(found, "ipv4_mapped", None) or found


def sized(value):
    """Orders text as the store does."""
    text = b"" if value is None else str(value).encode()
    return len(text), text


class Sample:
    """Records in order of arrival, with a config whose files are written to `folder`."""

    def __init__(self, rng, folder, count, share_with_id=0.9):
        self.rng, self.share_with_id = rng, share_with_id
        self.min_delay_ms, self.per_minute = rng.choice([1, 333, 1000]), rng.randint(1, 4)
        self.networks = [self.random_network() for _ in range(12)]
        crowd = range(count // 30)
        self.ips = [self.random_ip() for _ in crowd]
        self.viewers = [f"v{number}" for number in crowd]
        self.records = []
        for number in range(count):
            self.records.append(self.random_record(number))
        ids = sorted({one["id"] for one in self.records if "id" in one})
        self.verdicts = {one: rng.choice(["", "farm"]) for one in rng.sample(ids, count // 30)}
        self.lines = [json.dumps(self.spell(one)).encode() for one in self.records]
        self.write(folder)

    def random_network(self):
        rng = self.rng
        if rng.random() < 0.5:
            return f"192.0.2.{rng.randrange(256)}/{rng.randint(27, 32)}"
        return f"2001:db8:{rng.randrange(256):x}::1/{rng.randint(43, 48)}"

    def random_ip(self):
        number = self.rng.randrange(256)
        return self.rng.choice([f"192.0.2.{number}", f"2001:db8:{number:x}::7", f"host-{number}"])

    def random_record(self, number):
        """Times are coarse, so that they often tie. Some records are copies that differ."""
        rng = self.rng
        ad = rng.choice([0, rng.randrange(40)])
        time_ms = FIRST_MS + 250 * rng.randrange(MINUTES * 240)
        delay_ms = rng.choice([-5, self.min_delay_ms - 1, self.min_delay_ms, *[9000] * 9])
        one = {"ad": ad, "account": ad % 5, "campaign": ad % 10, "time": time_ms}
        one["event"] = rng.choices(list(EVENTS), [6, 3, 2, 1])[0]
        for name, chance, value in [
            ("id", self.share_with_id, f"c{number}"),
            ("country", 0.8, rng.choice(["US", "DE"])),
            ("cost", 0.7, Decimal(rng.randrange(2000)) / 1000),
            ("dwell", 0.5, rng.randrange(300)),
            ("invalid", 0.08, True),
            ("reason", 0.4, rng.choice(["expired", "test"])),
            ("shown", 0.6, time_ms - delay_ms),
            ("agent", 0.7, rng.choice(AGENTS if rng.random() < 0.3 else AGENTS[:1])),
            ("ip", 0.8, rng.choice(self.ips)),
            ("viewer", 0.4, rng.choice(self.viewers)),
        ]:
            if rng.random() < chance:
                one[name] = value
        if self.records and rng.random() < 0.2:
            earlier = rng.choice(self.records)
            twin = ["id", "event", "time", "viewer", "ip", "agent"]
            for name in rng.choice([["id"], ["id", "event"], twin, sorted({*one, *earlier})]):
                one.pop(name, None)
                one |= {name: earlier[name]} if name in earlier else {}
        return one

    def spell(self, one):
        rng, written = self.rng, dict(one)
        for name in sorted({"time", "shown"} & one.keys()):
            seconds, ms = divmod(one[name], 1000)
            written[name] = rng.choice([one[name], f"{iso(seconds)[:-1]}.{ms:03}Z"])
        if "cost" in one:
            written["cost"] = rng.choice([float, str])(one["cost"])
        if found := address(one.get("ip")):
            other = f"::ffff:{found}" if found.version == 4 else found.exploded.upper()
            written["ip"] = rng.choice([one["ip"], other])
        for name, alias in [("agent", "user_agent"), ("viewer", "viewer_hash")]:
            if name in one and rng.random() < 0.3:
                written[alias] = written.pop(name)
        return written

    def write(self, folder):
        (folder / "verdicts").mkdir()
        verdicts = (f"{one}\t{reason}" for one, reason in self.verdicts.items())
        (folder / "verdicts" / "review.tsv").write_text("\n".join(verdicts))
        (folder / "agents.txt").write_text("\n".join(PATTERNS))
        (folder / "networks.txt").write_text("\n".join(self.networks))
        self.config = {
            "dimensions": ["country", "reason"],
            "measures": [
                "impressions",
                {"name": "cost", "decimals": 3, "money": True},
                {"name": "dwell", "money": False},
            ],
            "events": EVENTS,
            "rules": {
                "min_delay_ms": self.min_delay_ms,
                "agents": str(folder / "agents.txt"),
                "networks": str(folder / "networks.txt"),
                "per_minute": self.per_minute,
                "verdicts": str(folder / "verdicts"),
                "dimension": "reason",
            },
        }
        self.config_file, self.clicks_file = folder / "config.json", folder / "clicks.jsonl"
        self.config_file.write_text(json.dumps(self.config))
        self.clicks_file.write_bytes(b"\n".join(self.lines))

    def own_reason(self, one):
        """By the rules that need no other record. None if it is valid so far."""
        if one.get("invalid"):
            return one.get("reason", "sender")
        if "shown" in one and one["time"] - one["shown"] < self.min_delay_ms:
            return "too_fast"
        if any(re.search(pattern, one.get("agent", ""), re.I) for pattern in PATTERNS):
            return "bot"
        found = address(one.get("ip"))
        if found and any(found in ip_network(text, strict=False) for text in self.networks):
            return "data_centre"
        return None

    def rank(self, one):
        """A batch takes records by time and then id. The rest settles ties."""
        reason = self.own_reason(one)
        texts = [sized(one.get(n)) for n in ("ad", "account", "campaign", "country", "reason")]
        amounts = [one.get("cost", 0), one.get("dwell", 0)]
        kind = list(EVENTS).index(one["event"])
        return one["time"], sized(one.get("id")), not reason, texts, amounts, reason or "", kind

    def batch_totals(self):
        return self.totals(sorted(self.records, key=self.rank), self.verdicts)

    def stream_totals(self):
        return self.totals(self.records, {})

    def totals(self, records, verdicts):
        seen, made, sums = set(), Counter(), defaultdict(Counter)
        for one in records:
            if "id" in one and (one["id"], one["event"]) in seen:
                continue
            seen.add((one.get("id"), one["event"]))
            adds, minute, reason = EVENTS[one["event"]], one["time"] // 60000, self.own_reason(one)
            if "click" in adds and (viewer := viewer_of(one)):
                made[viewer, minute] += 1
                if not reason and made[viewer, minute] > self.per_minute:
                    reason = "rate"
            if not reason and one.get("id") in verdicts:
                reason = verdicts[one["id"]] or "review"

            owner = one["account"], one["campaign"]
            key = *owner, one["ad"], iso(60 * minute), one.get("country"), reason
            if adds and not reason:
                sums[key].update("valid" if name == "click" else name for name in adds)
                sums[key].update(cost=one.get("cost", 0), dwell=one.get("dwell", 0))
            elif "click" in adds:
                sums[key].update(invalid=1, dwell=one.get("dwell", 0))
        return {key: tuple(total[name] for name in MEASURES) for key, total in sums.items()}


def viewer_of(one):
    if "viewer" in one:
        return one["viewer"]
    return (one["ip"], one.get("agent")) if "ip" in one else None


def totals_in(lines):
    """In the model's form. Of a key's totals, the last one counts."""
    rows = (json.loads(line, parse_float=Decimal) for line in lines)
    return {tuple(row[n] for n in KEY): tuple(row[n] for n in MEASURES) for row in rows}


def dump(server, source):
    done = server.cli("dump", "--from", DAY["from"], "--to", DAY["to"], "--source", source)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def count_in_server(server):
    """Waits for the counter, and returns the lines of its totals."""
    server.compact()
    return dump(server, "stream")


def recount_in_server(server):
    server.ok("POST", "/v1/admin/recount", {**DAY, "tolerance": 1})
    return dump(server, "final")
