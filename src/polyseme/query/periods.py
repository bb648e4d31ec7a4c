"""A period is a corpus, a grouping or a range of dates."""

import math
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError
from polyseme.errors.wording import listing
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import day_range, parse_date
from polyseme.types import Mask

_KINDS = ("corpus", "grouping", "date")
_Bounds = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Period:
    column: str
    value: str

    @property
    def qualified(self) -> str:
        return f"{self.column}:{self.value}"

    def holds(self, usages: pa.Table) -> Mask:
        checkpoint()
        column, members = usages[self.column], [self.value]
        if self.column == "date" and (bounds := _date_bounds(self.value)):
            # A usage dated only by its year is in a range that holds that whole year.
            days = {date: day_range(date) for date in pc.unique(column).drop_null().to_pylist()}
            members = [d for d, (lo, hi) in days.items() if bounds[0] <= lo and hi <= bounds[1]]
        mask: Mask = pc.is_in(column, pa.array(members, pa.string())).to_numpy()
        return mask


def find_period(snapshot: Snapshot, name: str) -> Period:
    candidates = [Period(kind, name) for kind in _KINDS]
    prefix, _, value = name.partition(":")
    if prefix in _KINDS and value:
        candidates = [Period(prefix, value)]
    fitting = [period for period in candidates if _has_usages(snapshot, period)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        choices = " or ".join(period.qualified for period in fitting)
        raise InputError(f"The period {name!r} is ambiguous. Write {choices}.")
    is_dates = candidates[-1].column == "date" and _date_bounds(candidates[-1].value)
    problem = f"The period {name} has no usages" if is_dates else f"There is no period {name!r}"
    years = snapshot.counts("years")
    raise NotFoundError(
        f"{problem}. The store has corpora: {listing(snapshot.counts('corpora'))}; "
        f"groupings: {listing(snapshot.counts('groupings'))}; "
        f"dates: {f'{min(years)}..{max(years)}' if years else 'none'}."
    )


def _has_usages(snapshot: Snapshot, period: Period) -> bool:
    if period.column != "date":
        return period.value in snapshot.counts(
            "corpora" if period.column == "corpus" else "groupings"
        )
    if (bounds := _date_bounds(period.value)) is None:
        return False
    years = [year for year in snapshot.counts("years") if bounds[0][0] <= year <= bounds[1][0]]
    if any(bounds[0] <= (year, 1, 1) and (year, 12, 31) <= bounds[1] for year in years):
        return True
    return any(
        period.holds(snapshot.table(rows, ["date"])).any()
        for segment, rows in snapshot.segments()
        if segment.years.keys() & years
    )


def _date_bounds(text: str) -> _Bounds | None:
    """The first and last day of `1850`, `1850..1899`, `..1899` or `1850-03..`."""
    sides = [side.strip() for side in text.split("..", 1)]
    first, last = dates = parse_date(sides[0]), parse_date(sides[-1])
    if not any(dates) or (sides[0] and not first) or (sides[-1] and not last):
        return None
    return day_range(first)[0] if first else (-math.inf,), day_range(last)[1] if last else (
        math.inf,
    )
