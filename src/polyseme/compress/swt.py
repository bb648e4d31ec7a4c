"""Sense Weight Training (Jiang, Yang and Choi): a mask of the axes that hold each sense together.

Both solvers take `units`, of shape (senses, usages, axes): each sense's vectors at unit length,
padded with rows of zeros. Both return weights of shape (senses, axes). An axis weighs more the
more it adds to the cosines between a sense's usages.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.methods import SWT, axes_kept, method_name
from polyseme.errors import InputError
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import ViewSpec
from polyseme.store.space import VectorSpace, batches, labelled_usages
from polyseme.store.vectors import Masks
from polyseme.text.formatting import counted
from polyseme.types import Rows, SenseKey, Vectors

_EPSILON = 1e-8

_TASK_VALUES = 1 << 23
# Every epoch reads a block of senses twice, so it should fit in the processor's cache.
_BLOCK_VALUES = 1 << 18
_FLOAT16_BYTES = 2
_SMALLEST_NORM = 1e-12  # so that a row of padding stays zero


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The hyperparameters of `train`, for which the paper gives no values.

    Attributes:
        epochs: How many masks are tried.
        exploring_epochs: How many of the first masks are drawn without regard to the weights.
        masked_share: The share of the axes that each mask leaves out.
        random_chance: The chance that a later mask, too, is drawn without regard to them.
        rate: The learning rate.
        l1: The strength of the L1 penalty on the weights.
    """

    epochs: int = 300
    exploring_epochs: int = 100
    masked_share: float = 0.05
    random_chance: float = 0.5
    rate: float = 0.1
    l1: float = 0.01


@dataclass(frozen=True)
class SenseWeights:
    """How much each axis matters to each sense.

    Attributes:
        senses: The senses, each as its word and its label.
        weights: Of shape (senses, axes).
        usages: The number of usages that they were trained on.
    """

    senses: list[SenseKey]
    weights: Vectors
    usages: int

    def masks(self, method: SWT) -> Masks:
        """Keep each sense's heaviest axes: a number of them, or those that reach a threshold."""
        if method.threshold is None:
            count = axes_kept(method, self.weights.shape[1])
            return Masks(self.senses, self.ranks() < count)
        heaviest = self.weights.max(axis=1, keepdims=True)
        thresholds = np.minimum(method.threshold, heaviest)  # no sense loses every axis
        return Masks(self.senses, self.weights >= thresholds)

    def ranks(self) -> Rows:
        """Rank each sense's axes, from 0 for its heaviest."""
        heaviest_first = np.argsort(-self.weights, axis=1, kind="stable")
        return np.argsort(heaviest_first, axis=1)


def fit_swt(method: SWT, name: str, context: FitContext) -> Fitted:
    """Train a mask for every sense that has at least two labelled usages."""
    snapshot = context.full.snapshot
    senses = trainable_senses(context.full, snapshot.vocabulary.words())
    if not senses:
        raise InputError("No sense has two usages, so there is nothing to train masks on.")
    weights = weigh_senses(context.full, senses, method, context.progress, context.executor)
    masks = weights.masks(method)
    spec = mask_spec(name, method_name(method), masks, weights, len(snapshot))

    warning = None
    if method.threshold is not None and spec.axes < context.full_axes / 2:
        low, median = np.percentile(weights.weights, [5, 50])
        warning = (
            f"That threshold masks most axes. {low:.2g} would mask 5% of them, "
            f"and {median:.2g} half."
        )
    return Fitted(replace(spec, threshold=method.threshold), masks=masks, warning=warning)


def mask_spec(name: str, method: str, masks: Masks, weights: SenseWeights, usages: int) -> ViewSpec:
    """Describe a view of masks over so many `usages`.

    Masks save no space: the full vectors stay, and each is charged its share of the masks' bits.
    """
    senses, axes = masks.kept.shape
    mean_axes_kept = round(masks.kept.sum() / max(1, senses))
    mask_bytes = senses * math.ceil(axes / 8)
    return ViewSpec(
        name=name,
        method=method,
        axes=mean_axes_kept or axes,
        masked_bytes=_FLOAT16_BYTES * axes + math.ceil(mask_bytes / usages),
        fitted_on=f"{counted(weights.usages, 'labelled usage')} of {counted(senses, 'sense')}",
    )


def trainable_senses(
    full: VectorSpace, words: Iterable[str], excluded: Rows | None = None
) -> dict[SenseKey, Rows]:
    """Return the rows of each sense of `words` that has two usages, not counting `excluded`.

    A sense with one usage has no pair to learn from, and stays unmasked.
    """
    if not full.snapshot.labelled:
        raise InputError(
            "Sense masks need labelled usages, and the store has none. Index some with a `sense`, "
            "or set senses with `polyseme label`."
        )
    senses = {}
    for word in labelled_usages(full.snapshot, words, excluded):
        for sense, rows in word.by_sense().items():
            if len(rows) > 1:
                senses[sense] = rows
    return senses


