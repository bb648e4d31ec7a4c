"""Sense Weight Training (Jiang, Yang and Choi): how much each axis holds a sense together.

Both solvers take `units`, of shape (senses, usages, axes): each sense's vectors at unit length,
padded with rows of zeros. Both return weights of shape (senses, axes). An axis weighs more the
more it adds to the cosines between a sense's usages.
"""

from dataclasses import dataclass

import numpy as np

from polyseme.types import Mask, Vectors

_EPSILON = 1e-8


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
    left_out = _is_among_largest(keys, max(1, round(schedule.masked_share * axes)))
    return np.broadcast_to(~left_out, weights.shape).astype(np.float32)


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


def _is_among_largest(keys: Vectors, count: int) -> Mask:
    """Mark the `count` largest keys of each row."""
    cutoffs = np.partition(keys, -count, axis=1)[:, -count, None]
    return np.asarray(keys >= cutoffs)
