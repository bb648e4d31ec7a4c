"""The ways to compress, as a user names them."""

import math
from dataclasses import dataclass
from fractions import Fraction

from polyseme.errors import InputError, require_at_least


@dataclass(frozen=True, kw_only=True)
class PCA:
    """Keep the principal axes of greatest variance: a `percent` of all, or a number of `axes`."""

    percent: float | None = None
    axes: int | None = None

    def __post_init__(self) -> None:
        if (self.percent is None) == (self.axes is None):
            raise InputError("Give the size as either a percent or a number of axes.")
        if self.percent is not None and not 0 < self.percent <= 100:
            raise InputError(f"percent must be above 0 and at most 100, not {self.percent:g}.")
        if self.axes is not None:
            require_at_least("axes", self.axes, 1)


def axes_kept(method: PCA, full_axes: int) -> int:
    axes = method.axes or math.floor(full_axes * Fraction(str(method.percent)) / 100)
    if not 1 <= axes <= full_axes:
        raise InputError(f"That size is {axes} axes. Choose from 1 to the store's {full_axes}.")
    return axes
