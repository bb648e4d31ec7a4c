"""Count, mean and scatter in float64. Merging them is exact, so one pass is enough."""

from dataclasses import dataclass

import numpy as np

from polyseme.types import Doubles, Vectors


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Doubles
    scatter: Doubles

    @classmethod
    def of(cls, vectors: Vectors) -> "Moments":
        mean = vectors.mean(axis=0, dtype=np.float64)
        centred = vectors - mean
        return cls(len(vectors), mean, centred.T @ centred)

    def merge(self, other: "Moments") -> "Moments":
        count, shift = self.count + other.count, other.mean - self.mean
        between = np.outer(shift, shift) * (self.count * other.count / count)
        mean = self.mean + shift * (other.count / count)
        return Moments(count, mean, self.scatter + other.scatter + between)
