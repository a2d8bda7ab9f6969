"""Times a ready-made reply from clickroll's HTTP server, which no query of that size can beat."""

import statistics
import subprocess

from node import BUILD
from ours import Connection


class Floor:
    def __init__(self) -> None:
        self.process = subprocess.Popen([BUILD / "floor"], stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.port = int(self.process.stdout.readline().rpartition(":")[2])

    def __enter__(self) -> "Floor":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def median_ms(self, exchanges: list[tuple[str, int]]) -> float:
        """Replays requests, each given as its path and the size of its reply."""
        times, connection = [], Connection(self.port)
        for path, size in exchanges:
            seconds, body = connection.get(f"/{size}{path}")
            if len(body) != size:
                raise SystemExit(f"the floor sent {len(body)} bytes, not {size}")
            times.append(1000 * seconds)
        return statistics.median(times[1:])  # the first only warms it
