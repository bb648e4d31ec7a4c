"""What a timeline and an explanation both start from."""

from dataclasses import dataclass

import numpy as np

from polyseme.history.bins import Bins
from polyseme.query.backend import normalise_if_cosine
from polyseme.query.change.forms import named_forms
from polyseme.query.change.samples import Sample
from polyseme.query.footprint import claim_usages
from polyseme.store.space import VectorSpace
from polyseme.types import Metric, Vectors


@dataclass(frozen=True)
class History:
    """One word's usages and vectors, period by period."""

    space: VectorSpace
    word: str
    forms: tuple[str, ...]
    periods: list[str]
    sample: Sample
    vectors: Vectors
    metric: Metric
    seed: int
    undated: int  # usages that are in no period, and have no date to put them in one

    @classmethod
    def read(
        cls, space: VectorSpace, word: str, lemmatise: bool, bins: Bins, metric: Metric, seed: int
    ) -> "History":
        snapshot = space.snapshot
        ((word, forms),) = named_forms(snapshot, [str(word)], lemmatise)[0].items()
        runs = snapshot.vocabulary.runs([forms])
        rows = runs.rows()[0]
        claim_usages(space, len(rows), with_vectors=0)
        periods = bins.periods(snapshot, rows)
        sample = Sample.draw(snapshot, runs, periods, separate=True)
        claim_usages(space, len(rows), with_vectors=len(sample.rows))
        vectors = normalise_if_cosine(space.vectors(sample.rows), metric)
        names = [period.value for period in periods]
        undated = 0
        if any(period.column == "date" for period in periods):
            undated = snapshot.table(np.setdiff1d(rows, sample.rows), ["date"])["date"].null_count
        return cls(space, word, forms, names, sample, vectors, metric, seed, undated)
