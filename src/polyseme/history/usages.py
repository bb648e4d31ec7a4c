"""What a timeline and an explanation both start from."""

from dataclasses import dataclass

from polyseme.errors import InputError
from polyseme.history.bins import Bins
from polyseme.query.forms import named_forms
from polyseme.query.samples import Sample
from polyseme.query.totals import comparable
from polyseme.store.space import Space
from polyseme.types import Metric, Vectors


@dataclass(frozen=True)
class History:
    """One word's usages and vectors, period by period."""

    space: Space
    word: str
    forms: tuple[str, ...]
    periods: list[str]
    sample: Sample
    vectors: Vectors
    metric: Metric
    seed: int

    @classmethod
    def read(
        cls, space: Space, word: str, lemmatise: bool, bins: Bins, metric: Metric, seed: int
    ) -> "History":
        snapshot = space.snapshot
        ((word, forms),) = named_forms(snapshot, [str(word)], lemmatise)[0].items()
        runs = snapshot.vocabulary.runs([forms])
        periods = bins.periods(snapshot, runs.rows()[0])
        sample = Sample.draw(snapshot, runs, periods)
        if sample.shared:
            raise InputError(
                f"{sample.shared:,} usages are in more than one period. Choose separate ones."
            )
        vectors, names = comparable(space.vectors(sample.rows), metric), [p.value for p in periods]
        return cls(space, word, forms, names, sample, vectors, metric, seed)
