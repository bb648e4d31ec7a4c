"""Ten neighbours with their sentences, beside LanceDB on the same rows. Needs `lancedb`.

Both stores must be dated, and have the same default view: each is asked the other's vectors.
LanceDB gets an IVF_SQ index, indices on id and year, and for each kind of query the quickest of
its settings that reaches the recall. Its tables are kept between runs.
"""

import argparse
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import markdown_table, processor

from polyseme import Store
from polyseme.query.distances import unit
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace

K = 10
QUERIES = 100
LEAST_RECALL = 0.95
COLUMNS = ["id", "word", "text", "start", "end", "corpus", "document", "date"]
ROWS_PER_PARTITION = 4096  # LanceDB's advice
PROBES = (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
REFINE_FACTORS = (None, 2)
YEARS = {"by vector": None, "by id": None, "in 1900..1950": (1900, 1950), "in 1895": (1895, 1895)}


class Timing(NamedTuple):
    """The median milliseconds of a query, on the clock and of all threads, and the recall."""

    wall: float
    cpu: float
    recall: float


def sample(path):
    """Return the ids and the vectors of some usages."""
    snapshot = Store.open(path)._handle.snapshot()
    rows = np.random.default_rng(0).choice(len(snapshot), QUERIES, replace=False)
    return snapshot.table(rows, ["id"])["id"].to_pylist(), VectorSpace(snapshot).vectors(rows)


def ours(view, kind, queries, **options):
    """Ask Polyseme."""
    within = YEARS[kind] and "{}..{}".format(*YEARS[kind])
    start = {"id" if kind == "by id" else "vector": queries}
    return view.neighbors(**start, within=within, **options)


def right_answers(path, queries):
    """Return for each kind and query the ids that are as near as the tenth, by an exact search."""
    view = Store.open(path, progress=False).view()
    answers = {}
    for kind in YEARS:
        rows = ours(view, kind, queries[kind], k=10 * K, exact=True).rows
        each = [rows[first : first + 10 * K] for first in range(0, len(rows), 10 * K)]
        answers[kind] = [
            {row.id for row in own if row.distance <= own[K - 1].distance + 1e-6} for own in each
        ]
    return answers


def timed(ask, queries, answers):
    """Time `ask`, which returns the ids that it finds, after a first pass that warms it."""
    recall = np.mean([len(answer & set(ask(query))) / K for query, answer in zip(queries, answers)])  # noqa: B905
    walls = []
    cpus = []
    for query in queries if recall >= LEAST_RECALL else queries[:1]:
        wall = time.perf_counter()
        cpu = time.process_time()
        ask(query)
        cpus.append(time.process_time() - cpu)
        walls.append(time.perf_counter() - wall)
    return Timing(1000 * statistics.median(walls), 1000 * statistics.median(cpus), recall)


def polyseme_timings(path, queries, answers):
    """Return the timing of each kind, the megabytes that no file backs, and a new filter's ms."""
    store = Store.open(path, progress=False)
    store.warm()
    view = store.view()

    def ask(kind, query):
        return [row.id for row in ours(view, kind, query)]

    timings = {kind: timed(partial(ask, kind), queries[kind], answers[kind]) for kind in YEARS}
    kilobytes = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    start = time.process_time()
    for year in range(1880, 1890):
        view.neighbors(vector=queries["by vector"][0], within=f"{year}..{year + 20}")
    return timings, int(kilobytes) / 1000, 100 * (time.process_time() - start)


def batches(path):
    """Yield a store's usages, with unit vectors, so that L2 ranks them as cosine does."""
    snapshot = Store.open(path)._handle.snapshot()
    space = VectorSpace(snapshot)
    for rows in in_blocks(range(len(snapshot)), 1 << 17):
        table = snapshot.table(rows, COLUMNS)
        columns = {name: table[name] for name in COLUMNS}
        columns["text"] = table["text"].cast(pa.string())
        columns["year"] = pc.utf8_slice_codeunits(table["date"], 0, 4).cast(pa.int32())
        vectors = unit(space.vectors(rows)).ravel()
        columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors, space.width)
        yield from pa.table(columns).combine_chunks().to_batches()


