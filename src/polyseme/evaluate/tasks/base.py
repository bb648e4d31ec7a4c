"""What the sweep needs of a task, and what a task gives back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from polyseme.compress.fitting import FitData
from polyseme.compress.methods import SWT
from polyseme.evaluate.settings import masks_not_scorable
from polyseme.results.evaluation import Baseline, MaskAnalysis
from polyseme.results.plots import Plot
from polyseme.store.manifest import ViewSpec
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """What a task scores. Attributes that are not listed here go into `Evaluation` as they are.

    Attributes:
        fewest_items: With fewer items than this, a bootstrap interval says nothing.
        shortage: How the recommendation begins when the items are too few to decide.
    """

    task: str
    measure: str
    data: str
    items: int
    item_name: str
    fewest_items: int
    shortage: str = "Too little gold"
    missing: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """What a task found for one view under one metric.

    The attributes from `precision` on are the task's secondary measures, as `Score` describes them.

    Attributes:
        values: A value, or a row of them, for each item. `Task.score` makes the main measure of
            these, on all the items and on each bootstrap resample.
        seconds: The time that the distances took.
        predictions: For WSD, the sense that each answered instance got, by id.
    """

    values: Doubles
    seconds: float
    predictions: dict[str, str] | None = None
    precision: float | None = None
    recall: float | None = None
    accuracy: float | None = None
    threshold: float | None = None
    auc: float | None = None
    change_agreement: float | None = None
    by_set: dict[str, float] | None = None
    by_pos: dict[str, float] | None = None
    b_cubed: float | None = None
    clusters: float | None = None
    gain_interval: tuple[float, float] | None = None
    b_cubed_gain_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class MeasuredView:
    """A view's vectors, and what a task found for them under each metric."""

    space: VectorSpace
    measurements: dict[Metric, Measurement]

    @property
    def spec(self) -> ViewSpec:
        """The view's name, method and size."""
        return self.space.spec

    @property
    def metrics(self) -> list[Metric]:
        """The metrics under which it was measured."""
        return list(self.measurements)


class Task(ABC):
    """Something to score views on. It has items, such as words or pairs, that can be resampled."""

    info: TaskInfo

    @abstractmethod
    def scored_vectors(self) -> FitData:
        """Return the full vectors that the task scores, to fit on. They come without labels."""

    @abstractmethod
    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        """Do the task with one view, under each metric. Views may come in any order."""

    @abstractmethod
    def score(self, values: Doubles, items: Rows) -> Doubles:
        """Return the main measure of a measurement's `values`, on the items at these positions.

        `items` has the shape (items,) for one score, or (resamples, items) for one a resample.
        """

    def masked_space(self, base: VectorSpace, method: SWT, name: str) -> VectorSpace:
        """Train sense masks for the vectors of `base`, if the task can score such masks."""
        raise masks_not_scorable(name)

    def analyses(self, views: Sequence[MeasuredView]) -> tuple[MaskAnalysis, ...]:
        """Return any analyses of the views that go beyond their scores."""
        return ()

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        """Return the data of the task's own figures. Every evaluation pays for computing it."""
        return ()


class Stopwatch:
    """The time spent on a task's distances, apart from reading the vectors."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add the time of the work inside to `seconds`."""
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
