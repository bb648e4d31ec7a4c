"""The periods of a query: bins of years, named subsets, or the default.

By default, periods go by the dates. Where those are missing or too rough, the store's groupings are
the periods, or else its corpora. `Bins` gives about a dozen, and `choose_periods` two.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

from polyseme.errors import InputError, option
from polyseme.query.subsets import (
    Subset,
    count_dates,
    described,
    find_field,
    find_periods,
    find_subset,
    values_of,
)
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import date_range, day_range, last_year_of, year_of
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

MOST_BINS = 120
_MOST_PARTS = 1000  # of periods, by the values of a column
_MOST_BINS_BY_DEFAULT = 13
_ROUND_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000)
_FURTHEST_YEAR = 9999  # that a date can name, before or after year 0
_PADDED_DIGITS = 20
_LEAST_SHARE_HELD = 0.9  # of the dated usages, by default bins

_SHARE_AT_EACH_END = 1 / 3  # of the usages. The rest is left out, since a change takes time.
_WIDE_GAP = 1 / 4  # of all the years
_LEAST_SHARE_BESIDE_A_GAP = 1 / 5
_FEWEST_YEARS = 6  # to be divided by whole years

Dates = Mapping[str, int]  # the usages of each date


@dataclass(frozen=True)
class Bins:
    """The periods that the user asked for: bins of so many `years`, `names`, or the default.

    All are narrowed to the subset `within`, if there is one. They may have been `chosen` already.
    """

    years: int | None = None
    names: Sequence[str] | None = None
    within: Subset | None = None
    chosen: Sequence[Subset] | None = None

    def periods(self, snapshot: Snapshot, count_dates: Callable[[], Dates]) -> list[Subset]:
        """Return the periods for some usages, whose dates are counted only if they matter."""
        if self.chosen is not None:
            return list(self.chosen)
        return [period.within(self.within) for period in self._whole(snapshot, count_dates)]

    def of_all_words(self, snapshot: Snapshot) -> list[Subset]:
        """Return the periods for all of the text."""
        return self.periods(
            described(snapshot), partial(count_dates, described(snapshot), self.within)
        )

    def divided(self, snapshot: Snapshot, column: str) -> tuple["Bins", list[str], list[str]]:
        """Return the parts of any periods by a column, and the names of the periods and values."""
        field = find_field(snapshot, column)
        values = _in_natural_order(values_of(described(snapshot), field))
        periods = self.of_all_words(snapshot) if self.years or self.names else []
        parts = {
            value: replace(Subset.where(field, value), name=f"{column}={value}").within(self.within)
            for value in values
        }
        if self.within and len(parts) <= _MOST_PARTS:
            parts = {value: part for value, part in parts.items() if part.has_usages(snapshot)}
        if len(parts) < 2 or len(parts) * max(1, len(periods)) > _MOST_PARTS:
            raise InputError(
                f"{column} has {counted(len(parts), 'value')} here. {option('by')} needs two or "
                f"more, and at most {_MOST_PARTS:,} over all periods. Choose another column."
            )
        cells = [
            Subset.all_of(f"{period.name} & {part.name}", [period, part])
            for period in periods
            for part in parts.values()
        ]
        bins = replace(self, chosen=cells or list(parts.values()))
        return bins, [period.name for period in periods], list(parts)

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


def two_periods(snapshot: Snapshot, names: Sequence[str], within: Subset | None) -> list[Subset]:
    """Return the periods that are named, or else the default ones, narrowed to `within`."""
    return find_periods(snapshot, names, within) if names else choose_periods(snapshot, within)


def choose_periods(
    snapshot: Snapshot, within: Subset | None, *, in_order: bool = True, all_dates: bool = False
) -> list[Subset]:
    """Return an earlier and a later period, narrowed to `within`.

    They are the store's two groupings if one follows the other in time, or else its earliest and
    latest dates, or else the first and last of its groupings or corpora. Those get a warning if
    they are wanted `in_order`. With `all_dates`, dates give one period: their whole span.
    """
    if not (snapshot.manifest.is_selective and len(snapshot)):  # or the user's strata show them
        snapshot = described(snapshot)
    labelled = [period.within(within) for period in labelled_periods(snapshot)]
    labelled = [period for period in labelled if period.has_usages(snapshot)]
    are_two_groupings = len(labelled) == 2 and len(snapshot.counts("groupings")) > 1
    if are_two_groupings and (successive := _one_after_the_other(snapshot, labelled)):
        return successive

    dates = count_dates(snapshot, within)
    are_dates_enough = (
        within or len(labelled) < 2 or 2 * dates.total() >= snapshot.counts("corpora").total()
    )
    if are_dates_enough and (ranges := _early_and_late(dates)):
        chosen = [_covering(list(ranges))] if all_dates else ranges
        return [Subset.where("date", each).within(within) for each in chosen]
    if len(labelled) < 2:
        raise InputError(
            "There is not enough data to choose periods: that takes two dates that don't overlap, "
            f"two groupings or two corpora. Name two periods with {option('between')}, or add "
            "dates with `polyseme annotate`."
        )
    if in_order:
        log.warning(
            "No dates say which period is earlier, so %s is taken to come before %s. If it does "
            "not, gained senses show as lost: name the periods with %s.",
            labelled[0].name,
            labelled[-1].name,
            option("between"),
        )
    return [labelled[0], labelled[-1]]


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


def _one_after_the_other(snapshot: Snapshot, periods: list[Subset]) -> list[Subset] | None:
    """Return two periods in order of time, or None unless their years show one."""
    years = {period: list(map(year_of, count_dates(snapshot, period))) for period in periods}
    if not all(years.values()):
        return None
    earlier, later = sorted(periods, key=lambda period: min(years[period]))
    is_in_order = min(years[earlier]) < max(years[later])
    overlap = max(years[earlier]) > min(years[later])
    return [earlier, later] if is_in_order and not overlap else None


def _early_and_late(usages: Counter[str]) -> tuple[str, str] | None:
    """Return two ranges of dates that don't overlap, given the usages of each date."""
    if len(set(map(year_of, usages))) >= _FEWEST_YEARS:
        usages = _by_whole_years(usages)
    dates = sorted(usages, key=day_range)
    if len(dates) < 2:
        return None
    shares_so_far = [count / usages.total() for count in accumulate(map(usages.__getitem__, dates))]
    cuts = range(1, len(dates))

    def cut_nearest(share: float) -> int:
        return min(cuts, key=lambda cut: abs(shares_so_far[cut - 1] - share))

    gap = _wide_gap(dates, shares_so_far)
    early = dates[: gap or cut_nearest(_SHARE_AT_EACH_END)]
    late = dates[gap or cut_nearest(1 - _SHARE_AT_EACH_END) :]
    # A rough date reaches beyond its first day, and perhaps into the other period.
    late_start, _ = day_range(late[0])
    early = [date for date in early if day_range(date)[1] < late_start]
    return (_covering(early), _covering(late)) if early else None


def _by_whole_years(usages: Counter[str]) -> Counter[str]:
    by_years = Counter[str]()
    for date, count in usages.items():
        by_years[_covering([str(year_of(date)), str(last_year_of(date))])] += count
    return by_years


def _wide_gap(dates: list[str], shares_so_far: list[float]) -> int | None:
    """Return the place of the first date after a gap that already parts the usages in two."""
    years = list(map(year_of, dates))
    gaps = {
        place + 1: later - earlier
        for place, (earlier, later) in enumerate(pairwise(years))
        if _LEAST_SHARE_BESIDE_A_GAP <= shares_so_far[place] <= 1 - _LEAST_SHARE_BESIDE_A_GAP
    }
    widest = max(gaps, key=gaps.__getitem__, default=None)
    if widest is None or gaps[widest] <= max(1, _WIDE_GAP * (years[-1] - years[0])):
        return None
    return widest


def _covering(dates: list[str]) -> str:
    """Return the range that holds all of some sorted dates."""
    covering = date_range(dates[0], max(dates, key=lambda date: day_range(date)[1]))
    assert covering is not None
    return covering
