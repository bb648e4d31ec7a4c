"""Sense Weight Training (Jiang, Yang and Choi): how much each axis holds a sense together.

Both solvers take senses of like size together, as unit vectors padded with rows of zeros, and
give a weight for each sense and axis.
"""

from dataclasses import dataclass

import numpy as np

from polyseme.types import Mask, Vectors

_EPSILON = 1e-8


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 300
    exploring_epochs: int = 100
    masked_share: float = 0.05  # in each epoch
    random_chance: float = 0.5  # of a random mask, after the exploring epochs
    rate: float = 0.1
    l1: float = 0.01


def solve_directly(units: Vectors) -> Vectors:
    """The derivative of the mean within-sense cosine by each axis's scale."""
    total = units.sum(axis=1)
    alignment = units @ total[:, :, None]
    count = units.any(axis=2).sum(axis=1, keepdims=True)
    gain = total**2 - (alignment.transpose(0, 2, 1) @ units**2)[:, 0]
    return np.asarray(2 * gain / (count * (count - 1)), np.float32)


def train(units: Vectors, seed: int, schedule: Schedule) -> Vectors:
    """The paper's Algorithm 1, with the sign of its gradient corrected."""
    senses, _, axes = units.shape
    masked_count = max(1, round(schedule.masked_share * axes))
    squares = units**2
    before = _cosine_sums(units, squares, np.ones((senses, axes), np.float32))
    weights, history = np.zeros((2, senses, axes), np.float32)
    # Every sense gets the same draws, so its weights do not depend on the company it is in.
    rng = np.random.default_rng(seed)
    for epoch in range(schedule.epochs):
        # The largest of log-probabilities plus Gumbel noise are a sample without replacement.
        keys = rng.gumbel(size=(1, axes)).astype(np.float32)
        if rng.random() >= schedule.random_chance and epoch >= schedule.exploring_epochs:
            keys = keys - weights / (weights.std(axis=1, keepdims=True) + _EPSILON)
        mask = np.broadcast_to(~_largest(keys, masked_count), weights.shape).astype(np.float32)
        gain = _cosine_sums(units, squares, mask) - before
        gradient = gain[:, None] * (mask - 1) - schedule.l1 * np.sign(weights)
        history += gradient**2
        weights += schedule.rate * gradient / (_EPSILON + np.sqrt(history))
    return np.asarray(weights)


def _cosine_sums(units: Vectors, squares: Vectors, mask: Vectors) -> Vectors:
    """The sum of cosines over all pairs, which is |sum of unit vectors|^2 less their number."""
    norms = np.sqrt(squares @ mask[:, :, None]).transpose(0, 2, 1)
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    total = (scales @ units)[:, 0] * mask
    return np.asarray((total**2).sum(axis=1) - (norms > 0).sum(axis=(1, 2), dtype=np.float32))


def _largest(keys: Vectors, count: int) -> Mask:
    return np.asarray(keys >= np.partition(keys, -count, axis=1)[:, -count, None])
