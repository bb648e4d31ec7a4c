"""The work of a scan's tasks: the rows of a batch of words, and their permutation tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from polyseme.query.change.artefacts import flags_of
from polyseme.query.change.batches import Batch, LeftOut
from polyseme.query.change.control import compare_periods
from polyseme.query.change.examples import most_distinctive
from polyseme.query.change.jackknife import jackknife_interval
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.sequential import count_exceedances, opening_rounds
from polyseme.query.change.significance import PermutationTest, seed_of
from polyseme.query.gpu import searching_on
from polyseme.results.queries import WordChange
from polyseme.runtime.supervision import checkpoint
from polyseme.store.space import VectorSpace
from polyseme.types import SIGNIFICANCE_LEVEL, Device, Mask, Measure, Metric, Permute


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
