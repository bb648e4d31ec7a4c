"""What the sweep needs of a task."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.results.evaluation import Baseline
from polyseme.results.plots import Plot
from polyseme.store.manifest import ViewSpec
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows


@dataclass
class Outcome:
    """One view under one metric."""

    values: Doubles = field(default_factory=lambda: np.empty(0))  # a row for each item
    others: dict[str, Any] = field(default_factory=dict)  # further fields of its `Score`
    answers: dict[str, str] | None = None  # senses by id
    seconds: float = 0.0

    @contextmanager
    def timing(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


@dataclass(frozen=True)
class Run:
    space: VectorSpace
    outcomes: dict[Metric, Outcome]

    def values(self) -> tuple[ViewSpec, dict[Metric, Doubles]]:
        return self.space.spec, {metric: found.values for metric, found in self.outcomes.items()}


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    task: str
    measure: str
    data: str
    items: int
    item_name: str
    fewest_items: int  # with fewer, a bootstrap interval says nothing
    missing: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    notes: tuple[str, ...] = ()


class Task(Protocol):
    about: TaskInfo

    def scored_vectors(self) -> FitData:
        """The vectors that the task scores. Their labels are no part of it."""

    def run(self, space: VectorSpace, outcomes: dict[Metric, Outcome]) -> None:
        """Fill in each outcome. The first call is for `full`."""

    def score(self, values: Doubles, items: Rows) -> Doubles:
        """The measure over `items`, or over each row of them."""

    def plots(self, runs: Sequence[Run]) -> list[Plot]: ...


def widest_of_each_method(runs: Sequence[Run]) -> list[Run]:
    """Smaller views of a method are the first axes of this one."""
    ordered = sorted(runs, key=lambda run: run.space.spec.bytes_per_vector)
    widest = {run.space.spec.method: run for run in ordered}
    return [widest[method] for method in dict.fromkeys(run.space.spec.method for run in runs)]
