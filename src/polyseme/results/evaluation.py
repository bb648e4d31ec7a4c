"""What an evaluation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.files.outputs import output_file, output_folder
from polyseme.files.paths import as_path
from polyseme.results.base import Table
from polyseme.results.plots import Plot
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
    layer: int | None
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
    by_set: dict[str, float] | None = None
    by_pos: dict[str, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Baseline:
    name: str
    score: float
    by_set: dict[str, float]
    by_pos: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class MaskAnalysis:
    view: str
    frequent_senses: int
    cosine: dict[str, float | None]  # unmasked, masked and random
    held_out_cosine: dict[str, float | None]
    path_correlation: dict[str, float | None]  # unmasked and masked
    masked_by_pos: dict[str, float]
    masked_by_sense: dict[str, int]
    discarded_only_score: float | None


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    status: Literal["found", "keep full", "undecided"]
    tolerance: float
    summary: str
    view: str | None = None
    metric: Metric | None = None
    command: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Table[Score]):
    task: str
    measure: str
    store: str
    data: str
    items: int
    item_name: str
    encoder: EncoderSpec
    missing: tuple[str, ...]  # gold that was left out, on request
    notes: tuple[str, ...]
    recommendation: Recommendation
    baselines: tuple[Baseline, ...] = ()
    analyses: tuple[MaskAnalysis, ...] = ()
    _predictions: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    _plots: Callable[[], list[Plot]] | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        fields = Table.to_dict(replace(self, _plots=None, _predictions={}))
        return {name: value for name, value in fields.items() if not name.startswith("_")}

    def save_report(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write one self-contained HTML page. `beside` is the same task on another store."""
        from polyseme.reports.evaluation.page import write_page

        write_page(as_path(path), self._and(beside))

    def save_figures(self, folder: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write each of the report's figures as PDF and PNG."""
        from polyseme.reports.evaluation.page import write_figures

        write_figures(as_path(folder), self._and(beside))

    def save_csv(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write the rows, with the encoder that each came from."""
        from polyseme.reports.evaluation.tables import write_scores

        write_scores(as_path(path), self._and(beside))

    def save_predictions(self, folder: PathLike) -> None:
        """Write a key file for the official WSD scorer, for each view and metric."""
        if self.task != "wsd":
            raise InputError(f"Only wsd has predictions to save, not {self.task}.")
        for name, answers in self._predictions.items():
            path = output_folder(as_path(folder)) / f"{name.replace(':', '_')}.key.txt"
            with output_file(path) as draft:
                draft.write_text(
                    "".join(f"{id} {sense}\n" for id, sense in answers.items()), "utf-8"
                )

    def _and(self, other: "Evaluation | None") -> list["Evaluation"]:
        return comparable([self, other] if other is not None else [self])


def comparable(results: list[Evaluation]) -> list[Evaluation]:
    def basis(result: Evaluation) -> str:
        # Fidelity has no gold to share: each store is compared with itself.
        scored = "" if result.task == "fidelity" else f" on {result.items:,} {result.item_name}"
        without = f" without {listing(result.missing)}" if result.missing else ""
        metrics = " and ".join(sorted({row.metric for row in result}))
        return f"{result.task} ({metrics}){scored}{without}"

    first, last = results[0], results[-1]
    if (basis(first), first.missing) != (basis(last), last.missing):
        raise InputError(
            f"{basis(first)} can't be shown beside {basis(last)}. Score both on the same data."
        )
    return results