def lance_table(path, folder):
    """Open LanceDB's copy of a store, or make it."""
    import lancedb

    database = lancedb.connect(folder)
    if not (folder / f"{path.name}.lance").exists():
        database.create_table(path.name, batches(path), schema=next(batches(path)).schema)
    table = database.open_table(path.name)
    if len(table.list_indices()) < 3:
        partitions = len(table) // ROWS_PER_PARTITION
        table.create_index(metric="l2", index_type="IVF_SQ", num_partitions=partitions)
        table.create_scalar_index("id", index_type="BTREE")
        table.create_scalar_index("year", index_type="BITMAP")
    return table


def theirs(table, kind, probes, refine_factor, query):
    """Ask LanceDB, and return the ids."""
    own_id = None
    if kind == "by id":
        own_id = query
        found = table.search().where(f"id = '{own_id}'").select(["vector"]).limit(1).to_arrow()
        query = found["vector"][0].values.to_numpy()
    search = table.search(unit(query)).nprobes(probes).select([*COLUMNS, "_distance"])
    if refine_factor:
        search = search.refine_factor(refine_factor)
    if YEARS[kind]:
        search = search.where("year BETWEEN {} AND {}".format(*YEARS[kind]), prefilter=True)
    ids = search.limit(K + bool(own_id)).to_arrow()["id"].to_pylist()
    return [each for each in ids if each != own_id][:K]


def lance_timings(path, folder, queries, answers):
    """Return for each kind the best timing that reaches the recall, with its settings."""
    table = lance_table(path, folder)
    timings = {}
    for kind in YEARS:
        tried = []
        for probes in PROBES:
            for factor in REFINE_FACTORS:
                ask = partial(theirs, table, kind, probes, factor)
                timing = timed(ask, queries[kind], answers[kind])
                tried.append((timing, f"{probes} probes" + (", refined" if factor else "")))
                if timing.recall >= LEAST_RECALL:
                    break
            if timing.recall >= LEAST_RECALL:
                break
        timings[kind] = tried[-1]
    return timings


def alone(function, *arguments):
    """Call a function in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cell(timing):
    """Write a timing as a table's cell."""
    return f"{timing.wall:.2f} ({timing.cpu:.2f}), recall {timing.recall:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", type=Path, nargs=2, help="a smaller and a larger store")
    parser.add_argument("--tables", type=Path, required=True, help="a folder for LanceDB's tables")
    parser.add_argument("--only", type=int, choices=[0, 1], help="time only this store")
    options = parser.parse_args()
    samples = [sample(path) for path in options.stores]
    print(processor())
    for number, path in enumerate(options.stores):
        if options.only not in (None, number):
            continue
        queries = dict.fromkeys(YEARS, samples[1 - number][1]) | {"by id": samples[number][0]}
        answers = alone(right_answers, path, queries)
        timings, megabytes, new_filter = alone(polyseme_timings, path, queries, answers)
        rows = []
        for kind, found in alone(lance_timings, path, options.tables, queries, answers).items():
            peer, settings = found
            own = timings[kind]
            ratios = f"{peer.wall / own.wall:.1f} ({peer.cpu / own.cpu:.1f})"
            rows.append([kind, cell(own), f"{cell(peer)}, {settings}", ratios])
        print(f"\n{Store.open(path).info().usages:,} usages. Unshared memory: {megabytes:.0f} MB.")
        print(f"The first query with a new range of dates takes {new_filter:.0f} ms.\n")
        headers = ["query", "Polyseme, ms (CPU)", "LanceDB, ms (CPU)", "ratio"]
        print(markdown_table(headers, rows), flush=True)


if __name__ == "__main__":
    main()
