"""Time each query through Python, HTTP and the terminal, and measure the server's own memory.

Python and the server are warm, and each word is asked for the first time. The terminal starts a
process for each query. The stores must be dated and English.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx
from harness import SERVE, best_of, markdown_table, processor
from serving import running

from polyseme import Store

WARMING = ["power", "land", "party"]
WORDS = ["interest", "capital", "union", "board", "service"]
QUERIES = ["neighbors", "usages", "collocates", "words", "explain", "timeline", "change"]


def fields(query, word):
    """Return the arguments that ask a query about a word."""
    if query == "neighbors":
        return {"sentence": f"They spoke of the [{word}] again."}
    return {"words": [word]} if query in ("words", "change") else {"word": word}


def median_ms(ask, query, words=WORDS):
    """Return the median milliseconds that `ask` takes for a word."""
    times = [best_of(1, partial(ask, query, fields(query, word)))[0] for word in words]
    return 1000 * statistics.median(times)


def warm_times(ask):
    """Return each query's time, once other words have loaded what it needs."""
    for query in QUERIES:
        median_ms(ask, query, WARMING)
    return [median_ms(ask, query) for query in QUERIES]


def in_python(view, query, asked):
    """Run a query as a method."""
    getattr(view, query)(**asked)


def in_terminal(path, query, asked):
    """Run a query as a command."""
    (value,) = asked.values()
    argument = value if isinstance(value, list) else [value]
    command = [sys.executable, "-m", "polyseme", query, path, *argument]
    subprocess.run(command, capture_output=True, check=True)


def time_store(path):
    """Print one store's table."""
    store = Store.open(path, progress=False)
    store.warm()
    warm_times(partial(in_python, store.view()))  # so that no time is that of encoding lines
    python = warm_times(partial(in_python, Store.open(path, progress=False).view()))
    with (
        running(None, "-m", "polyseme", "serve", path, *SERVE) as (server, line),
        httpx.Client(base_url=json.loads(line)["url"], trust_env=False, timeout=300) as client,
    ):
        http = warm_times(lambda query, asked: client.post(query, json=asked).raise_for_status())
        status = Path(f"/proc/{server.pid}/status").read_text()
    terminal = [median_ms(partial(in_terminal, path), query, WORDS[:3]) for query in QUERIES]
    megabytes = int(re.search(r"RssAnon:\s*(\d+)", status)[1]) // 1000
    print(
        f"\n{path.name}: {store.info().usages:,} vectors. The server has {megabytes} MB of its own.\n"
    )
    rows = zip(QUERIES, python, http, terminal, strict=True)
    cells = [[query, *(f"{ms:,.0f}" for ms in times)] for query, *times in rows]
    print(markdown_table(["ms", "Python", "HTTP", "terminal"], cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", type=Path, nargs="+")
    stores = parser.parse_args().stores
    print(processor())
    for path in stores:
        time_store(path)


if __name__ == "__main__":
    main()