def weigh_senses(
    full: VectorSpace,
    senses: dict[SenseKey, Rows],
    method: SWT,
    progress: Progress,
    executor: Executor = IN_PROCESS,
) -> SenseWeights:
    """Weigh every axis for each of `senses`, with the solver that `method` names."""
    tasks = batches(senses.items(), _TASK_VALUES // full.width)
    parts = [np.empty((0, full.width), np.float32)]
    with progress.bar("Training sense weights", len(senses)) as advance:
        for weights in executor.map(partial(_weigh_batch, full, method), tasks):
            parts.append(weights)
            advance(len(weights))
    usages = sum(len(rows) for rows in senses.values())
    return SenseWeights(list(senses), np.concatenate(parts), usages)


def solve_directly(units: Vectors) -> Vectors:
    """Return the derivative of each sense's mean cosine by the scale of each axis.

    Let a sense have the unit vectors u₁ … uₙ, with the sum t. If axis j is scaled by s, the mean
    cosine C over all pairs of different usages changes, at s = 1, by

        ∂C/∂s = 2 (tⱼ² - Σᵢ (uᵢ · t) uᵢⱼ²) / (n (n - 1))
    """
    totals = units.sum(axis=1)  # (senses, axes)
    alignments = (units @ totals[:, :, None]).transpose(0, 2, 1)  # uᵢ · t: (senses, 1, usages)
    counts = units.any(axis=2).sum(axis=1, keepdims=True)  # without the padding: (senses, 1)
    gains = totals**2 - (alignments @ units**2)[:, 0]
    return np.asarray(2 * gains / (counts * (counts - 1)), np.float32)


def train(units: Vectors, seed: int, schedule: Schedule) -> Vectors:
    """Train the weights by the paper's Algorithm 1, with the sign of its gradient corrected.

    The weights w start at 0. Each epoch draws a mask m, which is 0 for a few axes and 1 for the
    rest. With S(m) for the sum of a sense's cosines under that mask, it takes an AdaGrad step:

        g = (S(m) - S(1)) (m - 1) - l1 sign(w)
        w = w + rate g / √(the sum of g² over the epochs so far)

    So an axis loses weight when leaving it out brings the sense's usages closer together.
    """
    senses, _, axes = units.shape
    squares = units**2
    unmasked_sums = _cosine_sums(units, squares, np.ones((senses, axes), np.float32))
    weights = np.zeros((senses, axes), np.float32)
    squared_gradients = np.zeros((senses, axes), np.float32)
    # Every sense gets the same draws, so its weights do not depend on the senses beside it.
    rng = np.random.default_rng(seed)
    for epoch in range(schedule.epochs):
        mask = _draw_mask(weights, epoch, schedule, rng)
        gains = _cosine_sums(units, squares, mask) - unmasked_sums
        gradient = gains[:, None] * (mask - 1) - schedule.l1 * np.sign(weights)
        squared_gradients += gradient**2
        weights += schedule.rate * gradient / (_EPSILON + np.sqrt(squared_gradients))
    return weights


def _weigh_batch(full: VectorSpace, method: SWT, senses: list[tuple[SenseKey, Rows]]) -> Vectors:
    """Return the weights of one task's senses, of shape (senses, axes)."""
    groups = [vectors for _, vectors in full.grouped(senses)]
    axes = groups[0].shape[1]
    weights = np.empty((len(groups), axes), np.float32)
    for block in _blocks_of_like_size([len(group) for group in groups], axes):
        units = _padded_units([groups[number] for number in block])
        if method.solver == "direct":
            weights[block] = solve_directly(units)
        else:
            weights[block] = train(units, method.seed, Schedule())
    return weights


def _blocks_of_like_size(sizes: Sequence[int], axes: int) -> Iterator[list[int]]:
    """Yield the numbers of senses to solve together, largest first, so that little is padding."""
    waiting = sorted(range(len(sizes)), key=lambda number: -sizes[number])
    while waiting:
        largest = sizes[waiting[0]]
        count = max(1, _BLOCK_VALUES // (largest * axes))
        yield waiting[:count]
        waiting = waiting[count:]


def _padded_units(groups: Sequence[Vectors]) -> Vectors:
    """Stack groups of vectors as (groups, usages, axes), at unit length and padded with zeros."""
    largest = max(len(group) for group in groups)
    padded = np.zeros((len(groups), largest, groups[0].shape[1]), np.float32)
    for number, group in enumerate(groups):
        padded[number, : len(group)] = group
    norms = np.linalg.norm(padded, axis=2, keepdims=True)
    return np.asarray(padded / norms.clip(_SMALLEST_NORM))


def _draw_mask(
    weights: Vectors, epoch: int, schedule: Schedule, rng: np.random.Generator
) -> Vectors:
    """Draw each sense's mask for one epoch: 0 for the axes left out, and 1 for the rest.

    An exploring epoch leaves out every axis with the same chance. The others leave out an axis
    with a chance in proportion to exp(-w / std(w)), so mostly those that weigh little.
    """
    axes = weights.shape[1]
    # The largest of log-probabilities plus Gumbel noise are a sample without replacement.
    keys = rng.gumbel(size=(1, axes)).astype(np.float32)
    is_exploring = rng.random() < schedule.random_chance or epoch < schedule.exploring_epochs
    if not is_exploring:
        keys = keys - weights / (weights.std(axis=1, keepdims=True) + _EPSILON)
    left_out = max(1, round(schedule.masked_share * axes))
    cutoffs = np.partition(keys, -left_out, axis=1)[:, -left_out, None]
    return np.broadcast_to(keys < cutoffs, weights.shape).astype(np.float32)


def _cosine_sums(units: Vectors, squares: Vectors, mask: Vectors) -> Vectors:
    """Return each sense's sum of cosines over all ordered pairs of its usages, under its mask.

    For n unit vectors v, that sum is |Σ v|² - n, so no pair is ever formed. `squares` is
    `units**2`, and `mask` has the shape (senses, axes).
    """
    norms = np.sqrt(squares @ mask[:, :, None]).transpose(0, 2, 1)  # (senses, 1, usages)
    is_usage = norms > 0
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=is_usage)
    totals = (scales @ units)[:, 0] * mask  # Σ v: (senses, axes)
    counts = is_usage.sum(axis=(1, 2), dtype=np.float32)
    return np.asarray((totals**2).sum(axis=1) - counts)
