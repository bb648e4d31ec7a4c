"""The data behind a task's figures. `report.figures` draws them."""

from dataclasses import dataclass

from polyseme.store.manifest import ViewSpec
from polyseme.types import Doubles, Mask, Metric, Rows, Vectors


@dataclass(frozen=True)
class Roc:
    positives: str  # what the curves detect
    gold: Mask
    scores: list[tuple[ViewSpec, dict[Metric, Doubles]]]


@dataclass(frozen=True)
class Cumulative:
    """Spearman's correlation over the first n axes."""

    curves: dict[str, tuple[list[int], dict[Metric, list[float]]]]  # by method


@dataclass(frozen=True)
class Differences:
    """How far the two usages of each pair lie apart on each of the first axes."""

    same: Mask
    by_method: dict[str, Vectors]


@dataclass(frozen=True)
class SensePicture:
    """Usages of frequent senses in two dimensions, before and after masking."""

    senses: list[str]
    labels: Rows
    points: dict[str, Doubles]


Plot = Roc | Cumulative | Differences | SensePicture
