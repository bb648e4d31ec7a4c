"""Time the import of a Parquet file of vectors, beside LanceDB's ingest and an earlier version.

The rows are the first of a store's view. Each import has a process of its own, whose start and
whose loading of libraries are not timed.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import markdown_table, processor

from polyseme import Store

COLUMNS = ["id", "word", "text", "start", "end", "date", "document", "vector"]
TIMED = """
import json, resource, sys, time
import pandas, pyarrow.parquet as pq
file, folder = sys.argv[1:]
{prepare}
wall, cpu = time.perf_counter(), time.process_time()
rows = {run}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
print(json.dumps([wall, cpu, rows]))
"""
POLYSEME = TIMED.format(
    prepare="import dask.threaded, polyseme, polyseme.indexer.job\n"
    "store = polyseme.Store.create(folder, model='none', progress=False)",
    run="store.index(file).added",
)
LANCEDB = TIMED.format(
    prepare="import lancedb\ndatabase = lancedb.connect(folder)",
    run="database.create_table('usages', pq.read_table(file)).count_rows()",
)


def write_rows(view, count, path):
    """Write the first usages as a file that does not say where they are from."""
    frame = view.to_dask()
    parts = min(frame.npartitions, math.ceil(count / len(frame.partitions[0])))
    rows = pa.Table.from_pandas(frame.head(count, npartitions=parts)[COLUMNS], preserve_index=False)
    pq.write_table(rows.replace_schema_metadata(), path, row_group_size=100_000)
    return len(rows)


def timed(script, file, source):
    """Return the seconds, the CPU seconds and the rows of one import."""
    environment = os.environ | {"PYTHONPATH": str(source)} if source else None
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", script, file, f"{folder}/store"]
        finished = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True)
    return json.loads(finished.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--view")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--earlier", type=Path, help="another version's src folder")
    parser.add_argument("--lancedb", type=Path, help="a folder that LanceDB is installed into")
    options = parser.parse_args()
    view = Store.open(options.store).view(options.view)
    entrants = {"Polyseme": (POLYSEME, None)}
    if options.earlier:
        entrants["the earlier version"] = POLYSEME, options.earlier
    if options.lancedb:
        entrants["LanceDB"] = LANCEDB, options.lancedb

    lines = []
    for wanted in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "usages.parquet")
            count = write_rows(view, wanted, file)
            for name, (script, source) in entrants.items():
                wall, cpu, rows = min(timed(script, file, source) for _ in range(options.repeats))
                assert rows == count, f"{name} took {rows} of {count} rows"
                lines.append([f"{count:,}", name, f"{wall:.2f}", f"{cpu:.2f}"])
    print(f"The view {view.name}, on {processor()}\n")
    print(markdown_table(["rows", "into", "seconds", "CPU seconds"], lines))


if __name__ == "__main__":
    main()
