"""Whether usages with neither label nor tag are in the senses that their word's other usages have.

A handful of labels must not lend their name to usages that are unlike them. So the question is put
for a whole cluster of such usages: do the known senses describe it about as well as it does itself?
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from polyseme.types import Doubles, Mask, Rows, Vectors

_FEWEST_EXAMPLES = 3  # that a sense needs to take in others
_MOST_EXCESS = 1.25  # of the squared distances, over those expected of the sense's own usages
_CLEAR_RATIO = 0.5  # of the squared distances to the nearest sense and the next


@dataclass(frozen=True)
class KnownSenses:
    """The senses that have enough usages to be recognised by.

    Attributes:
        indices: Which of all the senses these are.
        centres: Their means, in the shape (senses, axes).
        sizes: The usages that each mean is of.
        squares: The sum of those usages' squared distances from it.
    """

    indices: Rows
    centres: Vectors
    sizes: Rows
    squares: Doubles

    @classmethod
    def of(cls, senses: Iterable[Vectors]) -> "KnownSenses":
        """Summarise the vectors of each sense."""
        indices = []
        centres = []
        sizes = []
        squares = []
        for index, vectors in enumerate(senses):
            if len(vectors) >= _FEWEST_EXAMPLES:
                indices.append(index)
                centres.append(vectors.mean(axis=0))
                sizes.append(len(vectors))
                squares.append(_sum_of_squares(vectors))
        return cls(np.array(indices), np.array(centres), np.array(sizes), np.array(squares))

    def describe(self, cluster: Vectors) -> bool:
        """Say whether a cluster's usages are as near to these senses as their own would be.

        A new usage of a sense lies at an expected squared distance of v (1 + 1/n) from the mean of
        n others. The variance v is pooled over the sense and the cluster, as either may be small.
        """
        if not len(self.indices) or not len(cluster):
            return False
        distances = self._squared_distances(cluster)
        variances = (self.squares + _sum_of_squares(cluster)) / (self.sizes + len(cluster) - 2)
        expected = (variances * (1 + 1 / self.sizes))[distances.argmin(axis=1)]
        return bool(distances.min(axis=1).sum() <= _MOST_EXCESS * expected.sum())

    def assign(self, vectors: Vectors) -> tuple[Rows, Mask]:
        """Return the nearest sense of each vector, and whether it is clearly the nearest."""
        distances = self._squared_distances(vectors)
        ranked = np.sort(distances, axis=1)
        runner_up = ranked[:, 1] if len(self.indices) > 1 else np.inf
        return self.indices[distances.argmin(axis=1)], ranked[:, 0] <= _CLEAR_RATIO * runner_up

    def _squared_distances(self, vectors: Vectors) -> Doubles:
        """Return an array of shape (usages, senses)."""
        return np.stack([((vectors - centre) ** 2).sum(axis=1) for centre in self.centres], axis=1)


def _sum_of_squares(vectors: Vectors) -> float:
    return float(((vectors - vectors.mean(axis=0)) ** 2).sum())
