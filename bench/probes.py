"""Times how long the ads probe-0, probe-1, ... take to show on a node."""

import statistics
import time
from concurrent.futures import Future

from node import Node


def watch_probes(node: Node, sending: Future[None], due: list[float], pause_seconds: float) -> str:
    """`sending` adds to `due`. Latency counts from then, to the first reply that shows the ad."""
    latencies: dict[int, float] = {}
    since = int(time.time()) - 60
    while not sending.done() or len(latencies) < len(due):
        awaited = [f"probe-{tick}" for tick in range(len(due)) if tick not in latencies][:100]
        if awaited:
            top = node.call("GET", f"/v1/top?from={since}&ad={','.join(awaited)}")["top"]
            for tick in (int(line["ad"][len("probe-") :]) for line in top):
                latencies[tick] = time.perf_counter() - due[tick]
        time.sleep(pause_seconds)
    sending.result()
    cuts = statistics.quantiles(latencies.values(), n=100, method="inclusive")
    return f"p50 {cuts[49]:.3f} s, p99 {cuts[98]:.3f} s, at most {max(latencies.values()):.3f} s"
