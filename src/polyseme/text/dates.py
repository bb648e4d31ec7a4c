"""Dates are kept as ISO text, as exact as the input gave them: 1850, 1850-03 or 1850-03-04."""

import calendar
import re
from functools import lru_cache
from pathlib import PurePath

Day = tuple[int, int, int]

_ISO = re.compile(
    r"(-?\d{1,4})(?:\.00?|([-/])(\d\d?)(?:\2(\d\d?)(?:[T ]\d\d:\d\d.*)?)?)?", re.ASCII
)
_YEAR = r"(?<!\d)(1\d{3}|20\d\d)"
_NAMED_DAY = re.compile(_YEAR + r"([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_NAMED_YEAR = re.compile(_YEAR + r"(?!\d)")


@lru_cache(maxsize=1 << 14)
def parse_date(text: str) -> str | None:
    """The stored form of a year or a year-first date, or None if `text` is neither."""
    match = _ISO.fullmatch(text.strip())
    if not match:
        return None
    year, *rest = (int(part) for part in match.group(1, 3, 4) if part is not None)
    if rest and not (1 <= rest[0] <= 12 and len(match[1]) > 2):  # 03/04/12 is not the year 3
        return None
    if rest[1:] and not 1 <= rest[1] <= calendar.monthrange(year, rest[0])[1]:
        return None
    digits = f"{'-' * (year < 0)}{abs(year):04}" if rest else str(year)
    return "-".join([digits, *(f"{part:02}" for part in rest)])


def date_in_name(path: PurePath) -> str | None:
    """The first full date, or else the first year from 1000 to 2099, in a file's name."""
    if (day := _NAMED_DAY.search(path.name)) and (date := parse_date("-".join(day.group(1, 3, 4)))):
        return date
    year = _NAMED_YEAR.search(path.name)
    return year[1] if year else None


@lru_cache(maxsize=1 << 14)
def day_range(date: str) -> tuple[Day, Day]:
    """The first and last day that a stored date may stand for."""
    year, *rest = (int(part) for part in re.split(r"(?<=\d)-", date))
    month, day = (*rest, None, None)[:2]
    return (year, month or 1, day or 1), (year, month or 12, day or 31)


def year_of(date: str) -> int:
    return day_range(date)[0][0]
