"""The options of training and of each query, with their defaults and checks.

The methods of `Store` and `View`, the commands and the HTTP requests all take their defaults from
here, as in `k: int = NeighborsOptions.k`. The methods' docstrings say what each option means.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from polyseme.api.base_options import Options
from polyseme.encoder.spec import Layers
from polyseme.errors import InputError, option
from polyseme.old_checks import require_choice
from polyseme.types import (
    CLASSIFIERS,
    LEAST_FIT,
    MEASURES,
    METRICS,
    PERMUTES,
    USAGE_ORDERS,
    WORD_ORDERS,
    Classifier,
    Device,
    Measure,
    Metric,
    PathLike,
    Permute,
    UsageOrder,
    Vectors,
    WordOrder,
)

DEFAULT_DEVICE: Device = "auto"
DEFAULT_LANGUAGE = "en"
# How many labelled usages `disambiguate` shows for a sentence. For a file it shows none.
EVIDENCE_FOR_A_SENTENCE = 3
LONGEST_MEANING = 500  # characters


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    """The options of `train_encoder`."""

    model: PathLike | None = None
    layers: Layers | None = None
    teacher: PathLike | None = None
    dictionary: PathLike | None = None
    wordnet: PathLike | None = None
    epochs: int = 2
    learning_rate: float | None = None
    seed: int = 0
    language: str = DEFAULT_LANGUAGE
    columns: Mapping[str, str] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self._require_whole("epochs", least=0)
        self._require_whole("seed", least=0)
        if self.seed >= 2**64:  # torch takes no more
            raise InputError(f"{option('seed')} must be below 2**64.")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise InputError(
                f"{option('learning_rate')} must lie between 0 and 1, as 3e-4 does, and not be "
                f"{self.learning_rate:g}."
            )
        _require_one_dictionary(self.dictionary, self.wordnet)


@dataclass(frozen=True, kw_only=True)
class TagOptions(Options):
    """The options of `Store.tag`."""

    words: Sequence[str] | None = None
    dictionary: PathLike | None = None
    wordnet: PathLike | None = None
    min_fit: float = LEAST_FIT

    def __post_init__(self) -> None:
        _require_one_dictionary(self.dictionary, self.wordnet)
        if not 0 <= self.min_fit <= 1:
            raise InputError(f"{option('min_fit')} must lie between 0 and 1.")


def _require_one_dictionary(dictionary: PathLike | None, wordnet: PathLike | None) -> None:
    if dictionary is not None and wordnet is not None:
        raise InputError(f"Give {option('dictionary')} or {option('wordnet')}, but not both.")


@dataclass(frozen=True, kw_only=True)
class QueryOptions(Options):
    """What every query of a view takes."""

    metric: Metric = "cosine"
    within: Sequence[str] | None = None

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, METRICS)


@dataclass(frozen=True, kw_only=True)
class NeighborsOptions(QueryOptions):
    """The options of `View.neighbors`."""

    sentence: Sequence[str] | None = None
    id: Sequence[str] | None = None
    input: Sequence[Path] | None = None
    vector: Vectors | None = None
    corpus: str | None = None
    word: str | None = None
    k: int = 10
    exact: bool = False
    rerank: bool = False

    def __post_init__(self) -> None:
        self._require_whole("k", least=1)
        starts = [start for start in (self.sentence, self.id, self.input) if start is not None]
        if self.vector is not None and starts:
            raise InputError(f"Give {option('vector')} without a sentence, an id or an input file.")
        if self.vector is None and len(starts) != 1:
            raise InputError(
                "Give a sentence with a [target], the id of a usage, or an input file."
            )
        if self.corpus is not None and self.id is None:
            raise InputError(
                f"A corpus only says where to find an id. To search one, use {option('within')}."
            )
        super().__post_init__()


def check_classifier(
    classifier: Classifier, dictionary: PathLike | None, metric: Metric | None
) -> None:
    """Refuse an unknown classifier, and a dictionary or a metric that it can't use."""
    require_choice("classifier", classifier, CLASSIFIERS)
    if classifier != "definition" and dictionary is not None:
        raise InputError(f"A dictionary needs {option('classifier', 'definition')}.")
    if classifier == "definition":
        _require_cosine(metric)


def _require_cosine(metric: Metric | None) -> None:
    if metric == "euclidean":
        raise InputError(f"Definitions are compared by cosine. Leave out {option('metric')}.")


@dataclass(frozen=True, kw_only=True)
class DisambiguateOptions(QueryOptions):
    """The options of `View.disambiguate`."""

    sentence: Sequence[str] | None = None
    input: Sequence[Path] | None = None
    word: str | None = None
    pos: str | None = None
    k: int = 5
    classifier: Classifier = "word"
    wordnet: PathLike | None = None
    dictionary: PathLike | None = None
    fallback: bool = True
    evidence: int | None = None

    def __post_init__(self) -> None:
        check_classifier(self.classifier, self.dictionary, self.metric)
        if (self.sentence is None) == (self.input is None):
            raise InputError("Give either a sentence with a [target], or an input file.")
        if self.input is not None and (self.word or self.pos):
            raise InputError("word and pos describe a sentence. In a file they are columns.")
        if self.within and self.classifier == "definition":
            raise InputError(f"Definitions need no labelled usages. Leave out {option('within')}.")
        super().__post_init__()
        if self.evidence is not None:
            self._require_whole("evidence", least=0)
        self._require_whole("k", least=1)

    @property
    def evidence_count(self) -> int:
        """The number of labelled usages to return with each sense."""
        if self.evidence is not None:
            return self.evidence
        return EVIDENCE_FOR_A_SENTENCE if self.input is None else 0


