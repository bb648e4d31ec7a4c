"""Sense axes: the directions in which a word's senses differ, and one sense's usages don't."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from polyseme.compress.pca import with_fixed_signs
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.labelled import labelled_usages
from polyseme.store.space import VectorSpace, batches
from polyseme.types import Doubles, Rows

# A word or a sense weighs this power of its usages, so that `be` does not choose the axes.
_WORD_POWER, _SENSE_POWER = 0.75, 0.5
_NEGLIGIBLE = 1e-9  # of the best axis's ratio
_TASK_VALUES = 1 << 23


class TooFewLabelsError(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Ask for fewer axes, label more usages, or give --axes-from.")
        self.cause = cause


class _Sums(NamedTuple):
    """Weighted sums over some words. They add up, so batches of words are Dask tasks."""

    between: Doubles
    within: Doubles
    around_origin: Doubles  # the scatter of the sense means
    total: Doubles
    weight: float
    senses: int
    usages: int


def _sum_words(full: VectorSpace, words: list[tuple[list[str], Rows]]) -> _Sums:
    all_means, all_weights, offsets, residuals = [], [], [], []
    for senses, vectors in full.grouped(words):
        _, sense_of, sizes = np.unique(senses, return_inverse=True, return_counts=True)
        means = np.stack([vectors[sense_of == n].mean(0, np.float64) for n in range(len(sizes))])
        weights = sizes**_SENSE_POWER
        weights *= len(vectors) ** _WORD_POWER / weights.sum()
        all_means.append(means)
        all_weights.append(weights)
        offsets.append(means - weights @ means / weights.sum())
        residuals.append((vectors - means[sense_of]) * np.sqrt(weights / sizes)[sense_of, None])
    means, weights, within = map(np.concatenate, (all_means, all_weights, residuals))
    roots = np.sqrt(weights)[:, None]
    scatters = (rows.T @ rows for rows in (np.concatenate(offsets) * roots, within, means * roots))
    return _Sums._make([*scatters, weights @ means, weights.sum(), len(means), len(within)])


def fit_sense_axes(
    full: VectorSpace, count: int, progress: Progress, executor: Executor = IN_PROCESS
) -> Axes:
    """The `count` axes with the highest ratio of variance between senses to variance within."""
    from scipy.linalg import eigh

    snapshot, width = full.snapshot, full.width
    if not snapshot.labelled:
        raise TooFewLabelsError("The store has no labelled usages.")
    words = labelled_usages(snapshot, snapshot.vocabulary.words())
    tasks = batches(((w.senses, w.rows) for w in words if w.senses), _TASK_VALUES // width)
    sums = _Sums._make([0] * len(_Sums._fields))
    with progress.bar("Fitting sense axes", snapshot.labelled) as advance:
        for part in executor.map(partial(_sum_words, full), tasks):
            sums = _Sums._make(map(add, sums, part))
            advance(part.usages)

    labels = f"{snapshot.labelled:,} labelled usages"
    if not np.trace(sums.within):
        raise TooFewLabelsError(f"The store's {labels} have no sense with two different vectors.")
    inside = sums.within / sums.weight
    noise = inside + np.trace(inside) / width * np.eye(width)
    ratios, matrix = eigh(sums.between / sums.weight, noise)
    if (found := int((ratios > max(ratios[-1] * _NEGLIGIBLE, _NEGLIGIBLE)).sum())) < count:
        raise TooFewLabelsError(
            f"The senses of the store's {labels} differ along only {found} axes, not {count}."
        )
    matrix, mean = with_fixed_signs(matrix[:, ::-1][:, :count]), sums.total / sums.weight
    covariance = inside + sums.around_origin / sums.weight - np.outer(mean, mean)
    deviations = np.sqrt(((covariance @ matrix) * matrix).sum(axis=0))
    return Axes(
        snapshot.manifest.encoder,
        f"{labels} of {sums.senses:,} senses",
        *(array.astype(np.float32) for array in (mean, matrix, deviations)),
    )
