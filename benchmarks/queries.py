"""Queries beside what people use on full vectors. Run it on an idle machine."""

import numpy as np
from harness import (
    SEMCOR,
    WSD_TEST_SET,
    arguments,
    best_of,
    markdown_table,
    measure,
    measure_command,
)
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from polyseme import PCA, SenseAxes, Store
from polyseme.encoder.models.shipped import ENGLISH_MODEL
from polyseme.evaluate.task import CachingEncoder
from polyseme.evaluate.wsd import WsdTask
from polyseme.query.change.measures import average_pairwise_distance
from polyseme.query.senses.disambiguation import Knn
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace

QUIET = Progress(shown=False)
VOTES = 5
# pyarrow imports pandas when it makes its first array.
DEPENDENCIES = "import click, faiss, pandas, pyarrow.compute, pyarrow.parquet, rich.table, zarr"
LARGE_APD = """
import numpy as np
from polyseme.query.change.measures import average_pairwise_distance
sides = np.random.default_rng(0).standard_normal((2, 50_000, 76), np.float32)
average_pairwise_distance(*sides, "euclidean")
"""


def row(task, their_seconds, our_seconds, note=""):
    """Return a row of the table."""
    ratio = their_seconds / our_seconds
    return [
        task,
        f"{1000 * their_seconds:,.2f}",
        f"{1000 * our_seconds:,.2f}",
        f"{ratio:.1f}",
        note,
    ]


def pairwise(full, small, large_apd_cost):
    """Time the average pairwise distance between two sets of 3,000 usages."""
    sides = np.arange(6000).reshape(2, -1)
    full_sides = [full.vectors(rows) for rows in sides]
    small_sides = [small.vectors(rows) for rows in sides]
    theirs, _ = best_of(1, lambda: cdist(*full_sides).mean())
    ours, _ = best_of(10, lambda: average_pairwise_distance(*small_sides, "euclidean"))
    note = f"50,000 x 50,000 peaks at {large_apd_cost.peak_gigabytes:.2f} GB"
    return row("Euclidean APD, 3,000 x 3,000: scipy's `cdist`", theirs, ours, note)


def disambiguation(full, small, test_set):
    """Time the votes on every word of a test set, with all vectors already in memory."""
    encoder = CachingEncoder(full.snapshot, "cpu", QUIET)
    task = WsdTask(encoder, test_set, None, "word", VOTES, None, False)

    def in_memory(space):
        queries = space.project(task._encoded.vectors)
        labelled = space.grouped((group, group.rows) for group in task._groups)
        return [(queries[group.numbers], vectors, group.senses) for group, vectors in labelled]

    def scikit_learn(queries, labelled, senses):
        classifier = KNeighborsClassifier(min(VOTES, len(labelled)), metric="cosine")
        return classifier.fit(labelled, [sense for _, sense in senses]).predict(queries)

    full_words = in_memory(full)
    small_words = in_memory(small)
    knn = Knn("word", VOTES, "cosine", None)
    theirs, _ = best_of(1, lambda: [scikit_learn(*word) for word in full_words])
    ours, _ = best_of(3, lambda: [knn.decide(*word) for word in small_words])
    return row("Disambiguating ALL: a scikit-learn KNN for each word", theirs, ours)


def start_up(store):
    """Time a whole command, beside a program that only imports what the command needs."""
    words = ["neighbors", store.path, "--id", "br-k21.s152.t5", "--view", "pca76"]
    theirs = min(measure("-c", DEPENDENCIES).seconds for _ in range(5))
    ours = min(measure_command(*words).seconds for _ in range(5))
    return row("A whole `neighbors --id` command: importing its libraries", theirs, ours)


def main():
    args = arguments(__doc__).parse_args()
    large_apd_cost = measure("-c", LARGE_APD)  # first, as a child starts from its parent's peak
    store = Store.create(args.stores / "semcor", model=ENGLISH_MODEL, exist_ok=True, device="cpu")
    store.index(args.data / SEMCOR)
    pca_view = store.compress(PCA(percent=10))
    sense_view = store.compress(SenseAxes(axes=32, dtype="int8", axes_from="bundled"))
    snapshot = store._handle.snapshot()
    full = VectorSpace(snapshot, "full")
    pca = VectorSpace(snapshot, pca_view.name)
    sense = VectorSpace(snapshot, sense_view.name)

    rows = [
        pairwise(full, pca, large_apd_cost),
        disambiguation(full, sense, args.data / WSD_TEST_SET),
        start_up(store),
    ]
    print(markdown_table(["task: peer", "peer, ms", "Polyseme, ms", "ratio", "notes"], rows))


if __name__ == "__main__":
    main()
