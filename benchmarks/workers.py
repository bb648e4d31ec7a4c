"""Check that a store is the same with one worker and two, and that a second run loads no model.

The exit status is 1 if either fails.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import BERT, arguments, polyseme

WORDS = 6
# With other threads, a sum's last bits may change, and with them how a value rounds in int8.
LEAST_COSINE = 0.9995


def index_and_export(store, inputs, workers):
    """Make a store, and return its usages and its vectors."""
    export = store.with_suffix(".parquet")
    polyseme("index", store, *inputs, "--workers", workers, *BERT)
    polyseme("export", store, export, "--view", "full")
    table = pq.read_table(export)
    return table.drop_columns("vector"), np.stack(table["vector"].to_numpy())


def index_again(store, inputs):
    """Return what a second run prints, and whether it imports torch."""
    command = [sys.executable, "-X", "importtime", "-m", "polyseme", "index", store, *inputs]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    return finished.stdout.strip(), " torch" in finished.stderr


def least_cosine(first, second):
    """Return the least cosine between two matrices' corresponding rows."""
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.min(np.sum(first * second, axis=1) / lengths)


def main():
    args = arguments(__doc__).parse_args()
    inputs = sorted((args.data / "dwug_en/data").iterdir())[:WORDS]
    with tempfile.TemporaryDirectory() as folder:
        usages_of_one, vectors_of_one = index_and_export(Path(folder, "one"), inputs, workers=1)
        store = Path(folder, "two")
        usages_of_two, vectors_of_two = index_and_export(store, inputs, workers=2)
        segments = polyseme("info", store)["segments"]
        second_output, imports_torch = index_again(store, inputs)

    is_same = usages_of_one.equals(usages_of_two)
    print(f"{len(usages_of_one):,} usages in {segments} segments.", end=" ")
    print(f"Same usages, same order: {is_same}")
    if not is_same:
        sys.exit("Failed: the usages depend on the number of workers.")
    difference = np.abs(vectors_of_one - vectors_of_two).max()
    print(f"Largest difference between the vectors: {difference:g}")
    print(f"Run again: {second_output} Imports torch: {imports_torch}")
    if not least_cosine(vectors_of_one, vectors_of_two) >= LEAST_COSINE:  # also for NaN
        sys.exit("Failed: the vectors depend on the number of workers.")
    if imports_torch:
        sys.exit("Failed: a run with nothing to add imports torch.")


if __name__ == "__main__":
    main()
