"""A clickroll server to measure."""

import http.client
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"


def gen_command(ads: int, minutes: int, form: str = "ndjson", content: str = "") -> list[str]:
    return [str(BUILD / "gen"), str(ads), str(minutes), "1", form, *([content] if content else [])]


class Node:
    def __init__(
        self,
        data: Path,
        isa: str = "",
        one_core: bool = False,
        flags: Sequence[str] = (),
        program: Path = BUILD / "clickroll",
    ) -> None:
        self.data, self.program = data, program
        began = time.perf_counter()
        pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core else []
        serve = [str(program), "serve", "--data", str(data), "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            [*pinned, *serve, *flags],
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "CLICKROLL_ISA": isa},
        )
        assert self.process.stderr
        log = ""
        while not (found := re.search(r"http://127.0.0.1:(\d+)", log)):
            if not (line := self.process.stderr.readline()):
                raise SystemExit(f"the server did not start: {log}")
            log += line
        self.start_seconds = time.perf_counter() - began
        self.url, self.port = found[0], int(found[1])
        self.peak_anonymous_bytes = 0
        # A server whose log fills the pipe would stop.
        threading.Thread(target=self.process.stderr.read, daemon=True).start()
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def anonymous_bytes(self) -> int:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return 1024 * int(found[1]) if found else 0

    def _watch_memory(self) -> None:
        while self.process.returncode is None:
            try:
                self.peak_anonymous_bytes = max(self.peak_anonymous_bytes, self.anonymous_bytes())
            except OSError:
                return
            time.sleep(0.02)

    def __enter__(self) -> "Node":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, path, body)
        response = connection.getresponse()
        reply = json.load(response)
        connection.close()
        if response.status not in (200, 201):
            raise SystemExit(f"{method} {path}: {reply}")
        return reply

    def load(self, file: Path, verb: str = "load") -> float:
        """Returns the seconds that it took."""
        began = time.perf_counter()
        command: list[str | Path] = [self.program, verb, "--server", self.url, file]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    def load_generated(self, ads: int, minutes: int) -> dict[str, int]:
        """Returns the true totals."""
        with subprocess.Popen(
            gen_command(ads, minutes), stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as gen:
            command = [str(self.program), "load", "--server", self.url, "-"]
            subprocess.run(command, stdin=gen.stdout, stdout=subprocess.DEVNULL, check=True)
            return dict(json.loads(gen.communicate()[1]))

    def cpu_seconds(self) -> float:
        """What the server has used so far, in user and in system time."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.data.rglob("*") if path.is_file())
