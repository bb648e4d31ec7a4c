"""Dates as ISO text, as exact as the input gave them (1850, 1850-03, 1850-03-04), and their ranges.

A rough date is kept as the range that it may stand for, such as 1870..1879.
"""

import calendar
import math
import re
from functools import lru_cache
from typing import NamedTuple

_Day = tuple[int, int, int]  # year, month and day

_YEAR_FIRST = re.compile(
    r"""
    (?P<year>-?\d{1,4})
    (?:
        \.00?                                   # a year that was saved as a float
      | (?P<mark>[-/]) (?P<month>\d\d?)
        (?: (?P=mark) (?P<day>\d\d?) (?:[T ]\d\d:\d\d.*)? )?  # a time of day is dropped
    )?
    """,
    re.ASCII | re.VERBOSE,
)

_DECADE = re.compile(r"(\d{2,3})0['’]?s", re.ASCII)
_TWO_YEARS = re.compile(r"(\d{3,4}) ?[-–—] ?(\d{2,4})", re.ASCII)

Bound = tuple[float, ...]  # year, month and day, or an infinite year alone for an open end


@lru_cache(maxsize=1 << 14)
def parse_date(text: str) -> str | None:
    """Return the stored form of a year or a year-first date, or None if `text` is neither."""
    match = _YEAR_FIRST.fullmatch(text.strip())
    if not match:
        return None
    year = int(match["year"])
    if match["month"] is None:
        return str(year)
    month = int(match["month"])
    if not 1 <= month <= 12 or len(match["year"]) <= 2:  # 03/04/12 is not the year 3
        return None
    sign = "-" if year < 0 else ""
    year_and_month = f"{sign}{abs(year):04}-{month:02}"
    if match["day"] is None:
        return year_and_month
    day = int(match["day"])
    _, days_in_month = calendar.monthrange(year, month)
    return f"{year_and_month}-{day:02}" if 1 <= day <= days_in_month else None


def date_range(earliest: str, latest: str) -> str | None:
    """Return the stored form of the time from one stored date to another, unless it is empty."""
    first = earliest.partition("..")[0]
    last = latest.rpartition("..")[2]
    if first == last:
        return first
    return f"{first}..{last}" if day_range(first)[0] <= day_range(last)[1] else None


@lru_cache(maxsize=1 << 14)
def day_range(date: str) -> tuple[_Day, _Day]:
    """Return the first and last day that a stored date may stand for.

    They serve only to compare dates, so every month ends on the 31st.
    """
    if ".." in date:
        earliest, latest = date.split("..")
        return day_range(earliest)[0], day_range(latest)[1]
    year, *rest = (int(part) for part in re.split(r"(?<=\d)-", date))
    month = rest[0] if rest else None
    day = rest[1] if len(rest) > 1 else None
    first = (year, month or 1, day or 1)
    last = (year, month or 12, day or 31)
    return first, last


def year_of(date: str) -> int:
    """Return the year of a stored date, or the first year of a rough one."""
    (year, _, _), _ = day_range(date)
    return year


def last_year_of(date: str) -> int:
    """Return the year of a stored date, or the last year of a rough one."""
    _, (year, _, _) = day_range(date)
    return year


def with_dots(text: str) -> str:
    """Write a decade or two years as `1850..1859`. Other text stays, as does the month 1900-09."""
    if decade := _DECADE.fullmatch(text.strip()):
        return f"{decade[1]}0..{decade[1]}9"
    years = _TWO_YEARS.fullmatch(text.strip())
    if not years or parse_date(text):
        return text
    first, last = years.groups()
    century = first[:-2] if len(last) == 2 else ""
    return f"{first}..{century}{last}"


class DateRange(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: Bound
    last: Bound

    @classmethod
    def parse(cls, text: str) -> "DateRange | None":
        """Read a range such as `1850`, `1850..1899`, `..1899` or `1850-03..`, if `text` is one.

        Years may be written as in prose too: `1850s`, `1850-1899` or `1850-99`.
        """
        text = with_dots(text)
        sides = [side.strip() for side in text.split("..", 1)]
        start = parse_date(sides[0])
        end = parse_date(sides[-1])
        has_a_bad_side = (sides[0] and not start) or (sides[-1] and not end)
        if has_a_bad_side or not (start or end):
            return None
        first_day = day_range(start)[0] if start else (-math.inf,)
        last_day = day_range(end)[1] if end else (math.inf,)
        return cls(first_day, last_day)

    def contains(self, first: Bound, last: Bound) -> bool:
        """Return whether all the days from `first` to `last` are in the range."""
        return self.first <= first and last <= self.last

    def overlaps(self, first: Bound, last: Bound) -> bool:
        """Return whether any of the days from `first` to `last` is in the range."""
        return max(self.first, first) <= min(self.last, last)
