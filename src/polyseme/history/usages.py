"""What a timeline and an explanation both start from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from polyseme.history.bins import Bins
from polyseme.query.backend import normalise_if_cosine
from polyseme.query.change.control import Control, draw_sample
from polyseme.query.change.forms import named_forms
from polyseme.query.change.samples import Sample
from polyseme.query.columns import read_columns
from polyseme.query.footprint import claim_usages
from polyseme.query.subsets import Subset, select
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
        periods: The periods, in order.
        sample: The usages that are in a period, by period and document. With only one word, its
            cells are the numbers of the periods.
        metric: The distance between two vectors.
        seed: The seed of every random draw.
        within: The subset that the periods were narrowed to, if any.
        control: The name of the column within whose values they are compared, if any.
    """

    space: VectorSpace
    word: str
    forms: tuple[str, ...]
    periods: list[Subset]
    sample: Sample
    metric: Metric
    seed: int
    within: Subset | None
    control: str | None

    @cached_property
    def vectors(self) -> Vectors:
        """The sample's vectors, of shape (usages, axes). Under cosine they have unit length."""
        usages = sum(self.space.snapshot.vocabulary.counts[form] for form in self.forms)
        claim_usages(self.space, usages, with_vectors=len(self.sample.rows))
        return normalise_if_cosine(self.space.vectors(self.sample.rows), self.metric)

    @property
    def counts(self) -> Rows:
        """The number of usages in each period."""
        return np.asarray(self.sample.counts[0])

    @property
    def scope(self) -> dict[str, Any]:
        """The fields of a result that say what was compared, and what was left out."""
        return {
            "subset": self.within.name if self.within else None,
            "control": self.control,
            "undated": int(self.sample.undated[0]),
            "roughly_dated": int(self.sample.roughly_dated[0]),
            "uncompared": int(self.sample.uncompared.sum()),
        }

    @classmethod
    def read(
        cls,
        space: VectorSpace,
        word: str,
        lemmatise: bool,
        bins: Bins,
        control: Control | None,
        metric: Metric,
        seed: int,
    ) -> "History":
        """Read the usages of `word`, or with `lemmatise` those of all its forms."""
        snapshot = space.snapshot
        forms_by_word, _ = named_forms(snapshot, [str(word)], lemmatise)
        stored_word, forms = next(iter(forms_by_word.items()))
        runs = snapshot.vocabulary.runs([forms])
        rows, _ = runs.rows()

        claim_usages(space, len(rows), with_vectors=0)
        periods = bins.periods(snapshot, partial(_count_dates, snapshot, rows, bins.within))
        sample = draw_sample(snapshot, runs, periods, control, separate=True)
        if control:
            control.warn_if_most_is_lost(len(sample.rows), int(sample.uncompared.sum()))
        return cls(
            space=space,
            word=stored_word,
            forms=forms,
            periods=periods,
            sample=sample,
            metric=metric,
            seed=seed,
            within=bins.within,
            control=control.name if control else None,
        )


def _count_dates(snapshot: Snapshot, rows: Rows, within: Subset | None) -> Counter[str]:
    """Count by date those of `rows` that are in a subset, or else all, if it holds none of them."""
    selected = select(snapshot, rows, within).rows
    return read_columns(snapshot, selected if len(selected) else rows, ["date"])["date"].counts()
