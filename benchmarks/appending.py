"""What ten more rows with ids cost in a small store and a large one. Run it on an idle machine."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import markdown_table, measure_command

from polyseme import Store

AXES = 32
VOCABULARY = 20_000
REPEATS = 3  # of each way, so that no merge of eight small segments falls among them


def build_store(folder, count):
    """Make a store of Zipfian words, each in a sentence of its own and with a 19-digit id."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, VOCABULARY + 1)
    words = rng.choice(VOCABULARY, count, p=shares / shares.sum())
    vectors = rng.standard_normal(count * AXES, np.float32)
    columns = {
        "id": rng.integers(10**18, 2 * 10**18, count).astype(str),
        "text": [f"w{word:05} stands in line {line}." for line, word in enumerate(words)],
        "start": np.zeros(count, int),
        "end": np.full(count, 6),
        "vector": pa.FixedSizeListArray.from_arrays(vectors, AXES),
    }
    pq.write_table(pa.table(columns), folder / "usages.parquet")
    store = Store.create(folder / "store", model="none", progress=False)
    store.index(folder / "usages.parquet")
    store.compact()
    return store.path


def ten_rows(folder, name):
    """Write a file of ten new usages, and return its path."""
    row = {"text": "w00001 is new.", "start": 0, "end": 6, "vector": [1] * AXES}
    lines = (json.dumps(row | {"id": f"{name}-{n}"}) for n in range(10))
    path = folder / f"{name}.jsonl"
    path.write_text("\n".join(lines))
    return path


def seconds_to_append(count):
    """Return the median time of each way to append to a store of `count` usages."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = build_store(folder, count)
        in_python = []
        as_command = []
        for repeat in range(REPEATS):
            rows = ten_rows(folder, f"python{repeat}")
            start = time.perf_counter()
            Store.open(store, progress=False).index(rows)
            in_python.append(time.perf_counter() - start)

            rows = ten_rows(folder, f"cli{repeat}")
            as_command.append(measure_command("index", store, rows).seconds)
    return {"`Store.index`": median(in_python), "`polyseme index`": median(as_command)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    sizes = parser.parse_args().sizes
    small, large = map(seconds_to_append, sizes)
    rows = [
        [way, f"{small[way]:.3f} s", f"{large[way]:.3f} s", f"{large[way] / small[way]:.1f}"]
        for way in small
    ]
    size_headers = [f"{size:,} usages" for size in sizes]
    print(markdown_table(["", *size_headers, "times as long"], rows))


if __name__ == "__main__":
    main()
