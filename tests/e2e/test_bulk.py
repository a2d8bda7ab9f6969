"""Batches large enough to be settled on several cores, split, filtered and flushed early."""

import random
from collections import Counter

import pytest
from server import at, iso

START = at("2024-10-14")
Key = tuple[int, int, str]  # an ad, a minute from START, and a country


def as_a_stream(rng: random.Random) -> list[Key]:
    """Many rows in each minute, around the end of an hour, and a few of them late."""
    minutes = [m for m in range(56, 64) for _ in range(20_000)]
    late = [m - rng.randrange(40) * (rng.random() < 0.01) for m in minutes]
    return [(rng.randrange(1, 30_000), m, rng.choice(["US", "DE"])) for m in late]


def by_ad(rng: random.Random) -> list[Key]:
    """An ad's rows run over from one batch into the next."""
    return [(ad, rng.randrange(3000), "US") for ad in range(1, 54) for _ in range(3001)]


@pytest.mark.parametrize("order", [as_a_stream, by_ad])
def test_each_key_counts_its_largest_total(server, order):
    rng = random.Random(1)
    keys = order(rng)
    largest: dict[Key, int] = {}
    batches = [keys[i : i + 40_000] for i in range(0, len(keys), 40_000)]
    for number, batch in enumerate([*batches, batches[-1], batches[0], batches[-1]]):
        rows = [(key, rng.randrange(1, 9)) for key in batch]
        risen = {key for key, valid in rows if valid > largest.get(key, 0)}
        for key, valid in rows:
            largest[key] = max(valid, largest.get(key, 0))
        body = "".join(f"{ad},{START + 60 * m},{country},{n}\n" for (ad, m, country), n in rows)
        done = server.cli("load", "-", input="ad,start,country,valid\n" + body)
        assert done.stdout == f"accepted {len(rows)}, raised {len(risen)}, rejected 0\n"
        if number == len(batches):
            server.compact()
    want: Counter[str] = Counter()
    for (_, minute, _), valid in largest.items():
        want[iso(START + minute // 60 * 3600)] += valid
    reply = server.get(
        "/v1/clicks", {"from": START, "to": START + 50 * 3600, "granularity": "hour"}
    )
    assert {r["bucket"]: r["valid"] for r in reply["series"] if r["valid"]} == want
