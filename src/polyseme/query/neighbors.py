"""The stored usages nearest to a vector."""

from dataclasses import asdict

import numpy as np

from polyseme.errors import InputError, NotFoundError, listing
from polyseme.query.backend import nearest
from polyseme.results import Neighbor, Neighbors
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space
from polyseme.types import Metric, Vectors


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
    snapshot = space.snapshot
    distances, rows = np.empty(0), np.empty(0, np.int64)
    for block in snapshot.blocks() if word is None else [snapshot.vocabulary.rows(word)]:
        found, at = nearest(query, space.vectors(block), k + 1, metric)
        distances, rows = np.append(distances, found), np.append(rows, block[at])
        best = np.lexsort((rows, distances))
        best = best[rows[best] != exclude][:k]
        distances, rows = distances[best], rows[best]
    neighbors = (
        Neighbor(**asdict(usage), distance=distance)
        for usage, distance in zip(snapshot.usages(rows), distances.tolist(), strict=True)
    )
    return Neighbors(view=space.spec.name, metric=metric, word=word, rows=tuple(neighbors))
