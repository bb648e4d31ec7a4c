"""Each word's usages in two periods, which are found once and then read in view after view."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.evaluate.tasks.base import Measurement, Stopwatch
from polyseme.query.change.measures import compare_two
from polyseme.query.change.samples import Sample
from polyseme.query.subsets import Subset
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace, batches
from polyseme.text.formatting import counted
from polyseme.types import Measure, Metric, Rows, Vectors

log = logging.getLogger(__name__)

_BATCH_ROWS = 1 << 20
_SEED = 0  # the same for every view, so that all are compared on the same samples


@dataclass(frozen=True)
class PeriodUsages:
    """The rows of one word's usages in the first period and in the second."""

    word: str
    first: Rows
    second: Rows

    @property
    def rows(self) -> Rows:
        """The rows of the first period, followed by those of the second."""
        return np.concatenate([self.first, self.second])

    @property
    def smaller_count(self) -> int:
        """The number of usages in the period that has fewer."""
        return min(len(self.first), len(self.second))

    @property
    def larger_count(self) -> int:
        """The number of usages in the period that has more."""
        return max(len(self.first), len(self.second))


def split_by_period(
    snapshot: Snapshot, words: Sequence[str], periods: Sequence[Subset]
) -> Iterator[PeriodUsages]:
    """Yield each word's usages in the two periods, and warn if the periods share any."""
    vocabulary = snapshot.vocabulary
    rows_by_word = ((word, vocabulary.rows(word)) for word in words)
    shared = 0
    too_rough = 0
    for batch in batches(rows_by_word, _BATCH_ROWS):
        batch_words = [word for word, _ in batch]
        runs = vocabulary.runs([[word] for word in batch_words])
        sample = Sample.draw(snapshot, runs, periods)
        shared += sample.shared
        too_rough += int(sample.roughly_dated.sum())
        for position, word in enumerate(batch_words):
            first = sample.rows[sample.span(position, 0)]
            second = sample.rows[sample.span(position, 1)]
            yield PeriodUsages(word, first, second)
    if shared:
        verb = "counts" if shared == 1 else "count"
        log.warning("The periods overlap: %s %s in both.", counted(shared), verb)
    if too_rough:
        log.warning("Usages left out because no period holds all of their date: %d.", too_rough)


def period_vectors(
    space: VectorSpace, words: Sequence[PeriodUsages]
) -> Iterator[tuple[Vectors, Vectors]]:
    """Yield each word's vectors in the first period and in the second."""
    for usages, vectors in space.grouped((usages, usages.rows) for usages in words):
        boundary = len(usages.first)
        yield vectors[:boundary], vectors[boundary:]


def measure_change(
    space: VectorSpace,
    words: Sequence[PeriodUsages],
    metrics: Sequence[Metric],
    measure: Measure = "apd",
) -> dict[Metric, Measurement]:
    """Score each word's change between the periods, under each metric."""
    scores = {metric: np.empty(len(words)) for metric in metrics}
    stopwatches = {metric: Stopwatch() for metric in metrics}
    for position, (first, second) in enumerate(period_vectors(space, words)):
        for metric in metrics:
            with stopwatches[metric].running():
                scores[metric][position] = compare_two(first, second, metric, measure, _SEED)
    return {
        metric: Measurement(values=scores[metric], seconds=stopwatches[metric].seconds)
        for metric in metrics
    }
