"""What `timeline` and `explain` return."""

from dataclasses import dataclass
from typing import Literal, Self, cast

from polyseme.files.paths import as_path
from polyseme.reports.usage_file import LabelledUsages
from polyseme.results.base import Table
from polyseme.types import Measure, Metric, PathLike, Usage

Status = Literal["ok", "not enough data"]


@dataclass(frozen=True, kw_only=True)
class Bin:
    period: str
    n: int
    documents: int
    status: Status
    score: float | None = None  # from the first period that has enough data
    low: float | None = None
    high: float | None = None
    step: float | None = None  # from the one before
    within: float | None = None


@dataclass(frozen=True, kw_only=True)
class ChangePoint:
    before: str
    after: str
    p: float
    least_p: float  # that so few documents allow

    @property
    def _claim(self) -> str:
        if self.least_p >= 0.05:
            return "There are too few documents to test for a change. The sharpest break is"
        if self.p >= 0.05:
            return "No change stands out. The sharpest break is"
        return "The likeliest change is"


@dataclass(frozen=True, kw_only=True)
class Timeline(Table[Bin]):
    rows: tuple[Bin, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    metric: Metric
    measure: Measure
    status: Status
    undated: int
    distances: tuple[tuple[float | None, ...], ...]
    change_point: ChangePoint | None

    def save_page(self, path: PathLike) -> None:
        """Write one HTML file that needs nothing else."""
        from polyseme.reports.pages import write_page

        write_page(as_path(path), "timeline", self)


@dataclass(frozen=True, kw_only=True)
class Cluster:
    number: int
    sense: str
    n: int
    counts: tuple[int, ...]  # in each period
    shares: tuple[float | None, ...]
    context_words: tuple[str, ...]
    earliest: tuple[Usage, ...]
    typical: tuple[Usage, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation(Table[Cluster]):
    rows: tuple[Cluster, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    metric: Metric
    status: Status
    undated: int
    periods: tuple[str, ...]
    counts: tuple[int, ...]

    def _of(self, members: LabelledUsages) -> Self:
        vars(self)["members"] = members  # no field, as it is no part of the JSON
        return self

    @property
    def _members(self) -> LabelledUsages:
        return cast(LabelledUsages, vars(self)["members"])

    def save_page(self, path: PathLike) -> None:
        """Write one HTML file that needs nothing else."""
        from polyseme.reports.pages import write_page

        write_page(as_path(path), "senses", self)

    def save_usages(self, path: PathLike) -> int:
        """Write every usage with its sense, as .csv or .jsonl, and return their number."""
        return self._members.save(as_path(path))
