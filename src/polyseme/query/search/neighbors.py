"""The stored usages nearest to a vector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.errors import InputError, NotFoundError
from polyseme.errors.wording import listing
from polyseme.query.backend import by_distance, nearest, paired_distances
from polyseme.query.footprint import claim_usages
from polyseme.query.periods import Period
from polyseme.query.search.indices import MOST_AXES, shards_of
from polyseme.results.queries import Neighbor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, Vectors

_CANDIDATES_PER_NEIGHBOUR, _FEWEST_CANDIDATES = 10, 100


@dataclass(frozen=True)
class Queries:
    names: Sequence[str]
    stored_rows: Rows  # -1 for a query that is not stored
    encoded: Vectors | None = None

    def vectors(self, space: VectorSpace) -> Vectors:
        return (
            space.vectors(self.stored_rows) if self.encoded is None else space.project(self.encoded)
        )


class Nearest:
    """Each query's `k` nearest rows so far, apart from its own."""

    def __init__(self, queries: Vectors, k: int, metric: Metric, stored_rows: Rows) -> None:
        self._queries, self._k, self._metric, self._own = queries, k, metric, stored_rows[:, None]
        self.distances: Doubles = np.empty((len(queries), 0))
        self.rows: Rows = np.empty((len(queries), 0), np.int64)

    def add(self, rows: Rows, vectors: Vectors) -> None:
        found, at = nearest(self._queries, vectors, self._k + 1, self._metric)
        self.merge(found, rows[at])

    def merge(self, distances: Doubles, rows: Rows) -> None:
        distances[rows == self._own] = np.inf
        both = by_distance(np.hstack([self.distances, distances]), np.hstack([self.rows, rows]))
        self.distances, self.rows = both[0][:, : self._k], both[1][:, : self._k]


@dataclass(frozen=True, kw_only=True)
class Search:
    space: VectorSpace
    metric: Metric
    progress: Progress
    word: str | None = None
    within: Sequence[Period] = ()
    exact: bool = False
    rerank_by: VectorSpace | None = None

    @property
    def is_exact(self) -> bool:
        return not self._is_indexed or all(
            shard.is_exact for shard in shards_of(self.space, self.metric, self.progress)
        )

    def neighbors(self, queries: Queries, k: int) -> Iterator[Neighbor]:
        count = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_NEIGHBOUR * k) if self.rerank_by else k
        found = self.nearest(queries.vectors(self.space), count, queries.stored_rows)
        distances, rows = found.distances, found.rows
        if self.rerank_by:
            distances, rows = by_distance(self._again(self.rerank_by, queries, found), rows)
        numbers, ranks = np.nonzero(np.isfinite(distances[:, :k]))
        names = [queries.names[number] for number in numbers.tolist()]
        return as_neighbors(
            self.space.snapshot, rows[numbers, ranks], distances[numbers, ranks], names
        )

    def nearest(self, vectors: Vectors, k: int, stored_rows: Rows) -> Nearest:
        if self._is_indexed:
            found = Nearest(vectors, k, self.metric, stored_rows)
            for shard in shards_of(self.space, self.metric, self.progress):
                checkpoint()
                found.merge(*shard.search(vectors, k + 1))
            if np.isfinite(found.distances[:, : len(self.space.snapshot) - 1]).all():
                return found
        found = Nearest(vectors, k, self.metric, stored_rows)
        for rows in self._matching_rows():
            claim_usages(self.space, len(rows))
            found.add(rows, self.space.vectors(rows))
        return found

    @property
    def _is_indexed(self) -> bool:
        # Filtering an approximate search loses matches, so filters scan their own rows.
        return not (self.exact or self.word or self.within) and self.space.width <= MOST_AXES

    def _matching_rows(self) -> Iterator[Rows]:
        snapshot, columns = self.space.snapshot, sorted({period.column for period in self.within})
        blocks = in_blocks(snapshot.vocabulary.rows(self.word)) if self.word else snapshot.blocks()
        for rows in blocks:
            if columns:
                table = snapshot.table(rows, columns)
                rows = rows[np.logical_and.reduce([period.holds(table) for period in self.within])]
            if len(rows):
                yield rows

    def _again(self, space: VectorSpace, queries: Queries, found: Nearest) -> Doubles:
        distances = np.full_like(found.distances, np.inf)
        numbers, ranks = np.nonzero(np.isfinite(found.distances))
        vectors = queries.vectors(space)
        for at in in_blocks(range(len(numbers))):
            checkpoint()
            claim_usages(space, len(at))
            places = numbers[at], ranks[at]
            candidates = space.vectors(found.rows[places])
            distances[places] = paired_distances(vectors[places[0]], candidates, self.metric)
        return distances.clip(0)


def rows_of_ids(snapshot: Snapshot, ids: Sequence[str], corpus: str | None) -> Rows:
    rows = snapshot.rows_with_ids(ids, corpus)
    names, corpora = snapshot.table(rows, ["id", "corpus"]).to_pydict().values()
    row_of = dict(zip(names, rows.tolist(), strict=True))
    if missing := [repr(name) for name in ids if name not in row_of]:
        raise NotFoundError(
            f"No usage has the id {listing(missing)}. `polyseme export` lists the ids."
        )
    if len(row_of) < len(rows):
        ((name, _),) = Counter(names).most_common(1)
        owners = listing(owner for own, owner in zip(names, corpora, strict=True) if own == name)
        raise InputError(f"The id {name!r} is in the corpora {owners}. Name one with --corpus.")
    return np.array([row_of[name] for name in ids], np.int64)


def as_neighbors(
    snapshot: Snapshot, rows: Rows, distances: Doubles, queries: Sequence[str]
) -> Iterator[Neighbor]:
    for usage, distance, query in zip(
        snapshot.usages(rows), distances.tolist(), queries, strict=True
    ):
        own = {name: getattr(usage, name) for name in USAGE_FIELDS}
        yield Neighbor(**own, distance=distance, query=query)
