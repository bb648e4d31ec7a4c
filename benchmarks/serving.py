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
from harness import best_of, markdown_table

from polyseme import Store
from polyseme.store.space import VectorSpace

PERIODS, CLIENTS, APPENDS, PER_APPEND = ("1790..1899", "1900..2029"), 16, 20, 5


def scans(path):
    """Each call opens the store afresh, so nothing is kept from the one before."""

    def in_blocks():
        return sum(map(len, VectorSpace(Store.open(path)._handle.snapshot()).blocks()))

    def by_segment():
        space = VectorSpace(Store.open(path)._handle.snapshot())
        return sum(len(space.vectors(rows)) for _, rows in space.snapshot.segments())

    scan, found = best_of(7, lambda: Store.open(path).view().change(between=PERIODS))
    print(f"Scanning {len(found):,} words takes {scan:.2f} s.")
    for way in (in_blocks, by_segment):
        seconds, count = best_of(7, way)
        print(f"Reading {count:,} vectors {way.__name__}: {seconds:.2f} s, 1/{scan / seconds:.1f}.")


def append(path, numbers):
    """Each commit gives a made-up word as many usages in one period as in the other."""
    store = Store.open(path, progress=False)
    for number in numbers:
        rows = (
            {"text": f"A quibblet flew {number} miles at {n}.", "start": 2, "end": 10, "date": year}
            for n in range(PER_APPEND)
            for year in (1890, 1990)
        )
        (file := path.with_name(f"{number}.jsonl")).write_text("\n".join(map(json.dumps, rows)))
        store.index(file)
        time.sleep(1)


def one_client(client, path, name):
    view = Store.open(path).view()
    calls = {
        "`/health`": lambda: client.get("health"),
        "`view.neighbors(id=)`": lambda: view.neighbors(id=name),
        "`/neighbors?id=`": lambda: client.get("neighbors", params={"id": name}).raise_for_status(),
    }
    times = [[best_of(1, call)[0] for call in calls.values()] for _ in range(100)]
    medians = 1000 * np.median(times, axis=0)
    print(markdown_table(["one client", "median, ms"], zip(calls, medians.round(1), strict=True)))


def many_clients(client, path, name):
    questions = {
        "neighbours of an id": ("neighbors", {"id": name}),
        "neighbours of a sentence": ("neighbors", {"sentence": "They went on [strike]."}),
        "change of one word": ("change", {"words": "quibblet", "between": PERIODS}),
    }
    times, counts = {title: [] for title in questions}, set()

    def ask():
        while not appending.done():
            for title, (route, body) in questions.items():
                start = time.perf_counter()
                rows = client.post(route, json=body).raise_for_status().json()["rows"]
                times[title].append(1000 * (time.perf_counter() - start))
                if route == "change":
                    counts.add((rows[0]["n_from"], rows[0]["n_to"]))
                elif len(rows) != 10:
                    sys.exit("A partial result")

    with (
        ProcessPoolExecutor(1, get_context("spawn")) as writer,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        writer.submit(append, path, [0]).result()
        appending = writer.submit(append, path, range(1, APPENDS + 1))
        for job in [appending, *(pool.submit(ask) for _ in range(CLIENTS))]:
            job.result()
    partial = sum(a != b or a % PER_APPEND != 0 for a, b in counts)
    print(f"\nNo errors. The clients saw {len(counts)} states, {partial} of them partial.\n")
    rows = [
        [title, len(own), *np.percentile(own, [50, 99]).round()] for title, own in times.items()
    ]
    print(markdown_table([f"{CLIENTS} clients", "requests", "p50, ms", "p99, ms"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="the store of docs/walkthrough.md")
    original = parser.parse_args().store
    scans(original)
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(original, Path(folder, "store"))
        name = Store.open(path).view().explain("strike")[0].typical[0].id
        command = [sys.executable, "-m", "polyseme", "serve", path, "--port", "0", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                client = httpx.Client(base_url=url, trust_env=False, timeout=300)
                one_client(client, path, name)
                many_clients(client, path, name)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
