"""What a request may hold: the arguments of `View`'s methods, with limits and without paths."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from polyseme.types import Classifier, Measure, Metric, Permute

MOST_CHARACTERS, MOST_QUERIES, MOST_WORDS, MOST_NEIGHBOURS = 5000, 100, 1000, 200
MOST_EXAMPLES, MOST_SENSES = 20, 20

_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Text = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
Batch = Annotated[list[Text], Field(min_length=1, max_length=MOST_QUERIES), _one_or_many]
Words = Annotated[list[Text], Field(min_length=1, max_length=MOST_WORDS), _one_or_many]
Between = Annotated[list[Text], Field(min_length=2, max_length=2)]
Count = Annotated[int, Field(ge=1, le=10**9)]
K = Annotated[int, Field(ge=1, le=MOST_NEIGHBOURS)]
Examples = Annotated[int, Field(ge=0, le=MOST_EXAMPLES)]
SenseCount = Annotated[int, Field(ge=1, le=MOST_SENSES)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    view: Text | None = None
    metric: Metric = "cosine"

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"view"})


class NeighborsQuestion(Question):
    sentence: Batch | None = None
    id: Batch | None = None
    corpus: Text | None = None
    word: Text | None = None
    within: Batch | None = None
    k: K = 10
    exact: bool = False
    rerank: bool = False


class SenseQuestion(Question):
    sentence: Text
    word: Text | None = None
    pos: Text | None = None
    k: K = 5
    classifier: Classifier = "word"
    fallback: bool = True
    evidence: Examples = 3


class _OverTime(Question):
    lemmatise: bool = False
    seed: Seed = 0


class ChangeQuestion(_OverTime):
    words: Words | None = None
    between: Between
    measure: Measure = "apd"
    min_count: Count = 5
    examples: Examples = 0
    test: bool = False
    permute: Permute = "documents"


class _History(_OverTime):
    word: Text
    years: Count | None = None
    periods: Batch | None = None


class TimelineQuestion(_History):
    measure: Measure = "energy"
    min_count: Count = 5
    permute: Permute = "documents"


class ExplainQuestion(_History):
    between: Between | None = None
    senses: SenseCount | None = None
    examples: Examples = 2
