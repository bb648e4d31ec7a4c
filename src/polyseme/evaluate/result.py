"""What an evaluation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from polyseme.errors import InputError
from polyseme.evaluate.plots import Plot
from polyseme.results import Table
from polyseme.types import EncoderSpec, Metric, PathLike

MEASURE_NAMES = {"f1": "F1", "auc": "AUC", "spearman": "Spearman", "overlap": "overlap"}
OTHER_MEASURES = {
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "auc": "AUC",
    "change_agreement": "change",
}


@dataclass(frozen=True, kw_only=True)
class Score:
    view: str
    method: str
    dtype: str
    saved: bool
    axes: int
    cut_to_rank: bool
    bytes_per_vector: int
    metric: Metric
    score: float | None  # None where the measure is undefined
    difference: float | None  # from full, under the same metric
    interval: tuple[float, float] | None  # 95%, of the difference
    query_seconds: float = field(compare=False)
    fitted_on: str | None
    precision: float | None = None
    recall: float | None = None
    accuracy: float | None = None
    threshold: float | None = None
    auc: float | None = None
    change_agreement: float | None = None


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    status: Literal["found", "keep full", "too little gold"]
    tolerance: float
    summary: str
    view: str | None = None
    metric: Metric | None = None
    command: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Table[Score]):
    task: str
    measure: str
    data: str
    items: int
    item_name: str
    encoder: EncoderSpec
    notes: tuple[str, ...]
    recommendation: Recommendation
    _plots: Callable[[], list[Plot]] | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        fields = Table.to_dict(replace(self, _plots=None))
        del fields["_plots"]
        return fields

    def save_report(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write one self-contained HTML page. `beside` is the same task on another store."""
        from polyseme.evaluate.report.page import write_page

        write_page(Path(path), self._and(beside))

    def save_figures(self, folder: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write each of the report's figures as PDF and PNG."""
        from polyseme.evaluate.report.page import write_figures

        write_figures(Path(folder), self._and(beside))

    def save_csv(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write the rows, with the encoder that each came from."""
        from polyseme.evaluate.report.tables import write_csv

        write_csv(Path(path), self._and(beside))

    def _and(self, other: "Evaluation | None") -> list["Evaluation"]:
        if other is None:
            return [self]
        mine, theirs = ((r.task, sorted({row.metric for row in r})) for r in (self, other))
        if mine != theirs or (self.task != "fidelity" and self.items != other.items):
            raise InputError(
                f"{self.task} on {self.items:,} {self.item_name} can't be shown beside "
                f"{other.task} on {other.items:,}. Give both the same task, data and metrics."
            )
        return [self, other]
