"""The part of a sample that tests and intervals rest on."""

from typing import Any, NamedTuple

import numpy as np

from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import PermutationTest, jackknife_interval
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Mask, Measure, Metric, Permute, Vectors


class Evidence(NamedTuple):
    """Usages that are no reprints, with their vectors, and a mark on the first of each unit."""

    sample: Sample
    vectors: Vectors
    starts_unit: Mask

    @classmethod
    def of(
        cls, sample: Sample, vectors: Vectors, permute: Permute, among: Mask | bool = True
    ) -> "Evidence":
        """Take the originals from a sample, or from `among` some of its usages."""
        is_kept = sample.is_original & among
        if not is_kept.all():
            sample = sample.without_uncompared(is_kept)
            vectors = vectors[is_kept]
        return cls(sample, vectors, sample.starts_unit(permute))

    def test(
        self,
        word: int,
        seed: list[int],
        periods: slice | list[int] = np.s_[:],
        kind: type[PermutationTest] = PermutationTest,
    ) -> PermutationTest:
        """Return the test for the word of that number, whose usages all lie in `periods`."""
        checkpoint()
        span = self.sample.span(word)
        counts = self.sample.counts[word, periods]
        values = self.sample.values_at(span)
        return kind.of(self.vectors[span], counts, self.starts_unit[span], seed, values)

    def interval(
        self, word: int, periods: tuple[int, int], score: float, metric: Metric, measure: Measure
    ) -> dict[str, Any]:
        """Return `low` and `high` for a word's score between two periods, if it has them."""
        places = np.r_[tuple(self.sample.span(word, period) for period in periods)]
        low, high = jackknife_interval(
            self.vectors[places],
            self.sample.counts[word, periods[0]],
            self.starts_unit[places],
            metric,
            measure,
            self.sample.values_at(places),
        )
        if low is None or high is None:
            return {}
        return {"low": min(low, score), "high": max(high, score)}  # the score counts reprints too
