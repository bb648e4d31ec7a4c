"""What a word's labels teach: a correction to the scores that its senses start from.

It is a Bayesian multinomial logistic regression. Its features let labels move a sense's score
everywhere, along a direction, and near one line. docs/methods/senses.md says how they were weighed.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from polyseme.query.distances import unit
from polyseme.types import Doubles, Rows, Vectors

# The standard deviations, in log-odds, of the three kinds of correction before any label.
_EVERYWHERE = 1.3
_ALONG_A_DIRECTION = 2.0
_NEAR_A_LINE = 2.0
_REACH = 0.3  # the cosine distance at which a line's pull has fallen to 1/e
_MOST_LANDMARKS = 100  # the lines that can pull
_JITTER = 1e-3  # so that copies of a line can both be landmarks


class Lesson:
    """The correction that some lines of known sense suggest, and how unsure it is."""

    def __init__(
        self, centre: Vectors, points: Vectors, starts: Vectors, answers: Rows, weights: Doubles
    ) -> None:
        """Learn from lines: their vectors, their starting scores, their senses and their weights.

        `centre` is the mean of the word's vectors, which says nothing about a line's sense.
        """
        self._centre = centre
        self._landmarks = self.directions(points[:_MOST_LANDMARKS])
        spreads, axes = np.linalg.eigh(likeness(self._landmarks, self._landmarks))
        self._whitening = (axes / np.sqrt(spreads.clip(0) + _JITTER)).astype(np.float32)
        features = self._features(points).astype(np.float64)
        self._weights = _fitted(features, starts, answers, weights)

        # Laplace's approximation, with one covariance for all the senses.
        chances = softmax(starts + features @ self._weights)
        curvature = weights * (chances * (1 - chances)).sum(axis=1) / 2
        precision = np.eye(features.shape[1]) + features.T @ (features * curvature[:, None])
        self._spread = np.linalg.cholesky(np.linalg.inv(precision)).astype(np.float32)

    def for_senses(self, order: Sequence[int]) -> "Lesson":
        """Return the same lesson for some of the senses."""
        chosen = copy(self)
        chosen._weights = self._weights[:, order]
        return chosen

    def directions(self, points: Vectors) -> Vectors:
        """Return in which direction each line lies from the word's centre."""
        return unit(points - self._centre)

    def corrections(self, points: Vectors) -> tuple[Vectors, Vectors]:
        """Return what to add to each line's scores, and what to divide them by for its doubt."""
        features = self._features(points)
        variances = ((features @ self._spread) ** 2).sum(axis=1) + self._unreached(features)
        return features @ self._weights, np.sqrt(1 + np.pi / 8 * variances)

    def errors(self, points: Vectors, count: int, rng: np.random.Generator) -> Vectors:
        """Draw ways in which the corrections may be wrong, in the shape (draws, lines, senses)."""
        features = self._features(points)
        shared = rng.standard_normal((count, *self._weights.shape), np.float32)
        errors = features @ self._spread @ shared
        own = rng.standard_normal(errors.shape, np.float32)
        return np.asarray(errors + np.sqrt(self._unreached(features))[:, None] * own)

    def _features(self, points: Vectors) -> Vectors:
        directions = self.directions(points)
        everywhere = np.full((len(points), 1), _EVERYWHERE, np.float32)
        near = likeness(directions, self._landmarks) @ self._whitening
        return np.hstack([everywhere, _ALONG_A_DIRECTION * directions, _NEAR_A_LINE * near])

    def _unreached(self, features: Vectors) -> Vectors:
        """Return the variance of each line's own correction that no landmark accounts for."""
        near = features[:, features.shape[1] - len(self._landmarks) :]
        return np.asarray(_NEAR_A_LINE**2 - (near**2).sum(axis=1)).clip(0)


def likeness(directions: Vectors, others: Vectors) -> Vectors:
    """Return how much a label of one line says about another, from 0 to 1, for every pair."""
    return np.exp((directions @ others.T - 1) / _REACH)


def softmax(scores: Vectors | Doubles) -> Vectors:
    """Turn the scores along the last axis into probabilities."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _fitted(features: Doubles, starts: Vectors, answers: Rows, weights: Doubles) -> Vectors:
    """Return the likeliest weights, in the shape (features, senses)."""
    shape = features.shape[1], starts.shape[1]
    if not len(answers):
        return np.zeros(shape, np.float32)
    from scipy.optimize import minimize

    is_answer = answers[:, None] == np.arange(shape[1])

    def loss_and_gradient(flat: Doubles) -> tuple[float, Doubles]:
        chances = softmax(starts + features @ flat.reshape(shape))
        loss = flat @ flat / 2 - weights @ np.log(chances[is_answer])
        return loss, flat + (features.T @ ((chances - is_answer) * weights[:, None])).ravel()

    found = minimize(loss_and_gradient, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B")
    return np.asarray(found.x.reshape(shape), np.float32)
