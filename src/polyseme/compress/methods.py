"""The ways to compress, as a user names them."""

import math
from dataclasses import dataclass
from fractions import Fraction

from polyseme.errors import InputError
from polyseme.errors.checks import require_choice, whole_number
from polyseme.errors.wording import listing
from polyseme.types import DTYPES, SOLVERS, Dtype, PathLike, Solver

BUNDLED, LABELS = "bundled", "labels"


@dataclass(frozen=True, kw_only=True)
class Method:
    """The size of a view, as a `percent` of all axes or a number of `axes`, and its storage."""

    percent: float | None = None
    axes: int | None = None
    dtype: Dtype = "float16"

    def __post_init__(self) -> None:
        sizes = {
            name: getattr(self, name)
            for name in ("percent", "axes", "threshold")
            if hasattr(self, name)
        }
        if sum(size is not None for size in sizes.values()) != 1:
            raise InputError(f"Give the size as exactly one of: {listing(sizes)}.")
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


@dataclass(frozen=True, kw_only=True)
class SWT(Method):
    """A mask for each sense: the share of axes kept, or those that weigh at least `threshold`."""

    threshold: float | None = None
    solver: Solver = "paper"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("solver", self.solver, SOLVERS)
        if self.dtype != "float16":
            raise InputError("Sense masks store no vectors, so they take no dtype.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"threshold must be a finite number, not {self.threshold}.")


@dataclass(frozen=True, kw_only=True)
class SenseAxes(Method):
    """Axes learned from sense labels.

    `axes_from` is "labels" (the store's own), "bundled", another store or an exported axes file.
    By default it is the labels if there are enough, and else the bundled axes.
    """

    axes_from: PathLike | None = None


METHODS: dict[str, type[Method]] = {
    "sense": SenseAxes,
    "pca": PCA,
    "ica": ICA,
    "random": RandomProjection,
    "swt": SWT,
}
WHITENED, DIRECT = "pca-whitened", "swt-direct"


def method_name(method: Method) -> str:
    if isinstance(method, PCA) and method.whiten:
        return WHITENED
    if isinstance(method, SWT) and method.solver == "direct":
        return DIRECT
    for name, kind in METHODS.items():
        if isinstance(method, kind):
            return name
    raise InputError(f"{method!r} is not a method. Pass one such as PCA(percent=10).")


def axes_kept(method: Method, full_axes: int) -> int:
    axes = method.axes or math.floor(full_axes * Fraction(str(method.percent)) / 100)
    if not 1 <= axes <= full_axes:
        raise InputError(f"That size is {axes} axes. Choose from 1 to the store's {full_axes}.")
    return axes
