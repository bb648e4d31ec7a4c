"""Change between two periods, for named words or for the whole vocabulary, in batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from polyseme.errors import InputError, NotFoundError, option
from polyseme.query.change.control import Control, centred_by_value, compare_periods, draw_sample
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.samples import Sample, flags_of
from polyseme.query.change.significance import (
    PermutationTest,
    count_exceedances,
    jackknife_interval,
    opening_rounds,
    seed_of,
    sequential_p_and_q,
)
from polyseme.query.distances import normalise_if_cosine, unit
from polyseme.query.gpu import searching_on
from polyseme.query.subsets import Subset
from polyseme.query.words import Forms, named_forms, words_to_scan
from polyseme.results.queries import Change, WordChange
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Advance, Progress
from polyseme.runtime.supervision import bytes_needed, checkpoint, memory_limit
from polyseme.store.lookup import Runs
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import SIGNIFICANCE_LEVEL, Device, Mask, Measure, Metric, Permute, Rows, Vectors

log = logging.getLogger(__name__)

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
        return executor.map(partial(self._run, task, min_count), self._split(forms))

    def _split(self, forms: Forms) -> Iterator[_UnreadBatch]:
        """Gather whole words into batches. Only a single word can be past the memory limit."""
        vocabulary = self.space.snapshot.vocabulary
        enough = min(_TASK_VALUES // self.space.width, _TASK_ROWS)
        # At worst, a usage is in every period, and each of them gets a copy of its vector.
        most = memory_limit() // bytes_needed(
            self.space.stored_width, usages=1, vectors=len(self.periods)
        )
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
        return task(self._read(unread, min_count))

    def _read(self, unread: _UnreadBatch, min_count: int) -> Batch:
        sample = draw_sample(self.space.snapshot, unread.runs, self.periods, self.control)
        left_out = LeftOut.of(sample, min_count)
        has_enough = sample.counts.min(axis=1) >= min_count
        sample = sample.only(has_enough)
        forms = dict(compress(unread.forms.items(), has_enough))

        checkpoint()
        vectors = normalise_if_cosine(self.space.vectors(sample.rows), self.metric)
        return Batch(forms, sample, vectors, left_out, len(unread.forms))


def most_distinctive(
    vectors: Vectors, first_count: int, values: Rows | None, count: int
) -> tuple[Rows, Rows]:
    """Return the places of each period's `count` vectors most like it and least like the other.

    The first `first_count` vectors are one period. A vector ranks by its mean cosine with its own
    period minus that with the other, once what the `values` of a control explain is taken out.
    """
    units = unit(vectors)
    if values is not None:
        units = centred_by_value(units, values)
    first, second = np.split(units, [first_count])
    towards_second = second.mean(axis=0) - first.mean(axis=0)
    of_first = np.argsort(first @ towards_second, kind="stable")[:count]
    of_second = np.argsort(second @ -towards_second, kind="stable")[:count]
    return of_first, first_count + of_second


class ScoredBatch(NamedTuple):
    """The rows of a batch's words.

    Attributes:
        rows: One for each word.
        words: How many were read, with or without enough usages for a row.
        shared: How many of the usages are in both periods.
        left_out: What could not be used.
        is_testable: Whether any word has documents enough for a significant p.
        rounds: With a test, what `opening_rounds` gives for the rows that have a score.
    """

    rows: list[WordChange]
    words: int
    shared: int
    left_out: LeftOut
    is_testable: bool = False
    rounds: Sequence[dict[int, int]] = ()


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """How words are compared between two periods.

    Attributes:
        space: The view whose vectors are compared.
        metric: The distance between two usages.
        measure: The score, which is made of those distances.
        examples: How many usages of each period a row shows.
        test: Whether a row gets an interval, p and q.
        permute: What the interval and the test take to be independent.
        seed: The seed of the permutations, and of any samples that the measure takes.
        device: Where distances are computed.
    """

    space: VectorSpace
    metric: Metric
    measure: Measure
    examples: int
    test: bool
    permute: Permute
    seed: int
    device: Device

    def score(self, batch: Batch) -> ScoredBatch:
        """Return each word's row, with everything but p and q, which depend on all the words."""
        with searching_on(self.device):
            rows = self._plain_rows(batch)
            for number, row in enumerate(rows):
                checkpoint()
                if row.score is None:
                    continue
                if self.test:
                    row = self._with_interval(row, batch, number)
                if self.examples:
                    row = self._with_examples(row, batch, number)
                rows[number] = row
        if not self.test:
            return ScoredBatch(rows, batch.words, batch.sample.shared, batch.left_out)

        scored = [number for number, row in enumerate(rows) if row.score is not None]
        tests = [self._test(batch, number, rows[number].word) for number in scored]
        is_testable = any(
            test.least_p(0) < SIGNIFICANCE_LEVEL
            or not batch.sample.document_counts[number].all()  # then there are none to split
            for number, test in zip(scored, tests, strict=True)
        )
        rounds = opening_rounds(tests, self.seed)
        return ScoredBatch(
            rows, batch.words, batch.sample.shared, batch.left_out, is_testable, rounds
        )

    def count_exceedances(self, permutations: int, batch: Batch) -> list[int]:
        """Return for each word how many permutations part the periods as well as they are."""
        tests = [self._test(batch, number, word) for number, word in enumerate(batch.forms)]
        return count_exceedances(tests, permutations, self.seed)

    def _test(self, batch: Batch, number: int, word: str) -> PermutationTest:
        checkpoint()
        sample = batch.sample
        span = sample.span(number)
        starts = self._starts(batch, span)
        seed = seed_of(word, self.seed)
        return PermutationTest.of(
            batch.vectors[span], sample.counts[number], starts, seed, sample.values_at(span)
        )

    def _plain_rows(self, batch: Batch) -> list[WordChange]:
        sample = batch.sample
        comparison = compare_periods(sample, batch.vectors, self.metric, self.measure, self.seed)
        scores = comparison.scores[:, 0, 1].tolist()
        apds = comparison.apd[:, 0, 1].tolist()
        within = comparison.within.tolist()
        counts = sample.counts.tolist()
        documents = sample.document_counts.tolist()
        flags = flags_of(sample)

        rows = []
        for number, (word, forms) in enumerate(batch.forms.items()):
            is_scored = min(counts[number]) >= FEWEST_USAGES
            row = WordChange(
                word=word,
                score=scores[number] if is_scored else None,
                n_from=counts[number][0],
                n_to=counts[number][1],
                status="ok" if is_scored else "not enough data",
                apd=apds[number] if is_scored else None,
                within_from=within[number][0] if is_scored else None,
                within_to=within[number][1] if is_scored else None,
                documents_from=documents[number][0],
                documents_to=documents[number][1],
                flags=flags[number] if is_scored else (),
                forms=forms,
                roughly_dated=int(sample.roughly_dated[number]),
                uncompared=int(sample.uncompared[number].sum()),
            )
            rows.append(row)
        return rows

    def _with_interval(self, row: WordChange, batch: Batch, number: int) -> WordChange:
        span = batch.sample.span(number)
        starts = self._starts(batch, span)
        values = batch.sample.values_at(span)
        low, high = jackknife_interval(
            batch.vectors[span], row.n_from, starts, self.metric, self.measure, values
        )
        return replace(row, low=low, high=high)

    def _with_examples(self, row: WordChange, batch: Batch, number: int) -> WordChange:
        span = batch.sample.span(number)
        values = batch.sample.values_at(span)
        first, second = most_distinctive(batch.vectors[span], row.n_from, values, self.examples)
        rows = batch.sample.rows[span]
        return replace(
            row,
            examples_from=tuple(self.space.snapshot.usages(rows[first])),
            examples_to=tuple(self.space.snapshot.usages(rows[second])),
        )

    def _starts(self, batch: Batch, span: slice) -> Mask:
        """Mark the first usage of each independent unit: each document, or each usage."""
        return batch.sample.starts_document[span] | (self.permute == "usages")


