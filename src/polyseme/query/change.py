"""Semantic change as the average pairwise distance (APD) between two periods."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyseme.cluster import Cluster
from polyseme.errors import NotFoundError
from polyseme.query.backend import average_pairwise_distance, unit
from polyseme.query.gpu import searching_on
from polyseme.query.periods import Period, find_period
from polyseme.results import Change, WordChange
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space, batches, group_ends
from polyseme.types import Device, Metric, Rows, Vectors

log = logging.getLogger(__name__)

_BATCH_ROWS, _TASK_VALUES = 1 << 20, 1 << 24


@dataclass(frozen=True)
class Sides:
    """A word's rows in each of two periods."""

    word: str
    first: Rows
    second: Rows

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.first, self.second])

    @property
    def least(self) -> int:
        return min(len(self.first), len(self.second))


def split_by_period(
    snapshot: Snapshot, words: Sequence[str], periods: Sequence[Period]
) -> Iterator[Sides]:
    columns, shared = sorted({period.column for period in periods}), 0
    for batch in batches(((word, snapshot.vocabulary.rows(word)) for word in words), _BATCH_ROWS):
        names, rows = zip(*batch, strict=True)
        table = snapshot.table(np.concatenate(rows), columns)
        first, second = (period.holds(table) for period in periods)
        shared += int((first & second).sum())
        masks = (np.split(mask, group_ends(rows)[:-1]) for mask in (first, second))
        for word, own, in_first, in_second in zip(names, rows, *masks, strict=True):
            yield Sides(word, own[in_first], own[in_second])
    if shared:
        log.warning("The periods overlap: %d usages count in both.", shared)


def paired_vectors(
    space: Space, words: Iterator[Sides] | Sequence[Sides]
) -> Iterator[tuple[Sides, Vectors, Vectors]]:
    groups = ((sides, sides.rows) for sides in words)
    for sides, vectors in space.grouped(groups):
        yield sides, vectors[: len(sides.first)], vectors[len(sides.first) :]


@dataclass(frozen=True)
class Scan:
    """Batches of words are scored as Dask tasks."""

    space: Space
    between: tuple[str, str]
    metric: Metric
    examples: int
    device: Device

    def run(self, words: Sequence[str] | None, min_count: int, cluster: Cluster) -> Change:
        snapshot, (first, second) = self.space.snapshot, self.between
        periods = [find_period(snapshot, name) for name in self.between]
        known, unknown = _find_words(snapshot, words, min_count)
        split = split_by_period(snapshot, known, periods)
        if words is None:
            split = (sides for sides in split if sides.least >= min_count)
        sized = ((sides, sides.rows) for sides in split)
        tasks = (
            [sides for sides, _ in task]
            for task in batches(sized, _TASK_VALUES // self.space.width)
        )
        rows = [row for scored in cluster.map(self._score, tasks) for row in scored]
        if not rows and words is None:
            raise NotFoundError(
                f"No word has {min_count} usages in both {first} and {second}. "
                "Lower --min-count, or choose wider periods."
            )
        rows.sort(key=lambda row: (row.score is None, -(row.score or 0), row.word))
        rows += (
            WordChange(word=w, score=None, n_from=0, n_to=0, status="unknown word") for w in unknown
        )
        view = self.space.spec.name
        return Change(view=view, metric=self.metric, between=self.between, rows=tuple(rows))

    def _score(self, words: list[Sides]) -> list[WordChange]:
        with searching_on(self.device):
            return [self._row(*found) for found in paired_vectors(self.space, words)]

    def _row(self, sides: Sides, first: Vectors, second: Vectors) -> WordChange:
        row = WordChange(
            word=sides.word,
            score=average_pairwise_distance(first, second, self.metric) if sides.least else None,
            n_from=len(first),
            n_to=len(second),
            status="ok" if sides.least else "not enough data",
        )
        if not (sides.least and self.examples):
            return row
        usages = self.space.snapshot.usages
        return replace(
            row,
            examples_from=tuple(usages(sides.first[_telling(first, second, self.examples)])),
            examples_to=tuple(usages(sides.second[_telling(second, first, self.examples)])),
        )


def _find_words(
    snapshot: Snapshot, words: Sequence[str] | None, min_count: int
) -> tuple[list[str], list[str]]:
    vocabulary = snapshot.vocabulary
    if words is None:
        return vocabulary.words(min_count), []
    found = {word: vocabulary.find(word) for word in words}
    unknown = [word for word, stored in found.items() if stored is None]
    if unknown and len(unknown) == len(found):
        raise vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", vocabulary.unknown(unknown))
    return sorted(set(filter(None, found.values()))), unknown


def _telling(own: Vectors, other: Vectors, count: int) -> Rows:
    """The usages most like their own period and least like the other."""
    own = unit(own)
    return np.argsort(own @ (unit(other).mean(axis=0) - own.mean(axis=0)), kind="stable")[:count]
