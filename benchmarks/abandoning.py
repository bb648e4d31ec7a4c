"""How the server recovers from abandoned scans, and how soon Ctrl-C ends it. Run it when idle."""

import argparse
import json
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import psutil
from harness import SERVE, best_of, markdown_table, polyseme
from scale import write_usages

USAGES = 1_000_000
SCANS = 100
SCAN = "/change?between=1800..1899&between=1900..1999&metric="
PATIENCE = 60  # seconds
IDLE_PERCENT = 5  # of one core


def build(store):
    """Make a store of synthetic usages."""
    store.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        usages = Path(folder, "usages.parquet")
        write_usages(usages, USAGES)
        polyseme("index", store, usages)


def start_scan(client, metric):
    """Ask for a scan, and return the open connection."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port))
    connection.sendall(f"GET {SCAN}{metric} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection


def health(client):
    """Report the median and the longest time of 50 calls of `/health`."""
    times = []
    for _ in range(50):
        try:
            seconds, _ = best_of(1, lambda: client.get("health").raise_for_status())
        except httpx.TimeoutException:
            return f"no answer in {client.timeout.read} s"
        times.append(1000 * seconds)
        time.sleep(0.02)
    return f"median {np.median(times):.1f} ms, at most {max(times):.0f} ms"


def until_idle(server):
    """Report the time until the first half second in which the server does next to nothing."""
    start = time.perf_counter()
    while (seconds := time.perf_counter() - start) < PATIENCE:
        if server.cpu_percent(0.5) < IDLE_PERCENT:
            return f"{seconds:.1f} s"
    return f"over {PATIENCE} s"


def until_exit(server):
    """Press Ctrl-C, and report the time until the server exits."""
    server.send_signal(signal.SIGINT)
    try:
        seconds, status = best_of(1, lambda: server.wait(PATIENCE))
    except psutil.TimeoutExpired:
        return f"over {PATIENCE} s"
    return f"{seconds:.1f} s, status {status}"


def measures(server, client):
    """Yield the table's rows, as the server is loaded, abandoned and stopped."""
    yield "`/health` at rest", health(client)
    with ExitStack() as connections:
        for metric in ["euclidean", "cosine"] * (SCANS // 2):
            connections.enter_context(start_scan(client, metric))
        yield f"`/health` once {SCANS} scans have been asked for", health(client)
    yield "From their clients leaving to an idle processor", until_idle(server)
    yield "`/health` after that", health(client)
    with start_scan(client, "euclidean"):
        time.sleep(2)
        yield "From Ctrl-C, during a scan, to the exit", until_exit(server)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help=f"built with {USAGES:,} usages if it is missing")
    store = parser.parse_args().store
    if not store.exists():
        build(store)
    command = [sys.executable, "-m", "polyseme", "serve", store, *SERVE]
    with psutil.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=10) as client:
                print(markdown_table(["", "time"], [*measures(server, client)]))
        finally:
            if server.is_running():
                server.kill()


if __name__ == "__main__":
    main()
