"""The options of each evaluation, with their defaults and checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polyseme.api.base_options import Options
from polyseme.api.options import (
    DisambiguateOptions,
    ExplainOptions,
    ScoringOptions,
    check_classifier,
)
from polyseme.errors import InputError, option
from polyseme.old_checks import require_choice
from polyseme.types import (
    FIT_ONS,
    MEASURES,
    METRICS,
    Classifier,
    FitOn,
    Measure,
    Metric,
    PathLike,
)


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions(Options):
    """What every evaluation takes."""

    views: Sequence[str] | None = None
    metric: Metric | None = None
    fit_on: FitOn | None = None
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        if self.fit_on:
            require_choice("fit_on", self.fit_on, FIT_ONS)
        if not 0 <= self.tolerance <= 1:
            raise InputError(
                f"The tolerance is a loss of score from 0 to 1, not {self.tolerance:g}."
            )
        if self.metric is not None:
            require_choice("metric", self.metric, METRICS)

    @property
    def metrics(self) -> Sequence[Metric]:
        """The metrics to score under: the one that was named, or all."""
        return METRICS if self.metric is None else [self.metric]


@dataclass(frozen=True, kw_only=True)
class WsdOptions(EvaluationOptions):
    """The options of `Store.evaluate_wsd`, which scores the classifier of `disambiguate`."""

    data: Path
    gold: Path | None = None
    wordnet: PathLike | None = None
    dictionary: PathLike | None = None
    k: int = DisambiguateOptions.k
    classifier: Classifier = DisambiguateOptions.classifier
    fallback: bool = DisambiguateOptions.fallback
    by_layer: bool = False
    analyse: bool = False

    def __post_init__(self) -> None:
        self._require_whole("k", least=1)
        check_classifier(self.classifier, self.dictionary, self.metric)
        if self.classifier == "definition" and self.by_layer:
            raise InputError(f"A single layer has no definitions. Leave out {option('by_layer')}.")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class WicOptions(EvaluationOptions):
    """The options of `Store.evaluate_wic`."""

    data: Path
    gold: Path | None = None
    dev: Path | None = None
    dev_gold: Path | None = None
    allow_missing: bool = False


@dataclass(frozen=True, kw_only=True)
class ChangeGoldOptions(EvaluationOptions):
    """The options of `Store.evaluate_change`."""

    gold: Path
    between: tuple[str, str]
    binary_gold: Path | None = None
    allow_missing: bool = False
    measure: Measure = ScoringOptions.measure

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, MEASURES)
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class SenseGoldOptions(EvaluationOptions):
    """The options of `Store.evaluate_senses`."""

    gold: Path
    corpus: str | None = None
    allow_missing: bool = False
    seed: int = ExplainOptions.seed

    def __post_init__(self) -> None:
        self._require_whole("seed", least=0)
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class FidelityOptions(EvaluationOptions):
    """The options of `Store.evaluate_fidelity`."""

    between: tuple[str, str] | None = None
    k: int = 10
    tolerance: float = 0.2

    def __post_init__(self) -> None:
        self._require_whole("k", least=1)
        super().__post_init__()
