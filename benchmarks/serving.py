"""A scan beside one read of the view, and the server under load. Run it on an idle machine."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
from harness import SERVE, best_of, markdown_table

from polyseme import Store
from polyseme.store.space import VectorSpace

PERIODS = ("1790..1899", "1900..2029")
CLIENTS = 16
APPENDS = 20
PER_APPEND = 5  # usages in each period
NEIGHBOURS = 10  # as many as the server gives by default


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


def append(path, numbers):
    """Commit once for each number, giving a made-up word as many usages in both periods."""
    store = Store.open(path, progress=False)
    for number in numbers:
        lines = []
        for hour in range(PER_APPEND):
            text = f"A quibblet flew {number} miles at {hour}."
            for year in (1890, 1990):
                lines.append(json.dumps({"text": text, "start": 2, "end": 10, "date": year}))
        file = path.with_name(f"{number}.jsonl")
        file.write_text("\n".join(lines))
        store.index(file)
        time.sleep(1)


def time_one_client(client, path, usage_id):
    """Print the time of a search over HTTP, beside an empty request and the search in Python."""
    view = Store.open(path).view()
    query = {"id": usage_id}
    calls = {
        "`/health`": lambda: client.get("health"),
        "`view.neighbors(id=)`": lambda: view.neighbors(id=usage_id),
        "`/neighbors?id=`": lambda: client.get("neighbors", params=query).raise_for_status(),
    }
    milliseconds = {title: [] for title in calls}
    for _ in range(100):
        for title, call in calls.items():
            seconds, _ = best_of(1, call)
            milliseconds[title].append(1000 * seconds)
    rows = [[title, np.median(times).round(1)] for title, times in milliseconds.items()]
    print(markdown_table(["one client", "median, ms"], rows))


def time_many_clients(client, path, usage_id):
    """Print the times of many clients' requests, while another process appends to the store."""
    questions = {
        "neighbours of an id": ("neighbors", {"id": usage_id}),
        "neighbours of a sentence": ("neighbors", {"sentence": "They went on [strike]."}),
        "change of one word": ("change", {"words": "quibblet", "between": PERIODS}),
    }
    milliseconds = {title: [] for title in questions}
    states_seen = set()

    def ask_until_done(appending):
        while not appending.done():
            for title, (route, body) in questions.items():
                start = time.perf_counter()
                rows = client.post(route, json=body).raise_for_status().json()["rows"]
                milliseconds[title].append(1000 * (time.perf_counter() - start))
                if route == "change":
                    states_seen.add((rows[0]["n_from"], rows[0]["n_to"]))
                elif len(rows) != NEIGHBOURS:
                    sys.exit("A partial result")

    with (
        ProcessPoolExecutor(1, get_context("spawn")) as writer,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        writer.submit(append, path, [0]).result()  # so that the word is there from the start
        appending = writer.submit(append, path, range(1, APPENDS + 1))
        clients = [pool.submit(ask_until_done, appending) for _ in range(CLIENTS)]
        for job in [appending, *clients]:
            job.result()

    partial = sum(earlier != later or earlier % PER_APPEND != 0 for earlier, later in states_seen)
    print(f"\nNo errors. The clients saw {len(states_seen)} states, {partial} of them partial.\n")
    rows = []
    for title, times in milliseconds.items():
        median, slow = np.percentile(times, [50, 99]).round()
        rows.append([title, len(times), median, slow])
    print(markdown_table([f"{CLIENTS} clients", "requests", "p50, ms", "p99, ms"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="the store of docs/tutorials/walkthrough.md")
    original = parser.parse_args().store
    time_scan(original)
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(original, Path(folder, "store"))
        usage_id = Store.open(path).view().explain("strike")[0].typical[0].id
        command = [sys.executable, "-m", "polyseme", "serve", path, *SERVE]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                client = httpx.Client(base_url=url, trust_env=False, timeout=300)
                time_one_client(client, path, usage_id)
                time_many_clients(client, path, usage_id)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
