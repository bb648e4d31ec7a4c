"""The server under load and on a paragraph, beside an earlier version. Use an idle machine."""

import argparse
import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
from harness import SERVE, best_of, markdown_table

from polyseme import Store
from polyseme.store.space import VectorSpace

PERIODS = ("1790..1899", "1900..2029")
CLIENTS = 16
SECONDS = 15
QUERIES = 5000
NEIGHBOURS = 10  # as many as the server gives by default
PARAGRAPH = (
    "The [bank] [raised] its [interest] [rates] in the [spring], and the [market] [fell] within a "
    "[week]. [Workers] at the [plant] [called] a [strike], while the [board] [met] to [draw] up a "
    "[new] [plan]. By [summer] the [government] had [passed] a [bill] to [cut] [taxes] and "
    "[support] [small] [firms] across the [country]."
)
# It prints a line after each commit. Each version writes with its own code, in its own format.
WRITER = """
import pathlib, sys, time
from polyseme import Store
store = Store.open(sys.argv[1], progress=False)
while True:
    number = time.time_ns()
    file = pathlib.Path(sys.argv[1]).with_name(f"news{number}.txt")
    file.write_text(" ".join(f"A quibblet flew {number} miles at {hour}." for hour in range(10)))
    store.index(file)
    print(flush=True)
    time.sleep(1)
"""


def time_scan(path):
    """Print the time of a scan and of one read. Each opens the store afresh, to keep nothing."""

    def open_space():
        return VectorSpace(Store.open(path)._handle.snapshot())

    def in_blocks():
        return sum(len(block) for block in open_space().blocks())

    def by_segment():
        space = open_space()
        return sum(len(space.vectors(rows)) for _, rows in space.snapshot.segments())

    scan_seconds, words = best_of(7, lambda: Store.open(path).view().change(between=PERIODS))
    print(f"Scanning {len(words):,} words takes {scan_seconds:.2f} s.")
    for read in (in_blocks, by_segment):
        seconds, count = best_of(7, read)
        ratio = scan_seconds / seconds
        print(f"Reading {count:,} vectors {read.__name__}: {seconds:.2f} s, 1/{ratio:.1f}.")


@contextmanager
def running(source, *arguments):
    """Run Python with a version's `src`, and yield the process and its first line of output."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source)} if source else None
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment) as process,
    ):
        try:
            if not (line := process.stdout.readline()):
                log.seek(0)
                sys.exit(log.read())
            yield process, line
        finally:
            process.kill()


def time_paragraph(client):
    """Return the times of a warm server for the paragraph, and the senses of its marked words."""
    bodies = {
        "marked": {"sentence": PARAGRAPH, "classifier": "definition"},
        "unmarked": {"texts": re.sub(r"[][]", "", PARAGRAPH)},
    }
    figures = {}
    for title, body in bodies.items():
        answers = [client.post("disambiguate", json=body) for _ in range(30)]
        if title == "marked":
            senses = [row["sense"] for row in answers[-1].raise_for_status().json()["rows"]]
        if answers[-1].is_success:  # an earlier version may take no `texts`
            seconds = np.median([answer.elapsed.total_seconds() for answer in answers[1:]])
            figures[f"a paragraph, {title}, ms"] = 1000 * seconds
    return figures, senses


async def ask_for_neighbours(url, ids):
    """Return each request's seconds. A library's client would take more time than the server."""
    address = urlsplit(url)
    bodies = cycle(json.dumps({"id": usage_id}) for usage_id in ids)
    head = "POST /neighbors HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    deadline = time.perf_counter() + SECONDS
    seconds = []

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (start := time.perf_counter()) < deadline:
            body = next(bodies)
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            seconds.append(time.perf_counter() - start)
            if answer.count(b'"distance":') != NEIGHBOURS:
                sys.exit(f"A wrong answer: {answer[:200]}")
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return seconds


def time_many_clients(source, path, server, url, ids):
    """Return the figures of many clients' searches, while another process appends to the store."""
    with running(source, "-c", WRITER, path) as (writer, _):
        processor_before = sum(psutil.Process(server.pid).cpu_times()[:2])
        elapsed, seconds = best_of(1, lambda: asyncio.run(ask_for_neighbours(url, ids)))
        processor = sum(psutil.Process(server.pid).cpu_times()[:2]) - processor_before
        writer.kill()
        commits = len(writer.stdout.readlines())
    return {
        f"{CLIENTS} clients, neighbours a second": len(seconds) / elapsed,
        "median, ms": 1000 * np.median(seconds),
        "99th percentile, ms": 1000 * np.percentile(seconds, 99),
        "the server's processor time a request, ms": 1000 * processor / len(seconds),
        "commits meanwhile": commits,
    }


def time_version(source, original, wordnet, ids):
    """Serve a copy of the store, and return the figures and the paragraph's senses."""
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        # Links will do, since a store's files are replaced and never changed.
        ignored = shutil.ignore_patterns("write.lock")
        path = shutil.copytree(original, Path(folder, "store"), False, ignored, os.link)
        with running(source, "-c", WRITER, path):
            pass  # the first commit may rewrite the store in a newer format, which happens once
        command = ["-m", "polyseme", "serve", path, "--wordnet", wordnet, *SERVE]
        with running(source, *command) as (server, line):
            url = json.loads(line)["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
                figures, senses = time_paragraph(client)
            return figures | time_many_clients(source, path, server, url, ids), senses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="the addresses, in a format that both can open")
    parser.add_argument("wordnet", type=Path, help="WordNet's folder")
    parser.add_argument("--earlier", type=Path, metavar="SRC", help="an earlier version's `src`")
    parser.add_argument("--scan", action="store_true", help="also time a scan beside one read")
    given = parser.parse_args()
    if given.scan:
        time_scan(given.store)
    snapshot = Store.open(given.store)._handle.snapshot()
    rows = np.random.default_rng(0).choice(len(snapshot), QUERIES)
    ids = [usage.id for usage in snapshot.usages(rows)]

    figures, senses = time_version(None, given.store, given.wordnet, ids)
    earlier = {}
    if given.earlier:
        earlier, earlier_senses = time_version(given.earlier, given.store, given.wordnet, ids)
        same = sum(new == old for new, old in zip(senses, earlier_senses, strict=True))
        print(f"Of the paragraph's {len(senses)} senses, {same} are the same.\n")
    table = [
        [title, f"{value:,.1f}", f"{earlier[title]:,.1f}" if title in earlier else ""]
        for title, value in figures.items()
    ]
    print(markdown_table(["", "this version", "earlier"], table))


if __name__ == "__main__":
    main()
