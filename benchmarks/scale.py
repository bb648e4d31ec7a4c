"""How time and memory grow with the store, on synthetic vectors. Run it on an idle machine."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import markdown_table, measure_command

AXES = 64
VOCABULARY = 100_000
WORDS_PER_TEXT = 10
WORD_LENGTH = 6
BLOCK = 100_000  # usages
PROBE = "probe_"  # a word that is as frequent in a store of any size
PROBE_USAGES = 200
PERIODS = ("--from", "1800..1899", "--to", "1900..1999")


def random_block(rng, probes):
    """Return a table of Zipfian words with random vectors, of which `probes` are the probe."""
    shares = 1 / np.arange(1, VOCABULARY + 1)
    words = [f"w{rank:05}" for rank in rng.choice(VOCABULARY, BLOCK, p=shares / shares.sum())]
    for position in rng.choice(BLOCK, probes, replace=False):
        words[position] = PROBE
    firsts = range(0, BLOCK, WORDS_PER_TEXT)
    texts = [" ".join(words[first : first + WORDS_PER_TEXT]) for first in firsts]
    starts = (WORD_LENGTH + 1) * (np.arange(BLOCK) % WORDS_PER_TEXT)
    vectors = rng.standard_normal(BLOCK * AXES, np.float32).astype(np.float16)
    years = rng.integers(1800, 2000, len(texts))
    return pa.table(
        {
            "text": np.repeat(texts, WORDS_PER_TEXT),
            "start": starts,
            "end": starts + WORD_LENGTH,
            "date": np.repeat(years, WORDS_PER_TEXT),
            "vector": pa.FixedSizeListArray.from_arrays(vectors, AXES),
        }
    )


def write_usages(path, count):
    """Write a usage file of `count` rows, a block at a time."""
    rng = np.random.default_rng(0)
    probes = PROBE_USAGES * BLOCK // count
    first_block = random_block(rng, probes)
    with pq.ParquetWriter(path, first_block.schema) as writer:
        writer.write_table(first_block)
        for _ in range(1, count // BLOCK):
            writer.write_table(random_block(rng, probes))


def costs(count):
    """Return the cost of each step on a store of `count` usages."""
    with tempfile.TemporaryDirectory() as folder:
        usages = Path(folder, "usages.parquet")
        store = Path(folder, "store")
        write_usages(usages, count)
        return {
            "import": measure_command("index", store, usages),
            "compress": measure_command("compress", store, "--axes", 32, "--dtype", "int8"),
            "vocabulary scan": measure_command("change", store, *PERIODS, "--json"),
            f"one word of {PROBE_USAGES} usages": min(
                measure_command("change", store, PROBE, *PERIODS, "--json") for _ in range(3)
            ),
        }


def describe(cost):
    """Write a cost as a table's cell."""
    return f"{cost.seconds:.1f} s, {cost.peak_gigabytes:.2f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().sizes
    small, large = map(costs, sizes)
    rows = []
    for step in small:
        ratio = large[step].seconds / small[step].seconds
        rows.append([step, describe(small[step]), describe(large[step]), f"{ratio:.1f}"])
    size_headers = [f"{size:,} usages" for size in sizes]
    print(markdown_table(["", *size_headers, "times as long"], rows))


if __name__ == "__main__":
    main()
