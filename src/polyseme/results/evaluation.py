"""What an evaluation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.results.base import Table
from polyseme.results.plots import Plot
from polyseme.types import EncoderSpec, Metric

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

    def require_same_data(self, other: "Evaluation") -> None:
        """Refuse an evaluation that can't be shown beside this one.

        Raises:
            InputError: If the two differ in their task, their metrics or what they scored.
        """
        if self._basis() != other._basis() or self.missing != other.missing:
            raise InputError(
                f"{self._basis()} can't be shown beside {other._basis()}. "
                "Score both on the same data."
            )

    def _basis(self) -> str:
        """Say what was scored, as in "change (cosine) on 46 words without ounce"."""
        metrics = " and ".join(sorted({row.metric for row in self.rows}))
        basis = f"{self.task} ({metrics})"
        # Fidelity has no gold to share: each store is compared with itself.
        if self.task != "fidelity":
            basis += f" on {self.items:,} {self.item_name}"
        if self.missing:
            basis += f" without {listing(self.missing)}"
        return basis
