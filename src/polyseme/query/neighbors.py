"""The stored usages nearest to a vector."""

from dataclasses import asdict

import numpy as np

from polyseme.errors import InputError, NotFoundError, listing
from polyseme.query.backend import nearest
from polyseme.results import Neighbor, Neighbors
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import Space
from polyseme.types import Doubles, Metric, Rows, Vectors


class Nearest:
    """Each query's `k` nearest rows so far, apart from its own."""

    def __init__(self, queries: Vectors, k: int, metric: Metric, own_rows: Rows) -> None:
        self._queries, self._k, self._metric, self._own = queries, k, metric, own_rows[:, None]
        self.distances: Doubles = np.empty((len(queries), 0))
        self.rows: Rows = np.empty((len(queries), 0), np.int64)

    def add(self, rows: Rows, vectors: Vectors) -> None:
        found, at = nearest(self._queries, vectors, self._k + 1, self._metric)
        found[rows[at] == self._own] = np.inf
        distances, rows = np.hstack([self.distances, found]), np.hstack([self.rows, rows[at]])
        best = np.lexsort((rows, distances))[:, : self._k]
        self.distances = np.take_along_axis(distances, best, 1)
        self.rows = np.take_along_axis(rows, best, 1)


def row_of_id(snapshot: Snapshot, name: str, corpus: str | None) -> int:
    rows = snapshot.rows_with_ids([name], corpus)
    if not len(rows):
        raise NotFoundError(f"No usage has the id {name!r}. `polyseme export` lists the ids.")
    if len(rows) > 1:
        corpora = listing(snapshot.table(rows, ["corpus"])["corpus"].to_pylist())
        raise InputError(f"The id {name!r} is in the corpora {corpora}. Name one with --corpus.")
    return int(rows[0])


def find_neighbors(
    space: Space, query: Vectors, k: int, metric: Metric, word: str | None, exclude: int = -1
) -> Neighbors:
    """Search the usages of `word`, or all of them, leaving out the row `exclude`."""
    snapshot, search = space.snapshot, Nearest(query, k, metric, np.array([exclude]))
    for block in snapshot.blocks() if word is None else in_blocks(snapshot.vocabulary.rows(word)):
        search.add(block, space.vectors(block))
    others = np.isfinite(search.distances)
    rows = as_neighbors(snapshot, search.rows[others], search.distances[others])
    return Neighbors(view=space.spec.name, metric=metric, word=word, rows=rows)


def as_neighbors(snapshot: Snapshot, rows: Rows, distances: Doubles) -> tuple[Neighbor, ...]:
    found = zip(snapshot.usages(rows), distances.tolist(), strict=True)
    return tuple(Neighbor(**asdict(usage), distance=distance) for usage, distance in found)
