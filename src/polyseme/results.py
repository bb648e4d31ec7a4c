"""What the API returns. `to_dict()` is exactly what the command prints with `--json`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import msgspec

from polyseme.types import EncoderSpec, Measure, Metric, Span, Usage

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")


class Result:
    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each of `rows`, or a single row for a result that has none."""
        import pandas as pd

        fields = self.to_dict()
        return pd.DataFrame(fields.get("rows", [fields]))


@dataclass(frozen=True, kw_only=True)
class Table(Result, Generic[Row]):
    rows: tuple[Row, ...]  # subclasses repeat it with their type, which OpenAPI needs

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]


@dataclass(frozen=True, kw_only=True)
class Skipped:
    reason: str
    count: int
    example: str


@dataclass(frozen=True, kw_only=True)
class IndexResult(Result):
    added: int
    skipped: int
    skip_reasons: tuple[Skipped, ...]
    over_cap: int
    usages: int
    replaced: int  # usages of changed files that were taken out
    undated: int  # documents
    duplicates: int
    report: str | None  # the file that lists those, and what was skipped


class LabelCount(int):
    """The number of usages that `Store.label` has set."""

    changed: int = 0  # those among them that had another sense before


@dataclass(frozen=True, kw_only=True)
class Damage:
    path: str
    problem: str
    remedy: str
    usages: int = 0  # that a repair would drop


@dataclass(frozen=True, kw_only=True)
class Verification(Table[Damage]):
    rows: tuple[Damage, ...]
    ok: bool
    checked: int
    bytes_checked: int
    set_aside: str | None = None  # the folder where a repair has put what it dropped


@dataclass(frozen=True, kw_only=True)
class ViewInfo(Result):
    name: str
    method: str
    axes: int
    dtype: str
    bytes_per_vector: int
    bytes_on_disk: int
    fitted_on: str | None
    variance_kept: float | None


@dataclass(frozen=True, kw_only=True)
class Info(Result):
    usages: int
    labelled: int
    words: int
    corpora: dict[str, int]
    groupings: dict[str, int]
    years: tuple[int, int] | None
    language: str
    encoder: EncoderSpec
    default_view: str
    views: tuple[ViewInfo, ...]
    segments: int
    bytes_on_disk: int
    format: int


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
