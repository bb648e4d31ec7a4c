"""Sense axes: the directions in which a word's senses differ, and one sense's usages don't.

This is Fisher's linear discriminant analysis, pooled over words. A sense is compared only with the
other senses of its word, so the axes don't merely tell words apart.

Let sense s have nₛ usages x, the mean μₛ and the weight wₛ. Let μ be the weighted mean of the sense
means of its word, and w the sum of all weights. With d full axes, these have the shape (d, d):

    B = Σₛ wₛ (μₛ - μ)(μₛ - μ)ᵀ / w               between senses
    W = Σₛ wₛ Σₓ (x - μₛ)(x - μₛ)ᵀ / (nₛ w)       within senses

The axes are the leading solutions v of B v = λ (W + I trace(W) / d) v. The second term shrinks W
towards a sphere, so that a direction with little variance can't win by chance.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from polyseme.compress.principal_axes import with_fixed_signs
from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.labelled import labelled_usages
from polyseme.store.space import VectorSpace, batches
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Rows, Vectors

# A word or a sense weighs this power of its usages, so that `be` does not choose the axes.
_WORD_POWER = 0.75
_SENSE_POWER = 0.5
_NEGLIGIBLE = 1e-9  # of the best axis's ratio
_TASK_VALUES = 1 << 23


class TooFewLabelsError(InputError):
    """The labels can't give as many axes as were asked for. `cause` says why, without a remedy."""

    def __init__(self, cause: str) -> None:
        remedy = f"Ask for fewer axes, label more usages, or give {option('axes_from')}."
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


@dataclass(frozen=True)
class _Sums:
    """Weighted sums over the senses of some words. They add up, so batches of words are tasks."""

    between: Doubles  # B w
    within: Doubles  # W w
    mean_products: Doubles  # Σ wₛ μₛ μₛᵀ
    means: Doubles  # Σ wₛ μₛ
    weight: float  # w
    senses: int
    usages: int

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            between=self.between + other.between,
            within=self.within + other.within,
            mean_products=self.mean_products + other.mean_products,
            means=self.means + other.means,
            weight=self.weight + other.weight,
            senses=self.senses + other.senses,
            usages=self.usages + other.usages,
        )


@dataclass(frozen=True)
class _WordSenses:
    """What one word adds to the sums."""

    means: Doubles  # μₛ: (senses, d)
    weights: Doubles  # wₛ: (senses,)
    offsets: Doubles  # μₛ - μ: (senses, d)
    residuals: Doubles  # (x - μₛ) √(wₛ / nₛ): (usages, d)

    @classmethod
    def of(cls, labels: list[str], vectors: Vectors) -> "_WordSenses":
        """Group one word's `vectors` by their sense `labels`."""
        _, sense_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        means = np.stack(
            [vectors[sense_of == sense].mean(0, np.float64) for sense in range(len(sizes))]
        )
        weights: Doubles = sizes.astype(np.float64) ** _SENSE_POWER
        weights *= len(vectors) ** _WORD_POWER / weights.sum()
        word_mean = weights @ means / weights.sum()
        scales = np.sqrt(weights / sizes)
        residuals = (vectors - means[sense_of]) * scales[sense_of, None]
        return cls(means, weights, means - word_mean, residuals)


def fit_sense_axes(
    full: VectorSpace, count: int, progress: Progress, executor: Executor = IN_PROCESS
) -> Axes:
    """Return the `count` axes with the highest ratio of variance between senses to that within."""
    from scipy.linalg import eigh

    if not full.snapshot.labelled:
        raise TooFewLabelsError("The store has no labelled usages.")
    sums = _sum_store(full, progress, executor)
    labels = counted(full.snapshot.labelled, "labelled usage")
    if not np.trace(sums.within):
        raise TooFewLabelsError(f"The store's {labels} have no sense with two different vectors.")

    between = sums.between / sums.weight
    within = sums.within / sums.weight
    shrunk_within = within + np.trace(within) / full.width * np.eye(full.width)
    ratios, directions = eigh(between, shrunk_within)  # by rising ratio
    least_ratio = max(ratios[-1] * _NEGLIGIBLE, _NEGLIGIBLE)
    rank = int((ratios > least_ratio).sum())
    if rank < count:
        raise TooFewLabelsError(
            f"The senses of the store's {labels} differ along only "
            f"{counted(rank, 'axis', 'axes')}, not {count}."
        )
    matrix = with_fixed_signs(directions[:, ::-1][:, :count])

    # An int8 view takes its steps from the spread of all usages along each axis.
    mean = sums.means / sums.weight
    covariance = within + sums.mean_products / sums.weight - np.outer(mean, mean)
    deviations = np.sqrt(((covariance @ matrix) * matrix).sum(axis=0))
    return Axes(
        encoder=full.snapshot.manifest.encoder,
        fitted_on=f"{labels} of {counted(sums.senses, 'sense')}",
        mean=mean.astype(np.float32),
        matrix=matrix.astype(np.float32),
        deviations=deviations.astype(np.float32),
    )


def _sum_store(full: VectorSpace, progress: Progress, executor: Executor) -> _Sums:
    """Add up the sums of all the words that have labelled usages."""
    snapshot = full.snapshot
    words = labelled_usages(snapshot, snapshot.vocabulary.words())
    groups = ((word.senses, word.rows) for word in words if word.senses)
    tasks = batches(groups, _TASK_VALUES // full.width)
    sums = None
    with progress.bar("Fitting sense axes", snapshot.labelled) as advance:
        for part in executor.map(partial(_sum_batch, full), tasks):
            sums = part if sums is None else sums + part
            advance(part.usages)
    assert sums is not None
    return sums


def _sum_batch(full: VectorSpace, batch: list[tuple[list[str], Rows]]) -> _Sums:
    """Return the sums of a batch of words, each given as its usages' labels and rows."""
    words = [_WordSenses.of(labels, vectors) for labels, vectors in full.grouped(batch)]
    means = np.concatenate([word.means for word in words])
    weights = np.concatenate([word.weights for word in words])
    offsets = np.concatenate([word.offsets for word in words])
    residuals = np.concatenate([word.residuals for word in words])
    root_weights = np.sqrt(weights)[:, None]
    return _Sums(
        between=_scatter(offsets * root_weights),
        within=_scatter(residuals),
        mean_products=_scatter(means * root_weights),
        means=weights @ means,
        weight=weights.sum(),
        senses=len(means),
        usages=len(residuals),
    )


def _scatter(rows: Doubles) -> Doubles:
    """Return Σ r rᵀ over the rows r."""
    return rows.T @ rows
