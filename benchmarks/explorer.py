"""The explorer's screens against the same calls in Python, on a store of your choice."""

import argparse
import json
import subprocess
import sys
from functools import partial

import httpx
from harness import SERVE, best_of, markdown_table, processor

from polyseme import Store

REPEATS = 5


def word_calls(view, word, between):
    view.explain(word)
    view.explain(word, between=between, examples=1)
    view.timeline(word)


def fetch(client, routes, fields):
    for route in routes:
        client.get(f"explorer/{route}", params=fields).raise_for_status()


def rows(view, client, word, between):
    place = {"word": word, "between": between}
    lines = partial(view.usages, word, limit=50)
    screens = {
        "senses": (partial(word_calls, view, word, between), place | {"screen": "word"}),
        "lines": (lines, place | {"screen": "lines"}),
        "a sense's lines": (
            partial(lines, sense=f"{word}.1"),
            place | {"screen": "lines", "sense": 1},
        ),
    }
    for name, (calls, fields) in screens.items():
        python, _ = best_of(REPEATS, calls)
        page, _ = best_of(REPEATS, partial(fetch, client, ["controls", fields["screen"]], fields))
        yield [word, name, f"{python:.2f}", f"{page:.2f}", f"{page / python:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("words", nargs="+", help="lemmas")
    parser.add_argument("--between", nargs=2, required=True)
    options = parser.parse_args()
    view = Store.open(options.store, progress=False).view()
    command = [sys.executable, "-m", "polyseme", "serve", options.store, *SERVE]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=600) as client:
                table = [
                    row
                    for word in options.words
                    for row in rows(view, client, word, options.between)
                ]
        finally:
            server.terminate()
    print(processor())
    print(markdown_table(["word", "screen", "Python, s", "page, s", "ratio"], table))


if __name__ == "__main__":
    main()
