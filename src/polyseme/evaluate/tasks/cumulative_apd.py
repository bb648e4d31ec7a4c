"""A word's average pairwise distance (APD) on its first n axes, for many values of n.

Computing each n afresh would cost several times the evaluation itself. Here sums over the axes are
carried from one n to the next. `first` and `second` have the shape (usages, axes), `axis_counts`
is the rising values of n, and each result has one APD for each of them.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from polyseme.types import Doubles, Metric, Vectors

# Euclidean APD needs every pair of usages, so a period with more than this is sampled.
SAMPLE_SIZE = 500


def cumulative_apd(
    first: Vectors, second: Vectors, axis_counts: Sequence[int], metric: Metric
) -> Doubles:
    """Return the APD on the first n axes, for each n. Only a Euclidean one may be of a sample."""
    if metric == "cosine":
        return _cosine_apd(first, second, axis_counts)
    # Seeded for each word, so that every view is compared on the same usages.
    rng = np.random.default_rng(0)
    return _euclidean_apd(_sample(first, rng), _sample(second, rng), axis_counts)


def _sample(vectors: Vectors, rng: np.random.Generator) -> Vectors:
    if len(vectors) <= SAMPLE_SIZE:
        return vectors
    return vectors[rng.choice(len(vectors), SAMPLE_SIZE, replace=False)]


def _cosine_apd(first: Vectors, second: Vectors, axis_counts: Sequence[int]) -> Doubles:
    """Use APD = 1 - m . m', where m and m' are the means of each period's unit vectors."""
    products = _mean_unit_vectors(first, axis_counts) * _mean_unit_vectors(second, axis_counts)
    return np.asarray(np.maximum(1 - products.sum(axis=1), 0))


def _mean_unit_vectors(vectors: Vectors, axis_counts: Sequence[int]) -> Doubles:
    """Return a row for each n: the mean of the vectors, each cut to n axes and scaled to length 1.

    The shape is (axis counts, axes), with zeros past each row's n. A vector of zeros stays zero.
    """
    lengths = np.sqrt(_squared_lengths(vectors, axis_counts))
    weights = 1 / np.where(lengths > 0, lengths, np.inf)
    means = (weights @ vectors).astype(np.float64) / len(vectors)
    for mean, count in zip(means, axis_counts, strict=True):
        mean[count:] = 0
    return means


def _euclidean_apd(first: Vectors, second: Vectors, axis_counts: Sequence[int]) -> Doubles:
    """Use |a - b|^2 = |a|^2 + |b|^2 - 2 a . b, each term of which is a sum over the axes."""
    # Far from the origin, the terms would cancel and leave only rounding.
    centre = first.mean(axis=0)
    first = first - centre
    second = second - centre
    first_squares = _squared_lengths(first, axis_counts)
    second_squares = _squared_lengths(second, axis_counts)

    products = np.zeros((len(first), len(second)), np.float32)
    apds = np.empty(len(axis_counts))
    for step, added in enumerate(_added_axes(axis_counts)):
        products += first[:, added] @ second[:, added].T
        squares = first_squares[step][:, None] + second_squares[step] - 2 * products
        # Rounding can leave a square a little below zero.
        apds[step] = np.sqrt(np.abs(squares)).mean(dtype=np.float64)
    return apds


def _squared_lengths(vectors: Vectors, axis_counts: Sequence[int]) -> Vectors:
    """Return each vector's squared length on its first n axes, as (axis counts, usages)."""
    gains = [np.square(vectors[:, added]).sum(axis=1) for added in _added_axes(axis_counts)]
    return np.cumsum(gains, axis=0, dtype=np.float32)


def _added_axes(axis_counts: Sequence[int]) -> list[slice]:
    """Return the axes that each n adds to the one before it."""
    return [slice(start, stop) for start, stop in pairwise([0, *axis_counts])]
