"""The principal axes of some vectors, which PCA keeps and ICA starts from."""

from dataclasses import dataclass

import numpy as np

from polyseme.compress.moments import Moments
from polyseme.types import Doubles

_FLOAT16_EPSILON = float(np.finfo(np.float16).eps)


@dataclass(frozen=True)
class PrincipalAxes:
    """The eigenvectors of the covariance, by falling variance: S / (n - 1) = V diag(λ) Vᵀ.

    Attributes:
        mean: The mean vector, of shape (axes,).
        directions: V, of shape (axes, axes), with one unit column for each principal axis.
        variances: λ, of shape (axes,): the variance along each of those columns.
    """

    mean: Doubles
    directions: Doubles
    variances: Doubles

    @classmethod
    def of(cls, moments: Moments) -> "PrincipalAxes":
        """Return the principal axes of the vectors that have these moments."""
        covariance = moments.scatter / max(1, moments.count - 1)
        variances, directions = np.linalg.eigh(covariance)  # by rising variance
        return cls(moments.mean, with_fixed_signs(directions[:, ::-1]), variances[::-1].clip(0))

    @property
    def rank(self) -> int:
        """The number of axes along which the vectors differ by more than rounding to float16."""
        mean_square = (self.mean**2).mean() + self.variances.mean()
        rounding_variance = mean_square * _FLOAT16_EPSILON**2
        return int((self.variances > rounding_variance).sum())

    def projection(self) -> Doubles:
        """Return the directions that have variance, of shape (axes, rank)."""
        return self.directions[:, : self.rank]

    def whitening(self) -> Doubles:
        """Return V diag(λ)^-½, of shape (axes, rank), which gives each axis a variance of one."""
        return self.projection() / np.sqrt(self.variances[: self.rank])


def with_fixed_signs(directions: Doubles) -> Doubles:
    """Flip each column so that its largest entry is positive.

    An eigenvector's sign is arbitrary, and every machine should get the same view.
    """
    largest_rows = np.abs(directions).argmax(axis=0)
    largest = directions[largest_rows, np.arange(directions.shape[1])]
    return np.asarray(directions * np.sign(largest))
