"""How time and memory grow with the store, on synthetic vectors. Run it on an idle machine."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import markdown_table, measure_command

AXES, VOCABULARY, PROBES, WORDS_PER_TEXT, BLOCK = 64, 100_000, 200, 10, 100_000
PERIODS = "--from", "1800..1899", "--to", "1900..1999"


def write_usages(path, count):
    """Zipfian words, ten to a sentence, and the word `probe` as often whatever the count."""
    rng, writer = np.random.default_rng(0), None
    shares = 1 / np.arange(1, VOCABULARY + 1)
    for _ in range(count // BLOCK):
        words = [f"w{n:05}" for n in rng.choice(VOCABULARY, BLOCK, p=shares / shares.sum())]
        for place in rng.choice(BLOCK, PROBES * BLOCK // count, replace=False):
            words[place] = "probe_"
        texts = [" ".join(words[n : n + WORDS_PER_TEXT]) for n in range(0, BLOCK, WORDS_PER_TEXT)]
        starts = 7 * (np.arange(BLOCK) % WORDS_PER_TEXT)
        vectors = rng.standard_normal(BLOCK * AXES, np.float32).astype(np.float16)
        table = pa.table(
            {
                "text": np.repeat(texts, WORDS_PER_TEXT),
                "start": starts,
                "end": starts + 6,
                "date": np.repeat(rng.integers(1800, 2000, len(texts)), WORDS_PER_TEXT),
                "vector": pa.FixedSizeListArray.from_arrays(vectors, AXES),
            }
        )
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def costs(count):
    with tempfile.TemporaryDirectory() as folder:
        usages, store = Path(folder, "usages.parquet"), Path(folder, "store")
        write_usages(usages, count)
        return {
            "import": measure_command("index", store, usages),
            "compress": measure_command("compress", store, "--axes", 32, "--dtype", "int8"),
            "vocabulary scan": measure_command("change", store, *PERIODS, "--json"),
            f"one word of {PROBES} usages": min(
                measure_command("change", store, "probe_", *PERIODS, "--json") for _ in range(3)
            ),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().sizes
    small, large = map(costs, sizes)
    rows = []
    for step in small:
        cells = (f"{s:.1f} s, {gb:.2f} GB" for s, gb in (small[step], large[step]))
        rows.append([step, *cells, f"{large[step][0] / small[step][0]:.1f}"])
    print(markdown_table(["", *(f"{size:,} usages" for size in sizes), "times as long"], rows))


if __name__ == "__main__":
    main()
