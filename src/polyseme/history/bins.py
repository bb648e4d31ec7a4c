"""The periods of a word's history, chosen when it is asked for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.query.subset_names import find_subset
from polyseme.query.subsets import Subset
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import day_range, year_of

MOST_BINS = 120
_MOST_BINS_BY_DEFAULT = 13
_ROUND_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000)
_FURTHEST_YEAR = 9999  # that a date can name, before or after year 0
_PADDED_DIGITS = 20
_LEAST_SHARE_HELD = 0.9  # of the dated usages, by default bins

Dates = Mapping[str, int]  # the usages of each date


@dataclass(frozen=True)
class Bins:
    """The periods that the user asked for: bins of so many `years`, `names`, or the default.

    All are narrowed to the subset `within`, if there is one.
    """

    years: int | None = None
    names: Sequence[str] | None = None
    within: Subset | None = None

    def periods(self, snapshot: Snapshot, count_dates: Callable[[], Dates]) -> list[Subset]:
        """Return the periods for some usages, whose dates are counted only if they matter."""
        return [period.within(self.within) for period in self._whole(snapshot, count_dates)]

    def _whole(self, snapshot: Snapshot, count_dates: Callable[[], Dates]) -> list[Subset]:
        if self.names is not None and self.years is not None:
            raise InputError("Give either the years of a bin or the periods, not both.")
        if self.names is not None:
            if not 0 < len(self.names) <= MOST_BINS:
                raise InputError(f"Name from 1 to {MOST_BINS} periods.")
            return [find_subset(snapshot, name) for name in self.names]

        dates = count_dates()
        if not self.years:
            return _default_periods(snapshot, dates)
        if not dates:
            raise InputError(
                f"There are no dated usages to put in bins. Name periods with {option('periods')}."
            )
        years = set(map(year_of, dates))
        return _year_bins(min(years), max(years), self.years)


def labelled_periods(snapshot: Snapshot) -> list[Subset]:
    """Return the store's groupings if it has several, and else its corpora."""
    groupings = snapshot.counts("groupings")
    if len(groupings) > 1:
        return [Subset.where("grouping", name) for name in _in_natural_order(groupings)]
    return [Subset.where("corpus", name) for name in _in_natural_order(snapshot.counts("corpora"))]


def _default_periods(snapshot: Snapshot, dates: Dates) -> list[Subset]:
    """Return about a dozen bins of years, or the store's labels where those say more."""
    labelled = labelled_periods(snapshot)
    years = set(map(year_of, dates))
    if len(years) > 1 or (years and len(labelled) < 2):
        first = min(years)
        last = max(years)
        widths = _round_widths(first, last)
        fitting = [width for width in widths if _holds_most(width, dates)]
        if fitting or len(labelled) < 2:
            return _year_bins(first, last, (fitting or widths)[0])
    if not 0 < len(labelled) <= MOST_BINS:
        raise InputError(
            f"The store has over {MOST_BINS} periods. Choose some with {option('periods')}."
        )
    return labelled


def _round_widths(first: int, last: int) -> list[int]:
    """Return the narrowest round number of years that makes few enough bins, and wider ones.

    A wider one must still make two bins.
    """
    boundaries = {width: last // width - first // width for width in _ROUND_WIDTHS}
    narrowest, *wider = (width for width in boundaries if boundaries[width] < _MOST_BINS_BY_DEFAULT)
    return [narrowest, *(width for width in wider if boundaries[width])]


def _holds_most(width: int, dates: Dates) -> bool:
    """Return whether bins of `width` hold most usages. They don't if the dates are rougher."""
    held = 0
    for date, count in dates.items():
        first_day, last_day = day_range(date)
        if first_day[0] // width == last_day[0] // width:
            held += count
    return held >= _LEAST_SHARE_HELD * sum(dates.values())


def _year_bins(first: int, last: int, width: int) -> list[Subset]:
    """Return the bins from the year `first` to `last`. Each starts at a multiple of `width`."""
    starts = range(first - first % width, last + 1, width)
    if len(starts) > MOST_BINS:
        raise InputError(f"That makes over {MOST_BINS} bins. Give more {option('years')}.")
    bins = []
    for start in starts:
        earliest = max(start, -_FURTHEST_YEAR)
        latest = min(start + width - 1, _FURTHEST_YEAR)
        name = f"{earliest}..{latest}" if earliest < latest else str(earliest)
        bins.append(Subset.where("date", name))
    return bins


def _in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names so that "part 2" comes before "part 10"."""

    def with_padded_numbers(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(_PADDED_DIGITS), name)

    return sorted(names, key=with_padded_numbers)
