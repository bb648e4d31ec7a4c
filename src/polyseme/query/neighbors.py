"""The stored usages nearest to a vector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.errors import InputError, NotFoundError, listing, option
from polyseme.query.distances import by_distance, nearest, paired_distances
from polyseme.query.indices import MOST_AXES, shards_of
from polyseme.query.subsets import Selection, Subset, select
from polyseme.results.base import fields_of_usage
from polyseme.results.queries import Neighbor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, Vectors

# How many rows are found for reranking.
_CANDIDATES_PER_NEIGHBOUR = 10
_FEWEST_CANDIDATES = 100


@dataclass(frozen=True)
class Queries:
    """A batch of usages to find neighbours for.

    Attributes:
        names: What each is called in the results.
        stored_rows: The row of each in the store, or -1 if it is not stored.
        encoded: The encoder's vectors, if they are not stored.
        in_view: Vectors that are in the searched view already, in place of `encoded`.
    """

    names: Sequence[str]
    stored_rows: Rows
    encoded: Vectors | None = None
    in_view: Vectors | None = None

    def vectors(self, space: VectorSpace) -> Vectors:
        """Return the queries' vectors in the view `space`."""
        if self.in_view is not None:
            return self.in_view
        if self.encoded is None:
            return space.vectors(self.stored_rows)
        return space.project(self.encoded)


class Nearest:
    """Each query's `k` nearest rows so far, apart from the row that it is stored in.

    Attributes:
        distances: Ascending, of shape (queries, at most k). An infinite one marks an empty place.
        rows: The store's rows, of the same shape.
    """

    def __init__(self, queries: Vectors, k: int, metric: Metric, stored_rows: Rows) -> None:
        self._queries = queries
        self._k = k
        self._metric = metric
        self._stored_rows = stored_rows[:, None]
        self.distances: Doubles = np.empty((len(queries), 0))
        self.rows: Rows = np.empty((len(queries), 0), np.int64)

    def add(self, rows: Rows, vectors: Vectors) -> None:
        """Search some more `rows` of the store, which have these `vectors`."""
        # One more than k, since a query may find itself.
        distances, places = nearest(self._queries, vectors, self._k + 1, self._metric)
        self.merge(distances, rows[places])

    def merge(self, distances: Doubles, rows: Rows) -> None:
        """Take in what another search has found, in arrays of shape (queries, found)."""
        distances[rows == self._stored_rows] = np.inf
        distances = np.hstack([self.distances, distances])
        rows = np.hstack([self.rows, rows])
        distances, rows = by_distance(distances, rows)
        self.distances = distances[:, : self._k]
        self.rows = rows[:, : self._k]


