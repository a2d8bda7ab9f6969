"""Links as an ad server signs them, with PyJWT, and the clicks that they leave."""

import gzip
import json
import time
import uuid

import jwt

SECRET = "k" * 64
SHOP = "https://shoes.example/autumn?size=9&from=ad#top"


def with_links(server, **clicks):
    """Call it before the start."""
    (server.folder / "click-secrets").write_text(SECRET + "\n")
    server.config["clicks"] = {
        **server.config.get("clicks", {}),
        "secret_file": "click-secrets",
        **clicks,
    }
    return server


def link(secret=SECRET, algorithm="HS256", **claims):
    """A claim of None is left out."""
    claims = {"id": uuid.uuid4().hex, "ad": 7, "url": SHOP, "iat": time.time() - 5, **claims}
    given = {name: value for name, value in claims.items() if value is not None}
    return "/c/" + jwt.encode(given, secret, algorithm)


def archived(server):
    """Every click that the server has accepted so far."""
    server.compact()
    files = sorted((server.data / "archive").rglob("*.gz"))
    return [
        json.loads(line) for f in files for line in gzip.decompress(f.read_bytes()).splitlines()
    ]


def outcomes(server):
    """How many requests for a link have had each outcome, if any have."""
    counts = server.metrics().items()
    return {name.split('"')[1]: n for name, n in counts if n and name.startswith("redirects_total")}
