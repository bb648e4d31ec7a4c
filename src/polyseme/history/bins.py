"""The periods of a word's history, chosen when it is asked for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.query.periods import Period, find_period
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import year_of
from polyseme.types import Rows

MOST_BINS = 120
_MOST_BINS_BY_DEFAULT = 13
_ROUND_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000)
_FURTHEST_YEAR = 9999  # that a date can name, before or after year 0
_PADDED_DIGITS = 20


@dataclass(frozen=True)
class Bins:
    """The periods that the user asked for: bins of so many `years`, `names`, or the default."""

    years: int | None = None
    names: Sequence[str] | None = None

    def periods(self, snapshot: Snapshot, rows: Rows) -> list[Period]:
        """Return the periods for the word whose usages are `rows`."""
        if self.names is not None and self.years is not None:
            raise InputError("Give either the years of a bin or the periods, not both.")
        if self.names is not None:
            if not 0 < len(self.names) <= MOST_BINS:
                raise InputError(f"Name from 1 to {MOST_BINS} periods.")
            return [find_period(snapshot, name) for name in self.names]

        years = _years_of(snapshot, rows)
        if not self.years:
            return _default_periods(snapshot, years)
        if not years:
            raise InputError(
                f"The word has no dated usages. Name its periods with {option('periods')}."
            )
        return _year_bins(min(years), max(years), self.years)


def labelled_periods(snapshot: Snapshot) -> list[Period]:
    """Return the store's groupings if it has several, and else its corpora."""
    groupings = snapshot.counts("groupings")
    if len(groupings) > 1:
        return [Period("grouping", name) for name in _in_natural_order(groupings)]
    return [Period("corpus", name) for name in _in_natural_order(snapshot.counts("corpora"))]


def _years_of(snapshot: Snapshot, rows: Rows) -> set[int]:
    dates = pc.unique(snapshot.table(rows, ["date"])["date"]).drop_null()
    return {year_of(date) for date in dates.to_pylist()}


def _default_periods(snapshot: Snapshot, years: set[int]) -> list[Period]:
    """Return about a dozen bins of years, or the store's labels where those say more."""
    labelled = labelled_periods(snapshot)
    if len(years) > 1 or (years and len(labelled) < 2):
        first = min(years)
        last = max(years)
        return _year_bins(first, last, _round_width(first, last))
    if not 0 < len(labelled) <= MOST_BINS:
        raise InputError(
            f"The store has over {MOST_BINS} periods. Choose some with {option('periods')}."
        )
    return labelled


def _round_width(first: int, last: int) -> int:
    """Return the narrowest round number of years that makes few enough bins."""
    return next(
        width for width in _ROUND_WIDTHS if last // width - first // width < _MOST_BINS_BY_DEFAULT
    )


def _year_bins(first: int, last: int, width: int) -> list[Period]:
    """Return the bins from the year `first` to `last`. Each starts at a multiple of `width`."""
    starts = range(first - first % width, last + 1, width)
    if len(starts) > MOST_BINS:
        raise InputError(f"That makes over {MOST_BINS} bins. Give more {option('years')}.")
    bins = []
    for start in starts:
        earliest = max(start, -_FURTHEST_YEAR)
        latest = min(start + width - 1, _FURTHEST_YEAR)
        name = f"{earliest}..{latest}" if earliest < latest else str(earliest)
        bins.append(Period("date", name))
    return bins


def _in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names so that "part 2" comes before "part 10"."""

    def with_padded_numbers(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(_PADDED_DIGITS), name)

    return sorted(names, key=with_padded_numbers)
