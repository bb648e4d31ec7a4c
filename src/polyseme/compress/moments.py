"""Count, mean and scatter: what lets PCA stream over any number of vectors in one pass."""

from dataclasses import dataclass

import numpy as np

from polyseme.types import Doubles, Vectors


@dataclass(frozen=True)
class Moments:
    """The first two moments of some vectors x, in float64.

    Attributes:
        count: n, the number of vectors.
        mean: m = Σ x / n, of shape (axes,).
        scatter: S = Σ (x - m)(x - m)ᵀ, of shape (axes, axes).
    """

    count: int
    mean: Doubles
    scatter: Doubles

    @classmethod
    def of(cls, vectors: Vectors) -> "Moments":
        """Return the moments of `vectors`, of shape (count, axes)."""
        mean = vectors.mean(axis=0, dtype=np.float64)
        centred = vectors - mean
        return cls(len(vectors), mean, centred.T @ centred)

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets together, by Chan, Golub and LeVeque's exact update.

        With n = n₁ + n₂ and d = m₂ - m₁:

            m = m₁ + d n₂ / n
            S = S₁ + S₂ + d dᵀ n₁ n₂ / n
        """
        count = self.count + other.count
        shift = other.mean - self.mean
        mean = self.mean + shift * (other.count / count)
        between = np.outer(shift, shift) * (self.count * other.count / count)
        return Moments(count, mean, self.scatter + other.scatter + between)