@dataclass(frozen=True, kw_only=True)
class Search:
    """A search for neighbours in one view.

    Attributes:
        space: The view.
        metric: The distance between two usages.
        progress: Shows the building of an index.
        word: The only stored word whose usages count, if any.
        within: The subset that a neighbour must be in, if any.
        exact: Whether to compare every row even where an index could be used.
        rerank_by: Another view, whose distances put the best candidates in order.
    """

    space: VectorSpace
    metric: Metric
    progress: Progress
    word: str | None = None
    within: Subset | None = None
    exact: bool = False
    rerank_by: VectorSpace | None = None

    @property
    def is_exact(self) -> bool:
        """Whether no neighbour can be missed."""
        if not self._is_indexed:
            return True
        return all(shard.is_exact for shard in shards_of(self.space, self.metric, self.progress))

    def count_roughly_dated(self) -> int:
        """Count the usages that are passed over only because their dates reach beyond `within`."""
        if not (self.within and self.within.dates):
            return 0
        return sum(found.roughly_dated for found in self._selections())

    def neighbors(self, queries: Queries, k: int) -> Iterator[Neighbor]:
        """Return the `k` nearest usages of each query in turn, nearest first."""
        vectors = queries.vectors(self.space)
        if self.rerank_by:
            count = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_NEIGHBOUR * k)
            candidates = self.nearest(vectors, count, queries.stored_rows)
            distances, rows = self._rerank(self.rerank_by, queries, candidates)
        else:
            found = self.nearest(vectors, k, queries.stored_rows)
            distances = found.distances
            rows = found.rows
        numbers, ranks = np.nonzero(np.isfinite(distances[:, :k]))
        names = [queries.names[number] for number in numbers.tolist()]
        snapshot = self.space.snapshot
        return as_neighbors(snapshot, rows[numbers, ranks], distances[numbers, ranks], names)

    def nearest(self, vectors: Vectors, k: int, stored_rows: Rows) -> Nearest:
        """Find the `k` rows nearest to each of `vectors`, other than its row in `stored_rows`."""
        if self._is_indexed:
            found = self._search_indices(vectors, k, stored_rows)
            # The probed lists may have held fewer than k rows, though the store has more.
            other_rows = len(self.space.snapshot) - 1
            if np.isfinite(found.distances[:, :other_rows]).all():
                return found
        return self._search_rows(vectors, k, stored_rows)

    @property
    def _is_indexed(self) -> bool:
        # Filtering an approximate search loses matches, so filters scan their own rows.
        is_filtered = self.word or self.within
        return not (self.exact or is_filtered) and self.space.width <= MOST_AXES

    def _search_indices(self, vectors: Vectors, k: int, stored_rows: Rows) -> Nearest:
        found = Nearest(vectors, k, self.metric, stored_rows)
        for shard in shards_of(self.space, self.metric, self.progress):
            checkpoint()
            distances, rows = shard.search(vectors, k + 1)
            found.merge(distances, rows)
        return found

    def _search_rows(self, vectors: Vectors, k: int, stored_rows: Rows) -> Nearest:
        found = Nearest(vectors, k, self.metric, stored_rows)
        for rows in self._matching_rows():
            found.add(rows, self.space.vectors(rows))
        return found

    def _matching_rows(self) -> Iterator[Rows]:
        """Yield the rows that pass the filters, in blocks."""
        return (found.rows for found in self._selections() if len(found.rows))

    def _selections(self) -> Iterator[Selection]:
        snapshot = self.space.snapshot
        blocks = in_blocks(snapshot.vocabulary.rows(self.word)) if self.word else snapshot.blocks()
        return (select(snapshot, rows, self.within) for rows in blocks)

    def _rerank(
        self, space: VectorSpace, queries: Queries, candidates: Nearest
    ) -> tuple[Doubles, Rows]:
        """Return the candidates' distances in `space` and their rows, nearest first."""
        query_vectors = queries.vectors(space)
        distances = np.full_like(candidates.distances, np.inf)
        all_numbers, all_ranks = np.nonzero(np.isfinite(candidates.distances))
        for block in in_blocks(range(len(all_numbers))):
            checkpoint()
            numbers = all_numbers[block]
            ranks = all_ranks[block]
            vectors = space.vectors(candidates.rows[numbers, ranks])
            distances[numbers, ranks] = paired_distances(
                query_vectors[numbers], vectors, self.metric
            )
        return by_distance(distances.clip(0), candidates.rows)


def rows_of_ids(snapshot: Snapshot, ids: Sequence[str], corpus: str | None) -> Rows:
    """Return the row of each id. Exactly one usage must have it, in `corpus` if that is given."""
    rows = snapshot.rows_with_ids(ids, corpus)
    table = snapshot.table(rows, ["id", "corpus"])
    found_ids = table["id"].to_pylist()
    row_of = dict(zip(found_ids, rows.tolist(), strict=True))
    missing = [repr(name) for name in ids if name not in row_of]
    if missing:
        raise NotFoundError(
            f"No usage has the id {listing(missing)}. `polyseme export` lists the ids."
        )
    if len(row_of) < len(rows):
        repeated, _ = Counter(found_ids).most_common(1)[0]
        corpora = [usage["corpus"] for usage in table.to_pylist() if usage["id"] == repeated]
        raise InputError(
            f"The id {repeated!r} is in the corpora {listing(corpora)}. "
            f"Name one with {option('corpus')}."
        )
    return np.array([row_of[name] for name in ids], np.int64)


def as_neighbors(
    snapshot: Snapshot, rows: Rows, distances: Doubles, queries: Sequence[str]
) -> Iterator[Neighbor]:
    """Yield the usages of `rows`, each with its distance and the name of its query."""
    usages = snapshot.usages(rows)
    for usage, distance, query in zip(usages, distances.tolist(), queries, strict=True):
        yield Neighbor(**fields_of_usage(usage), distance=distance, query=query)
