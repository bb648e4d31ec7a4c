"""What building, checking and describing a store return."""

from dataclasses import dataclass

from polyseme.results.base import Result, Table
from polyseme.types import EncoderSpec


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
