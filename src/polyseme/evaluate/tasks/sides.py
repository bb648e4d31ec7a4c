"""Each word's usages in two periods, to be read in one view after another."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.query.change.samples import Sample
from polyseme.query.periods import Period
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace, batches
from polyseme.types import Rows, Vectors

log = logging.getLogger(__name__)

_BATCH_ROWS = 1 << 20


@dataclass(frozen=True)
class Sides:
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
    vocabulary, shared = snapshot.vocabulary, 0
    for batch in batches(((word, vocabulary.rows(word)) for word in words), _BATCH_ROWS):
        sample = Sample.draw(snapshot, vocabulary.runs([[word] for word, _ in batch]), periods)
        shared += sample.shared
        for number, (word, _) in enumerate(batch):
            yield Sides(word, *(sample.rows[sample.span(number, side)] for side in (0, 1)))
    if shared:
        log.warning("The periods overlap: %d usages count in both.", shared)


def paired_vectors(
    space: VectorSpace, words: Sequence[Sides]
) -> Iterator[tuple[Sides, Vectors, Vectors]]:
    for sides, vectors in space.grouped((sides, sides.rows) for sides in words):
        yield sides, vectors[: len(sides.first)], vectors[len(sides.first) :]
