"""The stored usages nearest to a vector."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path

import numpy as np

from polyseme.encoder.base import NO_PIECES
from polyseme.errors import InputError, NotFoundError, WrongArgumentError, listing, option
from polyseme.query.distances import by_distance, nearest, paired_distances
from polyseme.query.filters import filtered
from polyseme.query.indices import MOST_AXES, Shard
from polyseme.query.inputs import Encode, encode_queries, encode_sentences, queries_in_files
from polyseme.query.subsets import Subset, select
from polyseme.results.base import fields_of_usage
from polyseme.results.queries import Neighbor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, Vectors

log = logging.getLogger(__name__)

# How many rows are found for reranking.
CANDIDATES_PER_NEIGHBOUR = 10
FEWEST_CANDIDATES = 100
_SEARCHES_PER_BATCH = 4096
_NOT_STORED = -1  # in place of a row in the store


@dataclass(frozen=True)
class Starts:
    """A batch of usages to find neighbours for.

    Attributes:
        names: What each is called in the results.
        stored_rows: The row of each in the store, or -1 if it is not stored.
        given: Their vectors, if they are not stored.
        is_in_view: Whether those are in the searched view already, and not the encoder's.
    """

    names: Sequence[str]
    stored_rows: Rows
    given: Vectors | None = None
    is_in_view: bool = False

    @classmethod
    def of_ids(cls, snapshot: Snapshot, ids: Sequence[str], corpus: str | None) -> "Starts":
        """Start from stored usages."""
        return cls(ids, rows_of_ids(snapshot, ids, corpus))

    @classmethod
    def of_sentences(cls, encode: Encode, snapshot: Snapshot, sentences: Sequence[str]) -> "Starts":
        """Start from marked sentences."""
        return _unstored(sentences, encode_sentences(encode, snapshot, sentences))

    def vectors(self, space: VectorSpace) -> Vectors:
        """Return their vectors in the view `space`."""
        if self.given is None:
            return space.vectors(self.stored_rows)
        return self.given if self.is_in_view else space.project(self.given)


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
        distances, rows = by_distance(distances, np.hstack([self.rows, rows]))
        self.distances = distances[:, : self._k]
        self.rows = rows[:, : self._k]


@dataclass(kw_only=True)
class NeighborSearch:
    """A search for neighbours in one view.

    Attributes:
        space: The view.
        metric: The distance between two usages.
        progress: Shows the building of an index.
        forms: The only stored words whose usages count, if any.
        within: The subset that a neighbour must be in, if any.
        exact: Whether to compare every row even where an index could be used.
        rerank_by: Another view, whose distances put the best candidates in order.
        is_exact: After a search, whether it can have missed no neighbour.
        roughly_dated: How many usages it passed over only as their dates reach beyond `within`.
    """

    space: VectorSpace
    metric: Metric
    progress: Progress
    forms: Sequence[str] = ()
    within: Subset | None = None
    exact: bool = False
    rerank_by: VectorSpace | None = None
    is_exact: bool = True
    roughly_dated: int = 0

    def neighbors(self, starts: Starts, k: int) -> Iterator[Neighbor]:
        """Return the `k` nearest usages of each start in turn, nearest first."""
        count = max(FEWEST_CANDIDATES, CANDIDATES_PER_NEIGHBOUR * k) if self.rerank_by else k
        found = self.nearest(starts.vectors(self.space), count, starts.stored_rows)
        distances = found.distances
        rows = found.rows
        if self.rerank_by:
            distances, rows = self._rescored(self.rerank_by, starts.vectors(self.rerank_by), found)
        numbers, ranks = np.nonzero(np.isfinite(distances[:, :k]))
        names = [starts.names[number] for number in numbers.tolist()]
        snapshot = self.space.snapshot
        return as_neighbors(snapshot, rows[numbers, ranks], distances[numbers, ranks], names)

    def nearest(self, vectors: Vectors, k: int, stored_rows: Rows) -> Nearest:
        """Find the `k` rows nearest to each of `vectors`, other than its row in `stored_rows`."""
        snapshot = self.space.snapshot
        if not (self.exact or self.forms) and self.space.width <= MOST_AXES:
            shards, count, self.roughly_dated = filtered(
                self.space, self.within, self.metric, self.progress
            )
            self.is_exact = all(shard.is_exact for shard in shards)
            found = self._in_shards(shards, vectors, k, stored_rows)
            # The probed lists may have held fewer than k rows, though the store has more.
            if np.isfinite(found.distances[:, : max(0, count - 1)]).all():
                return found
        blocks = snapshot.blocks()
        if self.forms:
            blocks = in_blocks(snapshot.vocabulary.runs([self.forms]).rows()[0])
        found = Nearest(vectors, k, self.metric, stored_rows)
        self.roughly_dated = 0
        for rows, roughly_dated in (select(snapshot, block, self.within) for block in blocks):
            self.roughly_dated += roughly_dated
            if len(rows):
                found.add(rows, self.space.vectors(rows))
        return found

    def _in_shards(self, shards: list[Shard], vectors: Vectors, k: int, stored: Rows) -> Nearest:
        # 8-bit codes are coarse, so the stored vectors choose among a few more candidates.
        spare = math.ceil(k / 2) if self.space.spec.dtype == "int8" and not self.is_exact else 0
        found = Nearest(vectors, k + spare, self.metric, stored)
        for shard in shards:
            checkpoint()
            found.merge(*shard.search(vectors, k + spare + 1))
        if spare:
            distances, rows = self._rescored(self.space, vectors, found)
            found.distances = distances[:, :k]
            found.rows = rows[:, :k]
        return found

    def _rescored(
        self, space: VectorSpace, queries: Vectors, found: Nearest
    ) -> tuple[Doubles, Rows]:
        """Return the candidates' distances in `space` and their rows, nearest first."""
        distances = np.full_like(found.distances, np.inf)
        all_numbers, all_ranks = np.nonzero(np.isfinite(found.distances))
        for block in in_blocks(range(len(all_numbers))):
            checkpoint()
            numbers = all_numbers[block]
            ranks = all_ranks[block]
            vectors = space.vectors(found.rows[numbers, ranks])
            distances[numbers, ranks] = paired_distances(queries[numbers], vectors, self.metric)
        return by_distance(distances.clip(0), found.rows)


