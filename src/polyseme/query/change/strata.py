"""The arithmetic of strata, which the scores, the interval and the test of `control.py` share."""

import numpy as np

from polyseme.types import Doubles, Rows, Vectors


class WeightedMean:
    """An array of means, to which figures are added bit by bit. A NaN figure counts for nothing."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros(shape)
        self._weights = np.zeros(shape)

    def add(self, figures: Doubles, weights: Doubles, at: Rows) -> None:
        """Add `figures` to the means `at` those places of the first axis."""
        is_defined = ~np.isnan(figures)
        np.add.at(self._sums, at, np.where(is_defined, figures * weights, 0))
        np.add.at(self._weights, at, np.where(is_defined, weights, 0))

    def result(self) -> Doubles:
        """Return the means, with NaN where nothing has weighed."""
        return self._sums / np.where(self._weights, self._weights, np.nan)


def stratum_weights(first: Rows | Doubles, second: Rows | Doubles) -> Doubles:
    """Return n m / (n + m) for strata with n usages on the `first` side and m on the `second`."""
    return np.asarray(first * second / np.maximum(first + second, 1))


def places_by_value(values: Rows) -> list[Rows]:
    """Return the places of each distinct value, ascending."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1)


def centred_by_value(vectors: Vectors, values: Rows) -> Vectors:
    """Return each vector less the mean of those with its value, which removes what they share."""
    centred = np.empty_like(vectors)
    for places in places_by_value(values):
        stratum = vectors[places]
        centred[places] = stratum - stratum.mean(axis=0, dtype=np.float64)
    return centred
