"""The two periods that are compared when the user names none."""

import logging
from collections import Counter
from itertools import accumulate, pairwise

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.history.bins import labelled_periods
from polyseme.query.subsets import Subset, count_dates
from polyseme.store.snapshot import Snapshot
from polyseme.text.dates import date_range, day_range, last_year_of, year_of

log = logging.getLogger(__name__)

_SHARE_AT_EACH_END = 1 / 3  # of the usages. The rest is left out, since a change takes time.
_WIDE_GAP = 1 / 4  # of all the years
_LEAST_SHARE_BESIDE_A_GAP = 1 / 5
_FEWEST_YEARS = 6  # to be divided by whole years


def choose_periods(snapshot: Snapshot, within: Subset | None) -> list[Subset]:
    """Return an earlier and a later period, narrowed to `within`.

    They are the store's two groupings if one follows the other in time, or else its earliest and
    latest dates, or else the first and last of its groupings or corpora.
    """
    labelled = [period.within(within) for period in labelled_periods(snapshot)]
    labelled = [period for period in labelled if period.has_usages(snapshot)]
    are_two_groupings = len(labelled) == 2 and len(snapshot.counts("groupings")) > 1
    if are_two_groupings and (successive := _one_after_the_other(snapshot, labelled)):
        return successive

    dates = count_dates(snapshot, within)
    are_dates_enough = within or len(labelled) < 2 or 2 * dates.total() >= len(snapshot)
    if are_dates_enough and (ranges := _early_and_late(dates)):
        return [Subset.where("date", each).within(within) for each in ranges]
    if len(labelled) < 2:
        raise InputError(
            "There is not enough data to choose periods: that takes two dates that don't overlap, "
            f"two groupings or two corpora. Name two periods with {option('between')}, or add "
            "dates with `polyseme annotate`."
        )
    log.warning(
        "No dates say which period is earlier, so %s is taken to come before %s. If it does not, "
        "gained senses show as lost: name the periods with %s.",
        labelled[0].name,
        labelled[-1].name,
        option("between"),
    )
    return [labelled[0], labelled[-1]]


def _one_after_the_other(snapshot: Snapshot, periods: list[Subset]) -> list[Subset] | None:
    """Return two periods in order of time, or None unless their years show one."""
    years = {period: list(map(year_of, count_dates(snapshot, period))) for period in periods}
    if not all(years.values()):
        return None
    earlier, later = sorted(periods, key=lambda period: min(years[period]))
    is_in_order = min(years[earlier]) < max(years[later]) and max(years[earlier]) <= min(
        years[later]
    )
    return [earlier, later] if is_in_order else None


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
