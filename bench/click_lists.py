"""The rules' files for bench/clicks.py, and the agents and addresses from which click_gen.c draws.
All are made up, from a fixed seed."""

import ipaddress
import random
from pathlib import Path

NETWORKS, PATTERNS, BROWSERS, HOSTS = 100_000, 1_500, 5_000, 20_000
VIEWER_BIT = 0x400  # as in click_gen.c

# How common a shape of pattern is, the pattern, and an agent that it matches. NAME is a bot's.
SHAPES = [
    (30, "NAME", "Mozilla/5.0 (compatible; NAME/2.1; +https://crawl.example/about)"),
    (20, "NAMEbot", "Mozilla/5.0 (compatible; NAMEBot/1.0; +https://crawl.example/bot.html)"),
    (12, r"NAME\/", "NAME/4.2 (link checker)"),
    (8, "^NAME", "NAME 3.0 (feed reader)"),
    (6, r"NAME\.example", "Mozilla/5.0 (compatible; +https://www.NAME.example/)"),
    (6, "NAME[ _-]?(crawler|spider)", "Mozilla/5.0 (X11; Linux x86_64) NAME-Spider"),
    (5, r"NAME\/\d+\.\d+", "Mozilla/5.0 (Windows NT 10.0) NAME/12.4"),
    (4, "NAME Link Preview", "Mozilla/5.0 NAME Link Preview 1.1"),
    (3, r"\bNAME\b", "Mozilla/5.0 (NAME; uptime monitor)"),
    (2, "(^| )NAME-[a-z]+", "Mozilla/5.0 NAME-images"),
    (2, "[wW]eb[- ]?NAME", "Mozilla/5.0 (compatible; Web-NAME)"),
    (1, "NAME.*fetcher", "NAME (news) Fetcher/1"),
    (1, r"^Mozilla\/5\.0 \(compatible; NAME\)$", "Mozilla/5.0 (compatible; NAME)"),
]
WITHOUT_LITERALS = [
    (r"^[a-z]{1,12}$", "scraper"),
    (r"^[\d.]+$", "10.4.1"),
    (r"[0-9a-f]{32}", "client 0123456789abcdef0123456789abcdef"),
    (r"^\W+$", "- -"),
    (r"^\w+\W\d+$", "fetch/7"),
]


def browser(chance: random.Random) -> str:
    number = chance.randrange
    blink = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/"
    blink += f"{number(120, 150)}.0.{number(6000, 7500)}.{number(200)}"
    ios, gecko = number(15, 20), number(115, 150)
    agents = [
        f"(Linux; Android {number(10, 17)}; SM-A{number(100, 999)}F) {blink} Mobile Safari/537.36",
        f"(Windows NT 10.0; Win64; x64) {blink} Safari/537.36",
        f"(Macintosh; Intel Mac OS X 10_15_7) {blink} Safari/537.36",
        f"(iPhone; CPU iPhone OS {ios}_{number(8)} like Mac OS X) AppleWebKit/605.1.15 "
        f"(KHTML, like Gecko) Version/{ios}.{number(8)} Mobile/15E148 Safari/604.1",
        f"(X11; Linux x86_64; rv:{gecko}.0) Gecko/20100101 Firefox/{gecko}.0",
    ]
    return f"Mozilla/5.0 {chance.choice(agents)}"


def bots(chance: random.Random, browsers: list[str]) -> list[tuple[str, str]]:
    """Patterns that match no browser, each with an agent that it does match."""
    words = " ".join({word for agent in browsers for word in agent.lower().split()})
    found = dict(WITHOUT_LITERALS)
    while len(found) < PATTERNS:
        letters = ("bcdfghklmnprstvwz", "aeiou") * 5
        name = "".join(map(chance.choice, letters[: chance.randrange(5, 11)]))
        if name not in words:
            _, pattern, agent = chance.choices(SHAPES, [shape[0] for shape in SHAPES])[0]
            found[pattern.replace("NAME", name.title())] = agent.replace("NAME", name.title())
    return list(found.items())


def network(chance: random.Random) -> tuple[str, str]:
    """A range that lies among the viewers' addresses but holds none, and an address in it."""
    host: ipaddress.IPv4Address | ipaddress.IPv6Address
    if chance.random() < 0.8:
        host = ipaddress.IPv4Address((1 << 31 | chance.getrandbits(31)) & ~VIEWER_BIT)
        length = chance.choice((22, 23, 24, 24, 24, 26, 28, 32))
    else:
        host = ipaddress.IPv6Address(
            (0x2A02 << 112 | chance.getrandbits(111)) & ~(VIEWER_BIT << 80)
        )
        length = chance.choice((40, 44, 48, 48, 64))
    spare = host.max_prefixlen - length
    return f"{type(host)(int(host) >> spare << spare)}/{length}", str(host)


def write_lists(folder: Path) -> None:
    chance = random.Random(1)
    browsers = list(dict.fromkeys(browser(chance) for _ in range(3 * BROWSERS)))[:BROWSERS]
    patterns, crawlers = zip(*bots(chance, browsers), strict=True)
    hosts: dict[str, str] = {}  # by network
    while len(hosts) < NETWORKS:
        hosts.update([network(chance)])
    lists = {
        "agents": patterns,
        "networks": list(hosts),
        "browsers": browsers,
        "crawlers": crawlers,
        "hosts": list(hosts.values())[:HOSTS],
        "secrets": [chance.randbytes(32).hex()],
    }
    for name, lines in lists.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    (folder / "secrets.txt").chmod(0o600)
