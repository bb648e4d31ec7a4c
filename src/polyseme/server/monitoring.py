"""What an operator sees of requests: Prometheus metrics, and the access log.

Both name a request by its route's pattern. So no token, sentence or query string gets into either,
and the metrics' labels are few.
"""

import sys
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPMethod

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import Scope

from polyseme.server.workload import Workload

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 600)
_MOST_UNWRITTEN = 50_000  # lines, so that a log which nobody reads holds up no request
_SECONDS_BETWEEN_WRITES = 0.1


class Monitor:
    """One server's metrics and, with `logs`, its access log on standard error."""

    def __init__(self, workload: Workload, logs: bool) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        gauge = Gauge("polyseme_queries_in_progress", "Running or waiting.", registry=self.registry)
        gauge.set_function(lambda: len(workload.unanswered))
        self._requests = Counter(
            "polyseme_requests", "Answers.", ["method", "route", "status"], registry=self.registry
        )
        self._seconds = Histogram(
            "polyseme_request_duration_seconds",
            "From a request to its answer, with any waiting.",
            ["route"],
            registry=self.registry,
            buckets=_BUCKETS,
        )
        self._unwritten = deque[bytes](maxlen=_MOST_UNWRITTEN if logs else 0)
        self._writing = threading.Lock()
        if logs:
            threading.Thread(target=self._keep_writing, daemon=True).start()

    def record(self, scope: Scope, status: int, seconds: float) -> None:
        """Count a request that has ended, and have it logged."""
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = scope["route"].path if "route" in scope else "other"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
        line = {
            "time": datetime.now(UTC),
            "client": scope["client"] and scope["client"][0],
            "method": method,
            "route": route,
            "status": status,
            "ms": round(1000 * seconds, 2),
        }
        self._unwritten.append(msgspec.json.encode(line) + b"\n")

    def write_log(self) -> None:
        """Write the lines that wait."""
        with self._writing, suppress(OSError):  # as when the reader has gone
            lines = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            sys.stderr.write(b"".join(lines).decode())

    def _keep_writing(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_WRITES)
            self.write_log()