_STEPS = 100_000  # of the progress bar
_OPENING_STEPS = 60_000  # for the pass that scores the words and starts their tests
_PART_OF_A_ROUND = 0.4


class Ranking(NamedTuple):
    """The rows of a scan, and what it could not use. `rounds` are those of `ScoredBatch`."""

    rows: list[WordChange]
    left_out: LeftOut
    rounds: Sequence[dict[int, int]] = ()


@dataclass(frozen=True, kw_only=True)
class Scan(Scorer):
    """A ranking of words by their change between two `periods`. Tasks score them in batches."""

    periods: Sequence[Subset]
    within: Subset | None = None
    control: Control | None = None

    def run(
        self,
        words: Sequence[str] | None,
        min_count: int,
        lemmatise: bool,
        unfiltered: bool,
        executor: Executor,
        progress: Progress,
    ) -> Change:
        """Return a row for each word, the highest score first and unknown words last.

        Without `words`, every word that has `min_count` usages in each period is scored. A named
        word gets a row however few it has.
        """
        unknown: list[str] = []
        function_words = 0
        if words is None:
            forms, function_words = words_to_scan(
                self.space.snapshot, lemmatise, min_count, unfiltered
            )
        else:
            forms, unknown = named_forms(self.space.snapshot, words, lemmatise)
            min_count = 0
        with (progress if self.test else Progress(shown=False)).bar("Testing", _STEPS) as advance:
            ranking = self._score_words(forms, min_count, executor, advance)
            rows = self._with_p_and_q(ranking, executor, advance) if self.test else ranking.rows
        rows.sort(key=_rank)
        for word in unknown:
            rows.append(WordChange(word=word, score=None, n_from=0, n_to=0, status="unknown word"))
        first, second = self.periods
        return Change(
            rows=tuple(rows),
            view=self.space.spec.name,
            metric=self.metric,
            measure=self.measure,
            between=(first.name, second.name),
            subset=self.within.name if self.within else None,
            control=self.control.name if self.control else None,
            function_words=function_words,
            **ranking.left_out._asdict(),
        )

    @property
    def _reader(self) -> BatchReader:
        return BatchReader(self.space, self.periods, self.metric, self.control)

    def _score_words(
        self, forms: Forms, min_count: int, executor: Executor, advance: Advance
    ) -> Ranking:
        rows = []
        rounds: list[dict[int, int]] = []
        shared = 0
        is_testable = False
        left_out = LeftOut()
        for scored in self._reader.map(self.score, forms, min_count, executor):
            rows += scored.rows
            rounds += scored.rounds
            advance(_OPENING_STEPS * scored.words // len(forms))
            shared += scored.shared
            is_testable |= scored.is_testable
            left_out = left_out.plus(scored.left_out)
        if min_count and not rows:
            raise self._no_words(min_count, left_out)
        if shared:
            self._report_overlap(shared)
        if self.control:
            compared = sum(row.n_from + row.n_to for row in rows)
            self.control.warn_if_most_is_lost(compared, left_out.uncompared)
        is_tested = self.test and any(row.score is not None for row in rows)
        if is_tested and self.permute == "documents" and not is_testable:
            log.warning(
                "With so few documents no p can be below %s. Split them, or use %s.",
                str(SIGNIFICANCE_LEVEL).removeprefix("0"),
                option("permute", "usages"),
            )
        return Ranking(rows, left_out, rounds)

    def _no_words(self, min_count: int, left_out: LeftOut) -> NotFoundError:
        first, second = self.periods
        problem = f"No word has {counted(min_count)} in both {first.name} and {second.name}"
        if self.control and left_out.uncompared_words:
            return NotFoundError(
                f"{problem} that can be compared. {self.control.rule} Control for a column whose "
                f"values the periods share, or lower {option('min_count')}."
            )
        return NotFoundError(f"{problem}. Lower {option('min_count')}, or choose wider periods.")

    def _report_overlap(self, shared: int) -> None:
        if self.test:
            verb = "is" if shared == 1 else "are"
            raise InputError(
                f"{counted(shared)} {verb} in both periods. A test needs separate ones."
            )
        verb = "counts" if shared == 1 else "count"
        log.warning("The periods overlap: %s %s in both.", counted(shared), verb)

    def _with_p_and_q(
        self, ranking: Ranking, executor: Executor, advance: Advance
    ) -> list[WordChange]:
        """Finish the permutation test of each word that has a score."""
        scored = [row for row in ranking.rows if row.score is not None]
        unscored = [row for row in ranking.rows if row.score is None]
        steps_left = _STEPS - _OPENING_STEPS

        def run_round(numbers: Rows, permutations: int) -> list[int]:
            nonlocal steps_left
            if permutations in ranking.rounds[numbers[0]]:
                return [ranking.rounds[number][permutations] for number in numbers]
            # No one knows how many rounds will follow, so each takes a part of the bar's rest.
            steps = int(steps_left * _PART_OF_A_ROUND)
            steps_left -= steps
            forms = {scored[number].word: scored[number].forms for number in numbers}
            task = partial(self.count_exceedances, permutations)
            exceedances = []
            for of_batch in self._reader.map(task, forms, 0, executor):
                exceedances += of_batch
                advance(steps * len(of_batch) // len(forms))
            return exceedances

        p_values, q_values = sequential_p_and_q(len(scored), run_round)
        tested = zip(scored, p_values.tolist(), q_values.tolist(), strict=True)
        return [replace(row, p=p, q=q) for row, p, q in tested] + unscored


def _rank(row: WordChange) -> tuple[bool, float, str]:
    """Return the key that sorts high scores first, and rows without a score last."""
    return row.score is None, -(row.score or 0), row.word
