"""The compression methods and their settings, as a user gives them to `Store.compress`."""

import math
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Annotated

from pydantic import Field, FiniteFloat

from polyseme.checks import Count, CountOrZero, Location, check_argument, one
from polyseme.errors import InputError, listing
from polyseme.types import Dtype, Solver

# The values of `SenseAxes.axes_from` that are not paths.
BUNDLED = "bundled"
LABELS = "labels"

# The names of the variants that count as methods of their own in views and evaluations.
WHITENED = "pca-whitened"
DIRECT = "swt-direct"


@dataclass(frozen=True, kw_only=True)
class Method:
    """The settings that all compression methods take.

    Give the size as either `percent` or `axes`.

    Attributes:
        percent: The share of the full vectors' axes to keep, above 0 and at most 100. The number
            of axes is rounded down.
        axes: The number of axes (dimensions) to keep.
        dtype: How to store each value: `float16` takes two bytes, and `int8` one.

    Raises:
        InputError: If there is not exactly one size, or a setting is out of range.
    """

    percent: Annotated[float, Field(gt=0, le=100)] | None = None
    axes: Count | None = None
    dtype: Dtype = "float16"

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not setting.default:
                value = check_argument(setting.name, value, setting.type)
                object.__setattr__(self, setting.name, value)
        sizes = self._sizes()
        given = [size for size in sizes.values() if size is not None]
        if len(given) != 1:
            raise InputError(f"Give the size as exactly one of: {listing(sizes)}.")

    def _sizes(self) -> dict[str, float | None]:
        """Return the settings that can give this method's size."""
        return {"percent": self.percent, "axes": self.axes}


@dataclass(frozen=True, kw_only=True)
class PCA(Method):
    """Principal component analysis, which keeps the directions in which usages vary most.

    It needs no sense labels, and suits searches for neighbours among different words.

    Attributes:
        whiten: Whether to scale each axis to unit variance, so that all count alike.

    Example:
        ```python
        store.compress(PCA(percent=10))
        ```
    """

    whiten: bool = False


@dataclass(frozen=True, kw_only=True)
class ICA(Method):
    """Independent component analysis, which keeps the most skewed of the independent axes.

    An axis is skewed if a few usages score high on it and most do not. The fit takes about a
    minute on 768 axes.

    Attributes:
        seed: Fixes the random choices of the fit.
    """

    seed: CountOrZero = 0


@dataclass(frozen=True, kw_only=True)
class RandomProjection(Method):
    """Random orthogonal axes: the control that a fitted method has to beat.

    Attributes:
        seed: Fixes the axes.
    """

    seed: CountOrZero = 0


@dataclass(frozen=True, kw_only=True)
class SWT(Method):
    """Sense Weight Training, which masks for each sense the axes that matter least to it.

    It needs labelled usages. Its view saves no space, and serves only `View.disambiguate` and
    `Store.evaluate_wsd`. Give the size as one of `percent`, `axes` and `threshold`.

    Attributes:
        threshold: Keep the axes of at least this weight, however many those are.
        solver: How to find the weights. `paper` trains them as Jiang, Yang and Choi do, and
            `direct` computes them in one step.
        seed: Fixes the random choices of the training.

    Example:
        ```python
        store.compress(SWT(percent=95))
        ```
    """

    threshold: FiniteFloat | None = None
    solver: Solver = "paper"
    seed: CountOrZero = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dtype != "float16":
            raise InputError("Sense masks store no vectors, so they take no dtype.")

    def _sizes(self) -> dict[str, float | None]:
        return super()._sizes() | {"threshold": self.threshold}


@dataclass(frozen=True, kw_only=True)
class SenseAxes(Method):
    """The directions in which a word's senses differ, learned from sense labels.

    Start with this method to compare the usages of one word, as for senses and change. Axes for
    the tuned models, BERT base and XLM-R base come with Polyseme, so those need no labels of yours.

    Attributes:
        axes_from: Where to get the axes. `"labels"` fits them on the store's labelled usages, and
            `"bundled"` takes those that come with Polyseme. A path names another store, or a file
            from `View.export_axes`. By default a model from `train_encoder` gets its own axes. Any
            other gets the labels if there are enough, and else the bundled axes.

    Example:
        ```python
        store.compress(SenseAxes(axes=32, dtype="int8"))
        ```
    """

    axes_from: Location | None = None


METHODS: dict[str, type[Method]] = {
    "sense": SenseAxes,
    "pca": PCA,
    "ica": ICA,
    "random": RandomProjection,
    "swt": SWT,
}

_KINDS = " or ".join(f"{kind.__name__}(...)" for kind in METHODS.values())
AnyMethod = Annotated[Method, one(tuple(METHODS.values()), _KINDS)]
SmallMethod = Annotated[SenseAxes | PCA, one(SenseAxes | PCA, "SenseAxes(...) or PCA(...)")]

SMALL_AXES = 32
SMALL = SenseAxes(axes=SMALL_AXES, dtype="int8")  # the view that a new store gets


def method_name(method: Method) -> str:
    """Return the name under which a store records the method."""
    if isinstance(method, PCA) and method.whiten:
        return WHITENED
    if isinstance(method, SWT) and method.solver == "direct":
        return DIRECT
    return next(name for name, kind in METHODS.items() if isinstance(method, kind))


def axes_kept(method: Method, full_axes: int) -> int:
    """Return the number of axes that the method keeps of a store's `full_axes`."""
    # A fraction is exact, where a float could fall just short of a whole number of axes.
    axes = method.axes or math.floor(full_axes * Fraction(str(method.percent)) / 100)
    if not 1 <= axes <= full_axes:
        raise InputError(f"That size is {axes} axes. Choose from 1 to the store's {full_axes}.")
    return axes
