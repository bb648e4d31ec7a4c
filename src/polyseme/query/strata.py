"""The ways to divide a corpus for a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, option
from polyseme.store.tables import distinct_rows, metadata_field, with_columns
from polyseme.store.text import Text
from polyseme.text.dates import DateRange, day_range
from polyseme.types import Rows

_OUR_COLUMNS = ("grouping", "document", "file", "corpus")
_MOST_YEARS = 1000  # a larger number is more likely meant as a date
_UNDATED = "undated"
_ROUGH = "roughly dated"  # so that no one span holds all of it


@dataclass(frozen=True)
class Strata:
    """One way to divide a corpus. By default it is by grouping, or by year where there is none.

    Attributes:
        years: Divide it into spans of this many years.
        periods: Or into these ranges of dates, leaving out what none of them holds.
        column: Or by the values of this field, leaving out what has none.
    """

    years: int | None = None
    periods: tuple[tuple[DateRange, str], ...] = ()
    column: str | None = None

    @classmethod
    def parse(cls, text: str | None) -> "Strata":
        """Read a number of years, ranges such as `1840..1869,1895..1920`, or a column's name."""
        if text is None:
            return cls()
        text = text.strip()
        if text.isdecimal() and 1 <= int(text) < _MOST_YEARS:
            return cls(years=int(text))
        if text.lower() in ("year", "date"):
            return cls(years=1)
        if text[:1].isalpha():
            name = text.lower()
            return cls(column=name if name in _OUR_COLUMNS else metadata_field(name))
        periods = sorted(_period(name.strip()) for name in text.split(","))
        for (days, name), (next_days, next_name) in pairwise(periods):
            if days.overlaps(*next_days):
                raise InputError(f"The strata {name} and {next_name} overlap. Keep them apart.")
        return cls(periods=tuple(periods))

    @property
    def columns(self) -> list[str]:
        """The fields that decide a usage's stratum."""
        return [self.column] if self.column else ["date", "grouping"]

    def of(self, table: pa.Table) -> pa.Array:
        """Name the stratum of each of some passages, with null for one that is in none."""
        table = with_columns(table, self.columns)
        if self.column:
            return table[self.column].combine_chunks()
        if self.periods:
            return _by_date(table, self._period_holding)
        by_years = _by_date(table, self._span_of_years).fill_null(_UNDATED)
        if self.years:
            return by_years
        groupings = pc.binary_join_element_wise("grouping", table["grouping"], " ")
        return pc.coalesce(groupings.combine_chunks(), by_years)

    def numbered(self, text: Text) -> Rows:
        """Number each passage's stratum within its corpus, with -1 for one that is in none."""
        passages = text.passages(list(dict.fromkeys(["corpus", *self.columns])))
        names = self.of(passages)
        _, numbers = distinct_rows(pa.table({"corpus": passages["corpus"], "stratum": names}))
        return np.where(names.is_valid(), numbers, -1)

    def _span_of_years(self, date: str) -> str:
        width = self.years or 1
        (first_year, _, _), (last_year, _, _) = day_range(date)
        first = first_year // width * width
        if last_year >= first + width:
            return _ROUGH
        return str(first) if width == 1 else f"{first}..{first + width - 1}"

    def _period_holding(self, date: str) -> str | None:
        holding = (name for days, name in self.periods if days.contains(*day_range(date)))
        return next(holding, None)


def _by_date(table: pa.Table, name_of: Callable[[str], str | None]) -> pa.Array:
    coded = table["date"].combine_chunks().dictionary_encode()
    return pa.array(map(name_of, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _period(name: str) -> tuple[DateRange, str]:
    days = DateRange.parse(name)
    if days is None or days.last < days.first:
        raise InputError(
            f"{option('strata')} can't be {name!r}. Give a number of years such as 10, ranges such "
            "as 1840..1869,1895..1920, or a column."
        )
    return days, name
