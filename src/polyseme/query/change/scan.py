"""Change between two periods, for named words or for the whole vocabulary, in batches."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from polyseme.errors import InputError, NotFoundError, option
from polyseme.query.change.control import Control, centred_by_value, compare_periods, draw_sample
from polyseme.query.change.evidence import Evidence
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.samples import (
    OTHER_FORMS,
    Sample,
    flags_of,
    has_other_forms,
    warn_of_overlap,
)
from polyseme.query.change.significance import (
    count_exceedances,
    opening_rounds,
    seed_of,
    sequential_p_and_q,
)
from polyseme.query.distances import normalise_if_cosine, unit
from polyseme.query.gpu import searching_on
from polyseme.query.subsets import Subset
from polyseme.query.words import Forms, named_forms, words_to_scan
from polyseme.results.queries import Change, WordChange
from polyseme.results.verdicts import more_units
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Advance, Progress
from polyseme.runtime.supervision import bytes_needed, checkpoint, memory_limit
from polyseme.store.lookup import Runs
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import SIGNIFICANCE_LEVEL, Device, Measure, Metric, Permute, Rows, Vectors

log = logging.getLogger(__name__)

Result = TypeVar("Result")

# A batch is full once its words have this many vector values or this many usages.
_TASK_VALUES = 1 << 24
_TASK_ROWS = 1 << 19

_STEPS = 100_000  # of the progress bar
_OPENING_STEPS = 60_000  # for the pass that scores the words and starts their tests
_PART_OF_A_ROUND = 0.4


class _Batch(NamedTuple):
    """Some words, their usages in the periods, and the vectors of those, in the same order.

    `words_read` is their number before those with too few usages were dropped, and `left_out` is
    what `_count_left_out` gives.
    """

    forms: Forms
    sample: Sample
    vectors: Vectors
    words_read: int
    left_out: Counter[str]


class _ScoredBatch(NamedTuple):
    """The rows of a batch's words.

    Attributes:
        rows: One for each word.
        words_read: How many were read, with or without enough usages for a row.
        left_out: What could not be used.
        shared: How many of the usages are in both periods.
        too_few: What was shuffled, unless a word has enough of those for a significant p.
        rounds: With a test, what `opening_rounds` gives for the rows that have a score.
    """

    rows: list[WordChange]
    words_read: int
    left_out: Counter[str]
    shared: int
    too_few: Permute | None
    rounds: list[dict[int, int]]


@dataclass(frozen=True, kw_only=True)
class Scan:
    """How words are compared between two periods. Each task gets a copy, with a batch of words.

    `View.change` describes the settings. The periods are already narrowed to `within`.
    """

    space: VectorSpace
    periods: Sequence[Subset]
    within: Subset | None = None
    control: Control | None = None
    metric: Metric
    measure: Measure
    examples: int
    test: bool
    permute: Permute
    seed: int
    device: Device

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
        snapshot = self.space.snapshot
        unknown: list[str] = []
        function_words = 0
        if words is None:
            forms, function_words = words_to_scan(snapshot, lemmatise, min_count, unfiltered)
        else:
            forms, unknown = named_forms(snapshot, words, lemmatise)
            min_count = 0

        with (progress if self.test else Progress(shown=False)).bar("Testing", _STEPS) as advance:
            batches = []
            for batch in self._map(self._score, forms, min_count, executor):
                batches.append(batch)
                advance(_OPENING_STEPS * batch.words_read // len(forms))
            rows = [row for batch in batches for row in batch.rows]
            left_out = sum((batch.left_out for batch in batches), Counter[str]())
            if min_count and not rows:
                raise self._no_words(min_count, left_out["uncompared_words"], function_words)
            self._check_periods(batches, rows, left_out["uncompared"])
            if self.test:
                rounds = [each for batch in batches for each in batch.rounds]
                rows = self._with_p_and_q(rows, rounds, executor, advance)

        rows.sort(key=lambda row: (row.score is None, -(row.score or 0), row.word))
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
            roughly_dated=left_out["roughly_dated"],
            uncompared=left_out["uncompared"],
            uncompared_words=left_out["uncompared_words"],
        )

    def _map(
        self, task: Callable[[_Batch], Result], forms: Forms, min_count: int, executor: Executor
    ) -> Iterator[Result]:
        """Run `task` on each batch of the words that have `min_count` usages in both periods."""
        vocabulary = self.space.snapshot.vocabulary
        unread = ((batch, vocabulary.runs(list(batch.values()))) for batch in self._split(forms))
        return executor.map(partial(self._read_and_run, task, min_count), unread)

    def _split(self, forms: Forms) -> Iterator[Forms]:
        """Gather whole words into batches. Only a single word can be past the memory limit."""
        counts = self.space.snapshot.vocabulary.counts
        enough = min(_TASK_VALUES // self.space.width, _TASK_ROWS)
        # At worst, a usage is in both periods, and each of them gets a copy of its vector.
        most = memory_limit() // bytes_needed(self.space.stored_width, usages=1, vectors=2)
        batch: Forms = {}
        usages = 0
        for word, its_forms in forms.items():
            count = sum(counts[form] for form in its_forms)
            if batch and (usages >= enough or usages + count > most):
                yield batch
                batch = {}
                usages = 0
            batch[word] = its_forms
            usages += count
        if batch:
            yield batch

    def _read_and_run(
        self, task: Callable[[_Batch], Result], min_count: int, unread: tuple[Forms, Runs]
    ) -> Result:
        forms, runs = unread
        sample = draw_sample(self.space.snapshot, runs, self.periods, self.control)
        left_out = _count_left_out(sample, min_count)
        has_enough = sample.counts.min(axis=1) >= min_count
        sample = sample.only(has_enough)
        kept = dict(compress(forms.items(), has_enough))

        checkpoint()
        vectors = normalise_if_cosine(self.space.vectors(sample.rows), self.metric)
        return task(_Batch(kept, sample, vectors, len(forms), left_out))

    def _score(self, batch: _Batch) -> _ScoredBatch:
        """Return each word's row, with everything but p and q, which depend on all the words."""
        sample = batch.sample
        tests = {}
        with searching_on(self.device):
            rows = self._plain_rows(batch)
            evidence = Evidence.of(sample, batch.vectors, self.permute) if self.test else None
            for number, row in enumerate(rows):
                checkpoint()
                if row.score is not None and self.examples:
                    rows[number] = self._with_examples(row, batch, number)
                if row.score is not None and evidence:
                    ends = evidence.interval(number, (0, 1), row.score, self.metric, self.measure)
                    rows[number] = replace(rows[number], **ends)
                    tests[number] = evidence.test(number, seed_of(row.word, self.seed))

        too_few: Permute | None = sample.unit(self.permute)
        for number, test in tests.items():
            has_none_to_split = too_few != "authors" and not sample.document_counts[number].all()
            if has_none_to_split or test.least_p(0) < SIGNIFICANCE_LEVEL:
                too_few = None
                break
        rounds = opening_rounds(list(tests.values()), self.seed)
        return _ScoredBatch(rows, batch.words_read, batch.left_out, sample.shared, too_few, rounds)

    def _plain_rows(self, batch: _Batch) -> list[WordChange]:
        sample = batch.sample
        comparison = compare_periods(sample, batch.vectors, self.metric, self.measure, self.seed)
        scores = comparison.scores[:, 0, 1].tolist()
        apds = comparison.apd[:, 0, 1].tolist()
        within = comparison.within.tolist()
        counts = sample.counts.tolist()
        documents = sample.document_counts.tolist()
        flags = flags_of(sample, self.permute)
        form_numbers = self.space.snapshot.vocabulary.numbers_at(sample.rows)
        for number in np.flatnonzero(has_other_forms(sample, form_numbers)).tolist():
            flags[number] += (OTHER_FORMS,)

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

    def _with_examples(self, row: WordChange, batch: _Batch, number: int) -> WordChange:
        span = batch.sample.span(number)
        values = batch.sample.values_at(span)
        first, second = (
            tuple(self.space.snapshot.usages(batch.sample.rows[span][places]))
            for places in _most_distinctive(batch.vectors[span], row.n_from, values, self.examples)
        )
        return replace(row, examples_from=first, examples_to=second)

    def _with_p_and_q(
        self,
        rows: list[WordChange],
        rounds: list[dict[int, int]],
        executor: Executor,
        advance: Advance,
    ) -> list[WordChange]:
        """Finish the permutation test of each word that has a score, from its opening `rounds`."""
        scored = [row for row in rows if row.score is not None]
        unscored = [row for row in rows if row.score is None]
        steps_left = _STEPS - _OPENING_STEPS

        def run_round(numbers: Rows, permutations: int) -> list[int]:
            nonlocal steps_left
            if permutations in rounds[numbers[0]]:
                return [rounds[number][permutations] for number in numbers]
            # No one knows how many rounds will follow, so each takes a part of the bar's rest.
            steps = int(steps_left * _PART_OF_A_ROUND)
            steps_left -= steps
            forms = {scored[number].word: scored[number].forms for number in numbers}
            task = partial(self._count_exceedances, permutations)
            exceedances = []
            for of_batch in self._map(task, forms, 0, executor):
                exceedances += of_batch
                advance(steps * len(of_batch) // len(forms))
            return exceedances

        p_values, q_values = sequential_p_and_q(len(scored), run_round)
        tested = zip(scored, p_values.tolist(), q_values.tolist(), strict=True)
        return [replace(row, p=p, q=q) for row, p, q in tested] + unscored

    def _count_exceedances(self, permutations: int, batch: _Batch) -> list[int]:
        evidence = Evidence.of(batch.sample, batch.vectors, self.permute)
        seeds = (seed_of(word, self.seed) for word in batch.forms)
        tests = [evidence.test(number, seed) for number, seed in enumerate(seeds)]
        return count_exceedances(tests, permutations, self.seed)

    def _check_periods(
        self, batches: list[_ScoredBatch], rows: list[WordChange], uncompared: int
    ) -> None:
        """Warn of periods that overlap, share few values of the control or have few documents."""
        shared = sum(batch.shared for batch in batches)
        if shared and self.test:
            verb = "is" if shared == 1 else "are"
            raise InputError(
                f"{counted(shared)} {verb} in both periods. A test needs separate ones."
            )
        warn_of_overlap(shared)
        if self.control:
            compared = sum(row.n_from + row.n_to for row in rows)
            self.control.warn_if_most_is_lost(compared, uncompared)
        too_few = {batch.too_few for batch in batches if batch.rounds}
        if too_few in ({"authors"}, {"documents"}):
            (units,) = too_few
            level = str(SIGNIFICANCE_LEVEL).removeprefix("0")
            log.warning("With so few %s no p can be below %s. %s", units, level, more_units(units))

    def _no_words(
        self, min_count: int, uncompared_words: int, function_words: int
    ) -> NotFoundError:
        first, second = self.periods
        problem = f"No word has {counted(min_count)} in both {first.name} and {second.name}"
        if self.control and uncompared_words:
            return NotFoundError(
                f"{problem} that can be compared. {self.control.rule} Control for a column whose "
                f"values the periods share, or lower {option('min_count')}."
            )
        message = f"{problem}. Lower {option('min_count')}, or choose wider periods."
        if function_words:
            message += (
                f" Function words are left out, unless you give {option('unfiltered', True)}."
            )
        return NotFoundError(message)


def _count_left_out(sample: Sample, min_count: int) -> Counter[str]:
    """Count what a scan of the words with `min_count` usages loses, by the fields of `Change`."""
    had_enough = (sample.counts + sample.uncompared).min(axis=1) >= min_count
    is_lost = had_enough & (sample.counts.min(axis=1) < min_count)
    return Counter(
        roughly_dated=int(sample.roughly_dated.sum()),
        uncompared=int(sample.uncompared[had_enough].sum() + sample.counts[is_lost].sum()),
        uncompared_words=int(is_lost.sum()),
    )


def _most_distinctive(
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
