"""What a job has read, in the terms that a user checks: formats, dates, columns and strata."""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from polyseme.indexer.plan import Plan
from polyseme.indexer.planning.strata import Strata
from polyseme.results.store import DatesTaken
from polyseme.store.tables import METADATA_PREFIX, distinct_tuples, metadata_fields
from polyseme.text.dates import day_range

_UNTOLD = "the files"


class Summary(NamedTuple):
    """The fields of `IndexResult` that describe the input."""

    formats: dict[str, int]
    dates: tuple[DatesTaken, ...]
    columns: tuple[str, ...]
    words_read: int
    strata: tuple[str, ...]


def summarise(plan: Plan, strata: Strata | None) -> Summary:
    """Describe the files of a plan. `strata` are those of its cap, if it has one."""
    readable = (source for source, tally in plan.tallies.items() if tally.is_complete)
    columns: dict[str, None] = {}
    dated: set[tuple[str | None, int, str | None]] = set()
    stratum_names: set[str | None] = set()
    words_read = 0
    for passages in plan.passages():
        columns |= dict.fromkeys(_filled_columns(passages))
        dated |= distinct_tuples(passages.select(["dated_by", "input", "date"]))
        words_read += int(passages["tokens"].to_numpy().sum())
        if strata:
            stratum_names.update(strata.of(passages).unique().to_pylist())
    return Summary(
        formats=dict(Counter(source.format.name for source in readable)),
        dates=_dates_taken(dated),
        columns=tuple(columns),
        words_read=words_read,
        strata=tuple(sorted(filter(None, stratum_names))),
    )


def _filled_columns(passages: pa.Table) -> list[str]:
    return [
        name.removeprefix(METADATA_PREFIX)
        for name in metadata_fields(passages.column_names)
        if passages[name].null_count < len(passages)
    ]


def _dates_taken(dated: set[tuple[str | None, int, str | None]]) -> tuple[DatesTaken, ...]:
    """Sum up each origin of dates, given the origin, the file and the date of each passage."""
    files: dict[str, set[int]] = {}
    dates: dict[str, set[str]] = {}
    for origin, file, date in dated:
        if date:
            files.setdefault(origin or _UNTOLD, set()).add(file)
            dates.setdefault(origin or _UNTOLD, set()).update(date.split(".."))
    return tuple(
        DatesTaken(
            origin=origin,
            files=len(files[origin]),
            first=min(dates[origin], key=day_range),
            last=max(dates[origin], key=day_range),
        )
        for origin in sorted(dates)
    )
