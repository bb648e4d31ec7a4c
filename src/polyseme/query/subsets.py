"""Subsets: the usages that a query compares or searches in, chosen by their columns' values."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from polyseme.query.columns import Coded, Columns, all_rows, read_columns, values_of
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.date_ranges import Bound, DateRange
from polyseme.text.dates import day_range
from polyseme.types import Mask, Rows


@dataclass(frozen=True)
class Subset:
    """The usages that have each of some values, and whose dates lie in a range.

    Attributes:
        name: What results and messages call it.
        values: Pairs of a field, such as `corpus`, and the value that it must have.
        dates: The range, which must hold every day that a usage's date may stand for.
    """

    name: str
    values: tuple[tuple[str, str], ...] = ()
    dates: DateRange | None = None

    @classmethod
    def where(cls, field: str, value: str) -> "Subset":
        """Return the usages whose `field` has `value` or, for `date`, lies in that range."""
        if field == "date":
            return cls(value, dates=DateRange.parse(value))
        return cls(value, values=((field, value),))

    @classmethod
    def all_of(cls, name: str, subsets: Sequence["Subset"]) -> "Subset":
        """Return the usages that are in every one of `subsets`."""
        values = dict.fromkeys(pair for subset in subsets for pair in subset.values)
        ranges = [subset.dates for subset in subsets if subset.dates]
        if not ranges:
            return cls(name, tuple(values))
        first = max(dates.first for dates in ranges)
        last = min(dates.last for dates in ranges)
        return cls(name, tuple(values), DateRange(first, last))

    def within(self, other: "Subset | None") -> "Subset":
        """Return the part of the subset that is also in `other`, under the same name."""
        return self if other is None else Subset.all_of(self.name, [self, other])

    @property
    def qualified(self) -> str:
        """The name that can mean no other subset, such as `corpus:old` for `old`."""
        if len(self.values) == 1 and not self.dates:
            field, value = self.values[0]
            return f"{field}:{value}" if value == self.name else self.name
        return f"date:{self.name}" if DateRange.parse(self.name) else self.name

    @property
    def fields(self) -> set[str]:
        """The fields that decide whether a usage is in the subset."""
        fields = {field for field, _ in self.values}
        return fields | {"date"} if self.dates else fields

    def holds(self, usages: Columns) -> Mask:
        """Return whether each of `usages` is in the subset."""
        checkpoint()
        if self.dates is None:
            return self.has_values(usages)
        return self.has_values(usages) & _dates_where(usages["date"], self.dates.contains)

    def may_hold(self, usages: Columns) -> Mask:
        """Return whether each of `usages` is in the subset on any day that its date stands for."""
        checkpoint()
        if self.dates is None:
            return self.has_values(usages)
        return self.has_values(usages) & _dates_where(usages["date"], self.dates.overlaps)

    def has_values(self, usages: Columns) -> Mask:
        """Return whether each of `usages` has the subset's values, whatever its date."""
        any_column = next(iter(usages.values()))
        has_all = np.ones(len(any_column.codes), np.bool_)
        for field, value in self.values:
            codes, values = usages[field]
            has_all &= codes == pc.index(values, value).as_py()
        return has_all

    def has_usages(self, snapshot: Snapshot) -> bool:
        """Return whether any of the store's usages is in the subset."""
        # The manifest counts a date under its first year, so other segments can't hold one.
        first_year = self.dates.first[0] if self.dates else -math.inf
        last_year = self.dates.last[0] if self.dates else math.inf
        candidates = snapshot.of(
            [
                segment
                for segment in snapshot.manifest.segments
                if not self.dates or any(first_year <= year <= last_year for year in segment.years)
            ]
        )
        blocks = (read_columns(candidates, rows, self.fields) for rows in all_rows(candidates))
        return any(self.holds(usages).any() for usages in blocks)


class Selection(NamedTuple):
    """The `rows` that a subset holds, and how many others have dates too rough to tell."""

    rows: Rows
    roughly_dated: int


def select(snapshot: Snapshot, rows: Rows, subset: Subset | None) -> Selection:
    """Keep those of `rows` that are in `subset`, or all of them without one."""
    if subset is None:
        return Selection(rows, 0)
    usages = read_columns(snapshot, rows, subset.fields)
    is_held = subset.holds(usages)
    too_rough = roughly_dated([subset], usages, is_held)
    return Selection(rows[is_held], int(too_rough.sum()))


def count_dates(snapshot: Snapshot, within: Subset | None) -> Counter[str]:
    """Count the usages of a subset, or all, by their dates."""
    if within is None:
        return values_of(snapshot, "date")
    dates = Counter[str]()
    for rows in all_rows(snapshot):
        selected = select(snapshot, rows, within).rows
        dates.update(read_columns(snapshot, selected, ["date"])["date"].counts())
    return dates


def fields_of(subsets: Iterable[Subset]) -> set[str]:
    """Return the fields that any of `subsets` needs."""
    return {field for subset in subsets for field in subset.fields}


def roughly_dated(subsets: Iterable[Subset], usages: Columns, is_held: Mask) -> Mask:
    """Mark the usages that no subset holds, only because their dates reach beyond it."""
    may_be_held = np.zeros_like(is_held)
    for subset in subsets:
        if subset.dates:
            may_be_held |= subset.may_hold(usages)
    return may_be_held & ~is_held


def undated(subsets: Iterable[Subset], usages: Columns, is_held: Mask) -> Mask:
    """Mark the usages that no subset holds, only because they have no date."""
    lacks_only_a_date = np.zeros_like(is_held)
    for subset in subsets:
        if subset.dates:
            dates = usages["date"]
            lacks_only_a_date |= subset.has_values(usages) & (dates.codes == dates.null)
    return lacks_only_a_date & ~is_held


def _dates_where(dates: Coded, passes: Callable[[Bound, Bound], bool]) -> Mask:
    """Mark the rows whose first and last day pass a test. Each distinct date is tested once."""
    distinct = dates.values.to_pylist()
    passed = np.array([date is not None and passes(*day_range(date)) for date in distinct])
    return np.asarray(passed[dates.codes])
