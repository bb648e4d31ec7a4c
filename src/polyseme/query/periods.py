"""Periods: the corpora, groupings or ranges of dates that queries compare or search in."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError
from polyseme.errors.wording import listing
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import day_range, parse_date
from polyseme.types import Mask

_COLUMNS = ("corpus", "grouping", "date")

_Day = tuple[float, ...]  # year, month and day, or an infinite year alone for an open end


class DateRange(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: _Day
    last: _Day

    def contains(self, first: _Day, last: _Day) -> bool:
        """Return whether all the days from `first` to `last` are in the range."""
        return self.first <= first and last <= self.last


@dataclass(frozen=True)
class Period:
    """The usages whose `column` has `value` or, for dates, lies in the range that it spells."""

    column: str
    value: str

    @property
    def qualified(self) -> str:
        """The name that can mean no other period, such as `corpus:old`."""
        return f"{self.column}:{self.value}"

    def holds(self, usages: pa.Table) -> Mask:
        """Return whether each of `usages` is in the period."""
        checkpoint()
        column = usages[self.column]
        date_range = self.date_range()
        if date_range is None:
            members = [self.value]
        else:
            # A usage dated only by its year is in a range that holds that whole year.
            dates = pc.unique(column).drop_null().to_pylist()
            members = [date for date in dates if date_range.contains(*day_range(date))]
        is_member: Mask = pc.is_in(column, pa.array(members, pa.string())).to_numpy()
        return is_member

    def date_range(self) -> DateRange | None:
        """Return the period's days, or None if it is not a range of dates."""
        return _parse_range(self.value) if self.column == "date" else None


def find_period(snapshot: Snapshot, name: str) -> Period:
    """Return the one period with usages that `name` means. A prefix like `corpus:` says which."""
    prefix, _, value = name.partition(":")
    if prefix in _COLUMNS and value:
        candidates = [Period(prefix, value)]
    else:
        candidates = [Period(column, name) for column in _COLUMNS]
    found = [period for period in candidates if _has_usages(snapshot, period)]
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(period.qualified for period in found)
        raise InputError(f"The period {name!r} is ambiguous. Write {choices}.")
    if any(period.date_range() for period in candidates):
        raise NotFoundError(f"The period {name} has no usages. {_periods_of(snapshot)}")
    raise NotFoundError(f"There is no period {name!r}. {_periods_of(snapshot)}")


def _periods_of(snapshot: Snapshot) -> str:
    """Return a sentence on what the store can be divided by."""
    corpora = listing(snapshot.counts("corpora"))
    groupings = listing(snapshot.counts("groupings"))
    years = snapshot.counts("years")
    dates = f"{min(years)}..{max(years)}" if years else "none"
    return f"The store has corpora: {corpora}; groupings: {groupings}; dates: {dates}."


def _has_usages(snapshot: Snapshot, period: Period) -> bool:
    if period.column == "corpus":
        return period.value in snapshot.counts("corpora")
    if period.column == "grouping":
        return period.value in snapshot.counts("groupings")
    date_range = period.date_range()
    if date_range is None:
        return False

    first_year = date_range.first[0]
    last_year = date_range.last[0]
    years = [year for year in snapshot.counts("years") if first_year <= year <= last_year]
    if any(date_range.contains((year, 1, 1), (year, 12, 31)) for year in years):
        return True
    # The manifest counts only whole years, so for a part of one the dates must be read.
    return any(
        period.holds(snapshot.table(rows, ["date"])).any()
        for segment, rows in snapshot.segments()
        if segment.years.keys() & years
    )


def _parse_range(text: str) -> DateRange | None:
    """Read a range such as `1850`, `1850..1899`, `..1899` or `1850-03..`, if `text` is one."""
    sides = [side.strip() for side in text.split("..", 1)]
    start = parse_date(sides[0])
    end = parse_date(sides[-1])
    has_a_bad_side = (sides[0] and not start) or (sides[-1] and not end)
    if has_a_bad_side or not (start or end):
        return None
    first_day = day_range(start)[0] if start else (-math.inf,)
    last_day = day_range(end)[1] if end else (math.inf,)
    return DateRange(first_day, last_day)
