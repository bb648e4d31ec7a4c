"""The ways to compress, as a user names them."""

import math
from dataclasses import dataclass
from fractions import Fraction

from polyseme.errors import InputError, require_choice, whole_number
from polyseme.types import DTYPES, Dtype


@dataclass(frozen=True, kw_only=True)
class Method:
    """The size of a view, as a `percent` of all axes or a number of `axes`, and its storage."""

    percent: float | None = None
    axes: int | None = None
    dtype: Dtype = "float16"

    def __post_init__(self) -> None:
        if (self.percent is None) == (self.axes is None):
            raise InputError("Give the size as either a percent or a number of axes.")
        if self.percent is not None and not 0 < self.percent <= 100:
            raise InputError(f"percent must be above 0 and at most 100, not {self.percent:g}.")
        for name, least in (("axes", 1), ("seed", 0)):
            if (value := getattr(self, name, None)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least))
        require_choice("dtype", self.dtype, DTYPES)


@dataclass(frozen=True, kw_only=True)
class PCA(Method):
    """The principal axes of greatest variance. `whiten` scales each to unit variance."""

    whiten: bool = False


@dataclass(frozen=True, kw_only=True)
class ICA(Method):
    """The most skewed of the independent axes."""

    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class RandomProjection(Method):
    """Random orthogonal axes: the control that a fitted method has to beat."""

    seed: int = 0


METHODS: dict[str, type[Method]] = {"pca": PCA, "ica": ICA, "random": RandomProjection}
WHITENED = "pca-whitened"


def method_name(method: Method) -> str:
    if isinstance(method, PCA) and method.whiten:
        return WHITENED
    for name, kind in METHODS.items():
        if isinstance(method, kind):
            return name
    raise InputError(f"{method!r} is not a method. Pass one such as PCA(percent=10).")


def axes_kept(method: Method, full_axes: int) -> int:
    axes = method.axes or math.floor(full_axes * Fraction(str(method.percent)) / 100)
    if not 1 <= axes <= full_axes:
        raise InputError(f"That size is {axes} axes. Choose from 1 to the store's {full_axes}.")
    return axes
