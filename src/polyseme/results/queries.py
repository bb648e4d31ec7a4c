"""What `neighbors`, `disambiguate` and `change` return."""

from dataclasses import dataclass
from typing import Literal

from polyseme.results.base import Table
from polyseme.types import Measure, Metric, Span, Usage


@dataclass(frozen=True, kw_only=True)
class Neighbor(Usage):
    distance: float
    query: str  # the sentence or id that this is near to


@dataclass(frozen=True, kw_only=True)
class Neighbors(Table[Neighbor]):
    rows: tuple[Neighbor, ...]
    view: str
    metric: Metric
    word: str | None  # None for a corpus-wide search
    exact: bool
    reranked: bool


@dataclass(frozen=True, kw_only=True)
class Sense:
    id: str
    word: str
    sense: str | None
    source: Literal["knn", "fallback", "none"]
    gloss: str | None
    confidence: float | None
    evidence: tuple[Neighbor, ...]
    pos: str | None
    text: str
    start: int
    end: int
    spans: tuple[Span, ...] | None
    date: str | None
    document: str | None


@dataclass(frozen=True, kw_only=True)
class Senses(Table[Sense]):
    rows: tuple[Sense, ...]
    view: str
    metric: Metric


@dataclass(frozen=True, kw_only=True)
class WordChange:
    word: str
    score: float | None
    n_from: int
    n_to: int
    status: Literal["ok", "not enough data", "unknown word"]
    within_from: float | None = None  # the APD inside that period
    within_to: float | None = None
    documents_from: int = 0
    documents_to: int = 0
    flags: tuple[str, ...] = ()
    p: float | None = None
    q: float | None = None
    low: float | None = None  # the 95% interval of the score
    high: float | None = None
    forms: tuple[str, ...] = ()
    examples_from: tuple[Usage, ...] = ()
    examples_to: tuple[Usage, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Change(Table[WordChange]):
    rows: tuple[WordChange, ...]
    view: str
    metric: Metric
    measure: Measure
    between: tuple[str, str]
