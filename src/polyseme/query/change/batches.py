"""A scan's words in batches, each of which one task reads and works on within its memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from operator import add
from typing import NamedTuple, TypeVar

from polyseme.query.backend import normalise_if_cosine
from polyseme.query.change.control import Control, draw_sample
from polyseme.query.change.forms import Forms
from polyseme.query.change.samples import Sample
from polyseme.query.footprint import bytes_needed, claim_usages
from polyseme.query.subsets import Subset
from polyseme.runtime.executor import Executor
from polyseme.runtime.supervision import checkpoint, claim_memory, memory_limit
from polyseme.store.space import VectorSpace
from polyseme.store.vocabulary import Runs
from polyseme.types import Metric, Vectors

Result = TypeVar("Result")

# A batch is full once its words have this many vector values or this many usages.
_TASK_VALUES = 1 << 24
_TASK_ROWS = 1 << 19


class LeftOut(NamedTuple):
    """What a scan could not use, counting the words that it has lost altogether.

    Attributes:
        roughly_dated: The usages of which no period holds the whole date.
        uncompared: The usages that the control has left out.
        uncompared_words: The words that the control has left with too few usages.
    """

    roughly_dated: int = 0
    uncompared: int = 0
    uncompared_words: int = 0

    @classmethod
    def of(cls, sample: Sample, min_count: int) -> "LeftOut":
        """Count what is lost from the scan of a sample's words that have `min_count` usages."""
        had_enough = (sample.counts + sample.uncompared).min(axis=1) >= min_count
        is_lost = had_enough & (sample.counts.min(axis=1) < min_count)
        uncompared = sample.uncompared[had_enough].sum() + sample.counts[is_lost].sum()
        return cls(int(sample.roughly_dated.sum()), int(uncompared), int(is_lost.sum()))

    def plus(self, other: "LeftOut") -> "LeftOut":
        """Return the sum of two counts."""
        return LeftOut(*map(add, self, other))


class Batch(NamedTuple):
    """Some words, their usages in the periods, and the vectors of those, in the same order.

    `words` is their number before those with too few usages were dropped.
    """

    forms: Forms
    sample: Sample
    vectors: Vectors
    left_out: LeftOut
    words: int


class _UnreadBatch(NamedTuple):
    forms: Forms
    runs: Runs
    usages: int  # of these words, in the whole store


class BatchReader(NamedTuple):
    """Reads the usages that words have in `periods`, with vectors that are ready for `metric`."""

    space: VectorSpace
    periods: Sequence[Subset]
    metric: Metric
    control: Control | None = None

    def map(
        self, task: Callable[[Batch], Result], forms: Forms, min_count: int, executor: Executor
    ) -> Iterator[Result]:
        """Run `task` on each batch of the words that have `min_count` usages in every period."""
        claim_memory(0)  # tasks claim their own, and must not wait for what their caller holds
        return executor.map(partial(self._run, task, min_count), self._split(forms))

    def _split(self, forms: Forms) -> Iterator[_UnreadBatch]:
        """Gather whole words into batches. Only a single word can be past the memory limit."""
        vocabulary = self.space.snapshot.vocabulary
        enough = min(_TASK_VALUES // self.space.width, _TASK_ROWS)
        # At worst, a usage is in every period, and each of them gets a copy of its vector.
        most = memory_limit() // bytes_needed(self.space, usages=1, vectors=len(self.periods))
        batch: Forms = {}
        usages = 0
        for word, its_forms in forms.items():
            count = sum(vocabulary.counts[form] for form in its_forms)
            if batch and (usages >= enough or usages + count > most):
                yield _UnreadBatch(batch, vocabulary.runs(list(batch.values())), usages)
                batch = {}
                usages = 0
            batch[word] = its_forms
            usages += count
        if batch:
            yield _UnreadBatch(batch, vocabulary.runs(list(batch.values())), usages)

    def _run(self, task: Callable[[Batch], Result], min_count: int, unread: _UnreadBatch) -> Result:
        try:
            return task(self._read(unread, min_count))
        finally:
            claim_memory(0)

    def _read(self, unread: _UnreadBatch, min_count: int) -> Batch:
        claim_usages(self.space, unread.usages, with_vectors=0)
        sample = draw_sample(self.space.snapshot, unread.runs, self.periods, self.control)
        left_out = LeftOut.of(sample, min_count)
        has_enough = sample.counts.min(axis=1) >= min_count
        sample = sample.only(has_enough)
        forms = dict(compress(unread.forms.items(), has_enough))

        checkpoint()
        claim_usages(self.space, unread.usages, with_vectors=len(sample.rows))
        vectors = normalise_if_cosine(self.space.vectors(sample.rows), self.metric)
        return Batch(forms, sample, vectors, left_out, len(unread.forms))