def starts_of_vectors(search: NeighborSearch, vectors: Vectors) -> Iterator[Starts]:
    """Take vectors of the searched view's length as the view's own, and others as full ones."""
    space = search.space
    full_axes = space.snapshot.manifest.encoder.axes
    length = vectors.shape[1]
    if length not in (space.width, full_axes):
        lengths = " or ".join(map(str, dict.fromkeys([space.width, full_axes])))
        raise WrongArgumentError(
            f"{option('vector')} has {length} values, and the view {space.spec.name} takes "
            f"{lengths}. `encode` and `vectors` give such vectors."
        )
    is_in_view = length == space.width
    if is_in_view and search.rerank_by and space.spec.name != FULL:
        raise InputError(f"{option('rerank', True)} needs full vectors, as from `Store.encode`.")
    if search.metric == "cosine" and not np.square(vectors).any(axis=1).all():
        raise WrongArgumentError(f"{option('vector')} is all zeros, so it has no cosine.")
    for places in in_blocks(range(len(vectors)), _SEARCHES_PER_BATCH):
        yield _unstored([f"vector[{place}]" for place in places], vectors[places], is_in_view)


def starts_in_files(encode: Encode, snapshot: Snapshot, paths: Sequence[Path]) -> Iterator[Starts]:
    """Yield the usages in files and folders, a batch at a time."""
    queries = queries_in_files(paths, snapshot.manifest.language)
    while batch := list(islice(queries, _SEARCHES_PER_BATCH)):
        vectors, found = encode_queries(encode, snapshot, batch)
        if not found.all():
            log.warning("Skipped %d because %s.", (~found).sum(), NO_PIECES)
        if found.any():
            yield _unstored([query.usage.id for query in compress(batch, found)], vectors[found])


def _unstored(names: Sequence[str], vectors: Vectors, is_in_view: bool = False) -> Starts:
    return Starts(names, np.full(len(names), _NOT_STORED), vectors, is_in_view)


def rows_of_ids(snapshot: Snapshot, ids: Sequence[str], corpus: str | None) -> Rows:
    """Return the row of each id. Exactly one usage must have it, in `corpus` if that is given."""
    return rows_named(snapshot, snapshot.rows_with_ids(ids, corpus), ids)


def rows_named(snapshot: Snapshot, rows: Rows, ids: Sequence[str]) -> Rows:
    """Do the same, given the `rows` that have any of the ids."""
    names = snapshot.names(rows)
    found_ids = [name for name, _ in names]
    row_of = dict(zip(found_ids, rows.tolist(), strict=True))
    missing = [repr(name) for name in ids if name not in row_of]
    if missing:
        raise NotFoundError(
            f"No usage has the id {listing(missing)}. `polyseme usages` lists the ids."
        )
    if len(row_of) < len(rows):
        repeated, _ = Counter(found_ids).most_common(1)[0]
        corpora = [corpus for name, corpus in names if name == repeated]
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
