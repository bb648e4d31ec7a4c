"""What a timeline and an explanation both start from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.history.bins import Bins
from polyseme.query.backend import normalise_if_cosine
from polyseme.query.change.forms import named_forms
from polyseme.query.change.samples import Sample
from polyseme.query.footprint import claim_usages
from polyseme.query.periods import Period
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import Metric, Rows, Vectors


@dataclass(frozen=True)
class History:
    """One word's usages and vectors, period by period.

    Attributes:
        space: The view that the vectors come from.
        word: The word, as the store spells it.
        forms: The forms that count as the word.
        periods: The names of the periods, in order.
        sample: The usages that are in a period, by period and document. With only one word, its
            cells are the numbers of the periods.
        vectors: Their vectors, of shape (usages, axes). Under cosine they have unit length.
        metric: The distance between two vectors.
        seed: The seed of every random draw.
        undated: The usages that are in no period, and have no date to put them in one.
    """

    space: VectorSpace
    word: str
    forms: tuple[str, ...]
    periods: list[str]
    sample: Sample
    vectors: Vectors
    metric: Metric
    seed: int
    undated: int

    @property
    def counts(self) -> Rows:
        """The number of usages in each period."""
        return np.asarray(self.sample.counts[0])

    @classmethod
    def read(
        cls, space: VectorSpace, word: str, lemmatise: bool, bins: Bins, metric: Metric, seed: int
    ) -> "History":
        """Read the usages of `word`, or with `lemmatise` those of all its forms."""
        snapshot = space.snapshot
        forms_by_word, _ = named_forms(snapshot, [str(word)], lemmatise)
        stored_word, forms = next(iter(forms_by_word.items()))
        runs = snapshot.vocabulary.runs([forms])
        rows, _ = runs.rows()

        # Memory is claimed in two steps, since only the usages in a period need their vectors.
        claim_usages(space, len(rows), with_vectors=0)
        periods = bins.periods(snapshot, rows)
        sample = Sample.draw(snapshot, runs, periods, separate=True)
        claim_usages(space, len(rows), with_vectors=len(sample.rows))
        return cls(
            space=space,
            word=stored_word,
            forms=forms,
            periods=[period.value for period in periods],
            sample=sample,
            vectors=normalise_if_cosine(space.vectors(sample.rows), metric),
            metric=metric,
            seed=seed,
            undated=_count_undated(snapshot, rows, sample, periods),
        )


def _count_undated(
    snapshot: Snapshot, rows: Rows, sample: Sample, periods: Sequence[Period]
) -> int:
    """Count the `rows` that are missing from `sample` for lack of a date."""
    if not any(period.column == "date" for period in periods):
        return 0
    left_out = np.setdiff1d(rows, sample.rows)
    return int(snapshot.table(left_out, ["date"])["date"].null_count)
