"""What a request may hold: the arguments of `View`'s methods, with limits and without paths.

The names of the final classes are published in /openapi.json, as their docstrings would be.
"""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from polyseme.api.options import (
    EVIDENCE_FOR_A_SENTENCE,
    ChangeOptions,
    DisambiguateOptions,
    DiscoverOptions,
    ExplainOptions,
    NeighborsOptions,
    OverTimeOptions,
    QueryOptions,
    TimelineOptions,
    UsagesOptions,
    WordsOptions,
)
from polyseme.errors import Spelling
from polyseme.types import Classifier, Measure, Metric, Permute, UsageOrder, WordOrder

MOST_CHARACTERS = 5000  # in a sentence or any other string
MOST_IN_A_BATCH = 100  # sentences, ids or periods
MOST_WORDS = 1000
MOST_NEIGHBOURS = 200
MOST_ROWS = 1000  # of a page of lines or words
ROWS_BY_DEFAULT = 100
MOST_CONTEXT = 20  # sentences on each side of a line
MOST_EXAMPLES = 20
MOST_SENSES = 20
LARGEST_COUNT = 10**9  # of usages or years
SEED_LIMIT = 2**32  # every seed is below it


def _as_list(value: object) -> object:
    """Take a single string as a list of one."""
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
Batch = Annotated[
    list[Text], Field(min_length=1, max_length=MOST_IN_A_BATCH), BeforeValidator(_as_list)
]
Words = Annotated[list[Text], Field(min_length=1, max_length=MOST_WORDS), BeforeValidator(_as_list)]
TwoPeriods = Annotated[list[Text], Field(min_length=2, max_length=2)]
Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
NeighbourCount = Annotated[int, Field(ge=1, le=MOST_NEIGHBOURS)]
ExampleCount = Annotated[int, Field(ge=0, le=MOST_EXAMPLES)]
SenseCount = Annotated[int, Field(ge=1, le=MOST_SENSES)]
PageSize = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Offset = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]
ContextSize = Annotated[int, Field(ge=0, le=MOST_CONTEXT)]
Seed = Annotated[int, Field(ge=0, lt=SEED_LIMIT)]


class Question(BaseModel):
    """The fields that every query takes."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    view: Text | None = None
    within: Batch | None = None

    def arguments(self) -> dict[str, Any]:
        """Return the fields as the keyword arguments of a method of `View`."""
        return self.model_dump(exclude={"view"})


class _DistanceQuestion(Question):
    """The fields of every query that may compare vectors."""

    metric: Metric = QueryOptions.metric


class NeighborsQuestion(_DistanceQuestion):
    sentence: Batch | None = None
    id: Batch | None = None
    corpus: Text | None = None
    word: Text | None = None
    k: NeighbourCount = NeighborsOptions.k
    exact: bool = NeighborsOptions.exact
    rerank: bool = NeighborsOptions.rerank


class SenseQuestion(_DistanceQuestion):
    sentence: Text
    word: Text | None = None
    pos: Text | None = None
    k: NeighbourCount = DisambiguateOptions.k
    classifier: Classifier = DisambiguateOptions.classifier
    fallback: bool = DisambiguateOptions.fallback
    evidence: ExampleCount = EVIDENCE_FOR_A_SENTENCE


class _OverTimeQuestion(_DistanceQuestion):
    """The fields of every query that compares periods."""

    control: Text | None = None
    lemmatise: bool = OverTimeOptions.lemmatise
    seed: Seed = OverTimeOptions.seed


class ChangeQuestion(_OverTimeQuestion):
    words: Words | None = None
    between: TwoPeriods
    measure: Measure = ChangeOptions.measure
    min_count: Count = ChangeOptions.min_count
    examples: ExampleCount = ChangeOptions.examples
    test: bool = ChangeOptions.test
    permute: Permute = ChangeOptions.permute


class DiscoverQuestion(Question):
    between: TwoPeriods | None = None
    control: Text | None = None
    min_count: Count = DiscoverOptions.min_count
    unfiltered: bool = DiscoverOptions.unfiltered
    permute: Permute = DiscoverOptions.permute
    seed: Seed = DiscoverOptions.seed


class _HistoryQuestion(_OverTimeQuestion):
    """The fields of the queries that follow one word through many periods."""

    word: Text
    years: Count | None = None
    periods: Batch | None = None


class TimelineQuestion(_HistoryQuestion):
    measure: Measure = TimelineOptions.measure
    min_count: Count = TimelineOptions.min_count
    permute: Permute = TimelineOptions.permute


class ExplainQuestion(_HistoryQuestion):
    between: TwoPeriods | None = None
    senses: SenseCount | None = None
    clusters_only: bool = ExplainOptions.clusters_only
    examples: ExampleCount = ExplainOptions.examples


class UsagesQuestion(_DistanceQuestion):
    word: Text
    sense: Text | None = None
    senses: SenseCount | None = None
    clusters_only: bool = UsagesOptions.clusters_only
    seed: Seed = UsagesOptions.seed
    sort: UsageOrder | None = None
    near: Text | None = None
    meaning: Text | None = None
    corpus: Text | None = None
    context: ContextSize = UsagesOptions.context
    limit: PageSize = ROWS_BY_DEFAULT
    offset: Offset = UsagesOptions.offset
    lemmatise: bool = UsagesOptions.lemmatise


class WordsQuestion(Question):
    words: Words | None = None
    years: Count | None = None
    periods: Batch | None = None
    min_count: Count = WordsOptions.min_count
    sort: WordOrder = WordsOptions.sort
    limit: PageSize = ROWS_BY_DEFAULT
    offset: Offset = WordsOptions.offset


FIELD_NAMES = frozenset().union(
    NeighborsQuestion.model_fields,
    SenseQuestion.model_fields,
    ChangeQuestion.model_fields,
    DiscoverQuestion.model_fields,
    TimelineQuestion.model_fields,
    ExplainQuestion.model_fields,
    UsagesQuestion.model_fields,
    WordsQuestion.model_fields,
)


def spell_field(for_operator: Spelling, name: str, value: object) -> str:
    """Name an option as the field of a request, or else for whoever starts the server."""
    if name not in FIELD_NAMES:
        return for_operator(name, value)
    if value is None:
        return f"`{name}`"
    return f"`{name}={str(value).lower() if isinstance(value, bool) else value}`"
