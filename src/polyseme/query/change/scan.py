"""Change between two periods, for named words or for the whole vocabulary."""

import heapq
import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from polyseme.errors import InputError, NotFoundError
from polyseme.query.backend import normalise_if_cosine, unit
from polyseme.query.change.artefacts import flags_of
from polyseme.query.change.forms import Forms, all_forms, named_forms
from polyseme.query.change.jackknife import jackknife_interval
from polyseme.query.change.measures import FEWEST_USAGES, compare_groups
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import PermutationTest, least_p, sequential_p_and_q
from polyseme.query.footprint import claim_usages
from polyseme.query.gpu import searching_on
from polyseme.query.periods import Period
from polyseme.results.queries import WordChange
from polyseme.runtime.executor import LOCAL_THREADS, Executor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.space import VectorSpace
from polyseme.store.vocabulary import Runs
from polyseme.types import SIGNIFICANCE_LEVEL, Device, Mask, Measure, Metric, Permute, Rows, Vectors

log = logging.getLogger(__name__)

_TASK_VALUES, _TASK_ROWS = 1 << 24, 1 << 19


class _Batch(NamedTuple):
    forms: Forms
    runs: Runs


@dataclass(frozen=True, kw_only=True)
class Scan:
    """Batches of words are scored as Dask tasks."""

    space: VectorSpace
    periods: Sequence[Period]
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
        executor: Executor,
        progress: Progress,
    ) -> tuple[WordChange, ...]:
        snapshot, unknown, rows, shared = self.space.snapshot, list[str](), [], 0
        if words is None:
            forms = all_forms(snapshot, lemmatise, min_count)
        else:
            (forms, unknown), min_count = named_forms(snapshot, words, lemmatise), 0
        for scored, in_both in executor.map(partial(self._score, min_count), self._batches(forms)):
            rows += scored
            shared += in_both
        if not rows and words is None:
            first, second = (period.value for period in self.periods)
            raise NotFoundError(
                f"No word has {min_count} usages in both {first} and {second}. "
                "Lower --min-count, or choose wider periods."
            )
        if shared and self.test:
            raise InputError(f"{shared:,} usages are in both periods. A test needs separate ones.")
        if shared:
            log.warning("The periods overlap: %d usages count in both.", shared)
        if self.test:
            rows = self._tested(rows, executor, progress)
        rows.sort(key=lambda row: (row.score is None, -(row.score or 0), row.word))
        rows += (
            WordChange(word=w, score=None, n_from=0, n_to=0, status="unknown word") for w in unknown
        )
        return tuple(rows)

    def _batches(self, forms: Forms) -> Iterator[_Batch]:
        """Gather whole words into tasks, once there is memory for the largest at the same time."""
        vocabulary = self.space.snapshot.vocabulary
        enough = min(_TASK_VALUES // self.space.width, _TASK_ROWS)
        batches: list[Forms] = []
        sizes: list[int] = []
        for word, spellings in forms.items():
            if not sizes or sizes[-1] >= enough:
                batches.append({})
                sizes.append(0)
            batches[-1][word] = spellings
            sizes[-1] += sum(map(vocabulary.counts.__getitem__, spellings))
        claim_usages(self.space, sum(heapq.nlargest(LOCAL_THREADS, sizes)))
        return (_Batch(batch, vocabulary.runs(list(batch.values()))) for batch in batches)

    def _score(self, min_count: int, batch: _Batch) -> tuple[list[WordChange], int]:
        sample = Sample.draw(self.space.snapshot, batch.runs, self.periods)
        is_kept = sample.counts.min(axis=1) >= min_count
        sample, rows = sample.only(is_kept), list[WordChange]()
        checkpoint()
        vectors = normalise_if_cosine(self.space.vectors(sample.rows), self.metric)
        with searching_on(self.device):
            totals = compare_groups(vectors, sample.counts, self.metric, self.measure)
            facts = zip(
                compress(batch.forms.items(), is_kept),
                *(a.tolist() for a in (sample.counts, sample.document_counts, totals.within)),
                totals.scores[:, 0, 1].tolist(),
                flags_of(sample),
                strict=True,
            )
            for (word, forms), counts, documents, within, score, flags in facts:
                checkpoint()
                is_scored = min(counts) >= FEWEST_USAGES
                row = WordChange(
                    word=word,
                    score=score if is_scored else None,
                    n_from=counts[0],
                    n_to=counts[1],
                    status="ok" if is_scored else "not enough data",
                    within_from=within[0] if is_scored else None,
                    within_to=within[1] if is_scored else None,
                    documents_from=documents[0],
                    documents_to=documents[1],
                    flags=flags if is_scored else (),
                    forms=forms,
                )
                rows.append(self._detailed(row, sample, len(rows), vectors) if is_scored else row)
        return rows, sample.shared

    def _detailed(self, row: WordChange, sample: Sample, word: int, vectors: Vectors) -> WordChange:
        if self.test:
            own, settings = sample.span(word), (self.metric, self.measure)
            low, high = jackknife_interval(
                vectors[own], row.n_from, self._starts(sample, own), *settings
            )
            row = replace(row, low=low, high=high)
        if self.examples:
            sides = sample.span(word, 0), sample.span(word, 1)
            first, second = (
                self.space.snapshot.usages(
                    sample.rows[own][_telling(vectors[own], vectors[other])[: self.examples]]
                )
                for own, other in (sides, sides[::-1])
            )
            row = replace(row, examples_from=tuple(first), examples_to=tuple(second))
        return row

    def _tested(
        self, rows: list[WordChange], executor: Executor, progress: Progress
    ) -> list[WordChange]:
        scored = [row for row in rows if row.score is not None]
        counts = [(row.documents_from, row.documents_to) for row in scored]
        is_hopeless = all(0 not in own and least_p(*own) >= SIGNIFICANCE_LEVEL for own in counts)
        if self.permute == "documents" and counts and is_hopeless:
            log.warning(
                "With so few documents no p can be below .05. Split them, or use --permute usages."
            )

        def count_exceedances(numbers: Rows, draws: int) -> list[int]:
            forms, beaten = {scored[n].word: scored[n].forms for n in numbers}, []
            with progress.bar(f"Testing with {draws:,} deals", len(forms)) as advance:
                for found in executor.map(partial(self._beat, draws), self._batches(forms)):
                    beaten += found
                    advance(len(found))
            return beaten

        tested = zip(
            scored,
            *(own.tolist() for own in sequential_p_and_q(len(scored), count_exceedances)),
            strict=True,
        )
        unscored = [row for row in rows if row.score is None]
        return [replace(row, p=p, q=q) for row, p, q in tested] + unscored

    def _beat(self, draws: int, batch: _Batch) -> list[int]:
        sample, beaten = Sample.draw(self.space.snapshot, batch.runs, self.periods), []
        vectors = normalise_if_cosine(self.space.vectors(sample.rows), self.metric)
        for number, word in enumerate(batch.forms):
            own, seed = sample.span(number), [self.seed, zlib.crc32(word.encode())]
            starts = self._starts(sample, own)
            documents = PermutationTest.of(vectors[own], sample.counts[number], starts, seed)
            beaten.append(documents.count_exceedances(draws, seed))
        return beaten

    def _starts(self, sample: Sample, own: slice) -> Mask:
        return sample.starts_document[own] | (self.permute == "usages")


def _telling(own: Vectors, other: Vectors) -> Rows:
    """The usages most like their own period and least like the other come first."""
    own = unit(own)
    return np.argsort(own @ (unit(other).mean(axis=0) - own.mean(axis=0)), kind="stable")
