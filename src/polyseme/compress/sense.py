"""Sense axes: the directions in which a word's senses differ, and one sense's usages don't."""

import numpy as np

from polyseme.compress.pca import with_fixed_signs
from polyseme.errors import InputError
from polyseme.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.labelled import labelled_usages
from polyseme.store.space import Space
from polyseme.types import Doubles

# A word or a sense weighs this power of its usages, so that `be` does not choose the axes.
_WORD_POWER, _SENSE_POWER = 0.75, 0.5
_NEGLIGIBLE = 1e-9  # of the best axis's ratio
_PENDING_ROWS = 4096


class TooFewLabelsError(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Ask for fewer axes, label more usages, or give --axes-from.")
        self.cause = cause


class _Scatter:
    """The sum of rows' outer products. Most words are rare, so rows are multiplied in batches."""

    def __init__(self, axes: int) -> None:
        self._sum, self._pending, self._rows = np.zeros((axes, axes)), list[Doubles](), 0

    def add(self, rows: Doubles) -> None:
        self._pending.append(rows)
        self._rows += len(rows)
        if self._rows >= _PENDING_ROWS:
            self.total()

    def total(self) -> Doubles:
        if self._pending:
            rows, self._pending, self._rows = np.concatenate(self._pending), [], 0
            self._sum += rows.T @ rows
        return self._sum


def fit_sense_axes(full: Space, count: int, progress: Progress) -> Axes:
    """The `count` axes with the highest ratio of variance between senses to variance within."""
    from scipy.linalg import eigh

    snapshot, width = full.snapshot, full.width
    between, within, total = _Scatter(width), _Scatter(width), np.zeros(width)
    around_origin, weight, senses = _Scatter(width), 0.0, 0
    with progress.bar("Fitting sense axes", snapshot.labelled) as advance:
        words = labelled_usages(snapshot, snapshot.vocabulary.words() if snapshot.labelled else ())
        for word, vectors in full.grouped((word, word.rows) for word in words if word.senses):
            _, sense_of, sizes = np.unique(word.senses, return_inverse=True, return_counts=True)
            means = np.stack(
                [vectors[sense_of == n].mean(0, np.float64) for n in range(len(sizes))]
            )
            weights = sizes**_SENSE_POWER
            weights *= len(vectors) ** _WORD_POWER / weights.sum()
            roots = np.sqrt(weights)[:, None]
            between.add((means - weights @ means / weights.sum()) * roots)
            within.add((vectors - means[sense_of]) * np.sqrt(weights / sizes)[sense_of, None])
            around_origin.add(means * roots)
            total, weight, senses = (
                total + weights @ means,
                weight + weights.sum(),
                senses + len(sizes),
            )
            advance(len(vectors))

    labels = f"{snapshot.labelled:,} labelled usages"
    if not np.trace(within.total()):
        raise TooFewLabelsError(f"The store's {labels} have no sense with two different vectors.")
    inside = within.total() / weight
    noise = inside + np.trace(inside) / width * np.eye(width)
    ratios, matrix = eigh(between.total() / weight, noise)
    if (found := int((ratios > max(ratios[-1] * _NEGLIGIBLE, _NEGLIGIBLE)).sum())) < count:
        raise TooFewLabelsError(
            f"The senses of the store's {labels} differ along only {found} axes, not {count}."
        )
    matrix, mean = with_fixed_signs(matrix[:, ::-1][:, :count]), total / weight
    covariance = inside + around_origin.total() / weight - np.outer(mean, mean)
    deviations = np.sqrt(((covariance @ matrix) * matrix).sum(axis=0))
    return Axes(
        snapshot.manifest.encoder,
        f"{labels} of {senses:,} senses",
        *(array.astype(np.float32) for array in (mean, matrix, deviations)),
    )