@dataclass(frozen=True, kw_only=True)
class OverTimeOptions(QueryOptions):
    """What every query that compares periods takes."""

    control: str | None = None
    lemmatise: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_whole("seed", least=0)


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(OverTimeOptions):
    """What the queries that score and test change take."""

    measure: Measure = "apd"
    min_count: int = 5
    permute: Permute = "documents"

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, MEASURES)
        require_choice("permute", self.permute, PERMUTES)
        self._require_whole("min_count", least=1)
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(ScoringOptions):
    """The options of `View.change`."""

    words: Sequence[str] | None = None
    between: tuple[str, str]
    examples: int = 0
    test: bool = False
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_whole("examples", least=0)


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(OverTimeOptions):
    """What the queries that follow one word through many periods take."""

    word: str
    years: int | None = None
    periods: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.years is not None:
            self._require_whole("years", least=1)


@dataclass(frozen=True, kw_only=True)
class TimelineOptions(ScoringOptions, HistoryOptions):
    """The options of `View.timeline`."""

    measure: Measure = "energy"


@dataclass(frozen=True, kw_only=True)
class SensesOptions(HistoryOptions):
    """The options of `View.map`, which say what a word's senses and periods are."""

    between: tuple[str, str] | None = None
    senses: int | None = None
    clusters_only: bool = False
    names: Mapping[int, str] | None = None
    dictionary: PathLike | None = None
    wordnet: PathLike | None = None

    def __post_init__(self) -> None:
        _require_one_dictionary(self.dictionary, self.wordnet)
        has_bins = self.years is not None or self.periods is not None
        if self.between is not None and has_bins:
            raise InputError(f"Give two periods with {option('between')}, or bins, but not both.")
        super().__post_init__()
        if self.senses is not None:
            self._require_whole("senses", least=1)


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(SensesOptions):
    """The options of `View.explain`."""

    examples: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_whole("examples", least=0)


@dataclass(frozen=True, kw_only=True)
class DiscoverOptions(Options):
    """The options of `View.discover`."""

    between: tuple[str, str] | None = None
    within: Sequence[str] | None = None
    control: str | None = None
    min_count: int = 10
    unfiltered: bool = False
    dictionary: PathLike | None = None
    wordnet: PathLike | None = None
    permute: Permute = ScoringOptions.permute
    seed: int = OverTimeOptions.seed

    def __post_init__(self) -> None:
        _require_one_dictionary(self.dictionary, self.wordnet)
        require_choice("permute", self.permute, PERMUTES)
        self._require_whole("min_count", least=1)
        self._require_whole("seed", least=0)


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """What the queries that give their rows a page at a time take."""

    limit: int | None = None
    offset: int = 0

    def _check_page(self) -> None:
        self._require_whole("offset", least=0)
        if self.limit is not None:
            self._require_whole("limit", least=1)


@dataclass(frozen=True, kw_only=True)
class UsagesOptions(QueryOptions, PageOptions):
    """The options of `View.usages`."""

    word: str
    sense: str | None = None
    senses: int | None = None
    clusters_only: bool = ExplainOptions.clusters_only
    seed: int = OverTimeOptions.seed
    sort: UsageOrder | None = None
    near: str | None = None
    meaning: str | None = None
    corpus: str | None = None
    context: int = 0
    lemmatise: bool = OverTimeOptions.lemmatise

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_page()
        self._require_whole("context", least=0)
        self._require_whole("seed", least=0)
        self._require_text("sense", "near", "meaning")
        if self.senses is not None:
            self._require_whole("senses", least=1)
            if self.sense is None:
                raise InputError(
                    f"{option('senses')} is a number of clusters. Name the one to list, as in "
                    f"{option('sense', f'{self.word}.1')}."
                )
        require_choice("sort", self.order, USAGE_ORDERS)
        if self.meaning is not None:
            self._check_meaning(self.meaning)
        elif self.order == "meaning":
            raise InputError(f"Say with {option('meaning')} what the word should mean.")
        if self.near is None and self.order == "nearness":
            raise InputError(f"Say with {option('near')} which usage the lines should be near.")
        if self.near is not None and self.order != "nearness":
            raise InputError(f"{option('near')} sorts by nearness. Leave out {option('sort')}.")
        if self.near is None and self.corpus is not None:
            raise InputError(
                f"A corpus only says where to find an id. To list one, use {option('within')}."
            )

    @property
    def order(self) -> UsageOrder:
        """What the lines are sorted by."""
        if self.sort:
            return self.sort
        if self.meaning is not None:
            return "meaning"
        return "date" if self.near is None else "nearness"

    def _check_meaning(self, meaning: str) -> None:
        name = option("meaning")
        if self.near is not None:
            raise InputError(f"{name} and {option('near')} both sort the lines. Give one of them.")
        if self.order != "meaning":
            raise InputError(f"{name} sorts by meaning. Leave out {option('sort')}.")
        _require_cosine(self.metric)
        if len(meaning) > LONGEST_MEANING:
            raise InputError(
                f"{name} has {len(meaning):,} characters, and may have {LONGEST_MEANING}. "
                "Give one short definition."
            )
        if not any(map(str.isalnum, meaning)):
            raise InputError(
                f"{name} has no words. Give a definition, such as 'a message sent by telegraph'."
            )


@dataclass(frozen=True, kw_only=True)
class WordsOptions(PageOptions):
    """The options of `View.words`."""

    words: Sequence[str] | None = None
    within: Sequence[str] | None = None
    years: int | None = None
    periods: Sequence[str] | None = None
    min_count: int = 1
    sort: WordOrder = "frequency"

    def __post_init__(self) -> None:
        self._check_page()
        self._require_whole("min_count", least=1)
        require_choice("sort", self.sort, WORD_ORDERS)
        if self.years is not None:
            self._require_whole("years", least=1)
