"""Principal axes: centred, not whitened, by falling variance."""

from dataclasses import dataclass

import numpy as np

from polyseme.compress.moments import Moments
from polyseme.types import Doubles


@dataclass(frozen=True)
class PrincipalAxes:
    mean: Doubles
    directions: Doubles  # one column an axis
    variances: Doubles

    @classmethod
    def of(cls, moments: Moments) -> "PrincipalAxes":
        variances, directions = np.linalg.eigh(moments.scatter / max(1, moments.count - 1))
        variances, directions = variances[::-1].clip(0), directions[:, ::-1]
        return cls(moments.mean, with_fixed_signs(directions), variances)

    @property
    def rank(self) -> int:
        """The axes along which the vectors differ by more than their rounding to float16."""
        mean_square = (self.mean**2).mean() + self.variances.mean()
        return int((self.variances > mean_square * float(np.finfo(np.float16).eps) ** 2).sum())

    def whitening(self) -> Doubles:
        """The axes that have variance, each scaled to a variance of one."""
        return self.directions[:, : self.rank] / np.sqrt(self.variances[: self.rank])


def with_fixed_signs(directions: Doubles) -> Doubles:
    """An eigenvector's sign is arbitrary. Fix it, so that every machine gets the same view."""
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    return np.asarray(directions * np.sign(largest))
