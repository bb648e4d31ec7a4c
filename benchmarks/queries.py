"""Queries beside what people use on full vectors. Run it on an idle machine."""

import faiss
import numpy as np
from harness import arguments, best_of, markdown_table, measure, measure_command
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from polyseme import PCA, SenseAxes, Store
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.tasks.wsd import WsdTask
from polyseme.query.backend import unit
from polyseme.query.change.measures import average_pairwise_distance
from polyseme.query.search.neighbors import Search
from polyseme.query.senses.classifiers import Knn
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace

QUIET = Progress(shown=False)
# pyarrow imports pandas when it makes its first array.
DEPENDENCIES = "import click, faiss, pandas, pyarrow.compute, pyarrow.parquet, rich.table, zarr"
LARGE_APD = """
import numpy as np
from polyseme.query.change.measures import average_pairwise_distance
sides = np.random.default_rng(0).standard_normal((2, 50_000, 76), np.float32)
average_pairwise_distance(*sides, "euclidean")
"""


def row(task, theirs, ours, note=""):
    return [task, f"{1000 * theirs:,.2f}", f"{1000 * ours:,.2f}", f"{theirs / ours:.1f}", note]


def pairwise(full, small, peak):
    sides = np.arange(6000).reshape(2, -1)
    wide, narrow = ([space.vectors(rows) for rows in sides] for space in (full, small))
    theirs, _ = best_of(1, lambda: cdist(*wide).mean())
    ours, _ = best_of(10, lambda: average_pairwise_distance(*narrow, "euclidean"))
    note = f"50,000 x 50,000 peaks at {peak:.2f} GB"
    return row("Euclidean APD, 3,000 x 3,000: scipy's `cdist`", theirs, ours, note)


def top_ten(full, views):
    rows, flat = np.random.default_rng(0).choice(len(full.snapshot), 500), faiss.IndexFlatIP(768)
    for block in full.blocks():
        flat.add(unit(block))
    queries = unit(full.vectors(rows[:20]))
    theirs = best_of(2, lambda: [flat.search(query[None], 10) for query in queries])[0] / 20
    for view, space in views:
        search, vectors = Search(space=space, metric="cosine", progress=QUIET), space.vectors(rows)

        def one_by_one(search=search, vectors=vectors):
            return [search.nearest(vectors[[n]], 10, rows[[n]]).rows[0] for n in range(len(rows))]

        ours, found = best_of(3, one_by_one)
        exact = Search(space=space, metric="cosine", progress=QUIET, exact=True)
        truth = exact.nearest(vectors, 10, rows).rows
        recall = np.mean([np.isin(a, b).mean() for a, b in zip(found, truth, strict=True)])
        (name,) = space.snapshot.table(rows[:1], ["id"])["id"].to_pylist()
        whole = best_of(5, lambda view=view, name=name: view.neighbors(id=name))[0]
        note = f"recall {recall:.3f}; {1000 * whole:.0f} ms by id, with the sentences"
        yield row(f"Top 10 in {view.name}: flat FAISS", theirs, ours / len(rows), note)


def disambiguation(full, small, test_set):
    task = WsdTask(
        CachingEncoder(full.snapshot, "cpu", QUIET), test_set, None, "word", 5, None, False
    )

    def in_memory(space):
        queries = space.project(task._encoded.vectors)
        bases = space.grouped((group, group.rows) for group in task._groups)
        return [(queries[group.numbers], base, group.senses) for group, base in bases]

    def scikit_learn(queries, base, senses):
        knn = KNeighborsClassifier(min(5, len(base)), metric="cosine")
        return knn.fit(base, [sense for _, sense in senses]).predict(queries)

    wide, narrow, knn = in_memory(full), in_memory(small), Knn("word", 5, "cosine", None)
    theirs, _ = best_of(1, lambda: [scikit_learn(*word) for word in wide])
    ours, _ = best_of(3, lambda: [knn.decide(*word) for word in narrow])
    return row("Disambiguating ALL: a scikit-learn KNN for each word", theirs, ours)


def start_up(store):
    words = "neighbors", store.path, "--id", "br-k21.s152.t5", "--view", "pca76"
    theirs = min(measure("-c", DEPENDENCIES)[0] for _ in range(5))
    ours = min(measure_command(*words)[0] for _ in range(5))
    return row("A whole `neighbors --id` command: importing its libraries", theirs, ours)


def main():
    args = arguments(__doc__).parse_args()
    _, peak = measure("-c", LARGE_APD)  # first, as a child starts from its parent's peak
    store = Store.create(args.stores / "semcor", exist_ok=True, device="cpu")
    store.index(args.data / "semcor3.0")
    bundled = SenseAxes(axes=32, dtype="int8", axes_from="bundled")
    views = [store.compress(method) for method in (PCA(percent=10), bundled)]
    snapshot = store._handle.snapshot()
    full, pca, sense = (
        VectorSpace(snapshot, name) for name in ("full", *(view.name for view in views))
    )
    rows = [
        pairwise(full, pca, peak),
        *top_ten(full, zip(views, (pca, sense), strict=True)),
        disambiguation(full, sense, args.data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"),
        start_up(store),
    ]
    print(markdown_table(["task: peer", "peer, ms", "Polyseme, ms", "ratio", "notes"], rows))


if __name__ == "__main__":
    main()
