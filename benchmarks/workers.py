"""Does the store depend on the number of workers, and does a second run cost a model?"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import arguments, polyseme


def main():
    args = arguments(__doc__).parse_args()
    words = sorted((args.data / "dwug_en/data").iterdir())[:6]
    with tempfile.TemporaryDirectory() as folder:
        tables = []
        for workers in (1, 2):
            store, export = Path(folder, str(workers)), Path(folder, f"{workers}.parquet")
            polyseme("index", store, *words, "--workers", workers)
            polyseme("export", store, export)
            tables.append(pq.read_table(export))
        segments = polyseme("info", store)["segments"]
        command = [sys.executable, "-X", "importtime", "-m", "polyseme", "index", store, *words]
        again = subprocess.run(command, capture_output=True, text=True, check=True)

    one, two = (np.stack(table["vector"].to_numpy()) for table in tables)
    same_usages = tables[0].drop_columns("vector").equals(tables[1].drop_columns("vector"))
    print(f"{len(one):,} usages in {segments} segments. Same usages, same order: {same_usages}")
    print(f"Largest difference between the vectors: {np.abs(one - two).max():g}")
    print(f"Run again: {again.stdout.strip()} Imports torch: {' torch' in again.stderr}")


if __name__ == "__main__":
    main()
