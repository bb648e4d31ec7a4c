"""What a number in a name stands for, judged by the names beside it.

`doc_1207.txt` may be of 1207, but not beside `doc_0001.txt` and `doc_2400.txt`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from polyseme.readers.day_numbers import LAST_YEAR

NUMBER = re.compile("[0-9]+")
_LIKELY_YEARS = range(500, LAST_YEAR + 1)
_YEARS_BEFORE_A_MONTH = range(1600, 2050)  # few, since many an id has six digits
_MONTHS = range(1, 13)
_PLACEHOLDERS = ("0000", "9999")
_DIGITS_OF_A_DAY = 8


@dataclass
class Series:
    """The numbers at one place in the names of a folder that differ only in their numbers.

    Attributes:
        years: How many are likely years.
        others: How many are too small or too large for that.
        year_months: How many of the others may be a year and a month, as 202004 may.
        small: The distinct numbers of one or two digits.
    """

    years: int = 0
    others: int = 0
    year_months: int = 0
    small: set[int] = field(default_factory=set)

    @property
    def are_years(self) -> bool:
        """Whether less than a tenth of them can't be years."""
        return 10 * self.others < self.years + self.others

    @property
    def are_months(self) -> bool:
        """Whether those of one or two digits can all be months."""
        return all(number in _MONTHS for number in self.small)

    @property
    def are_year_months(self) -> bool:
        """Whether over nine tenths of them may be a year and a month."""
        return 10 * self.year_months > 9 * (self.years + self.others)

    def add(self, digits: str) -> None:
        """Count a number, unless it may be a full date or stand for a missing one."""
        if digits in _PLACEHOLDERS or len(digits) >= _DIGITS_OF_A_DAY:
            return
        if int(digits) in _LIKELY_YEARS:
            self.years += 1
        else:
            self.others += 1
        if year_month(digits):
            self.year_months += 1
        if len(digits) <= 2:
            self.small.add(int(digits))


def year_month(digits: str) -> str | None:
    """Return 2020-04 for 202004, and None for digits that are no likely year and month."""
    year = digits[:4]
    month = digits[4:]
    if len(month) == 2 and int(year) in _YEARS_BEFORE_A_MONTH and int(month) in _MONTHS:
        return f"{year}-{month}"
    return None


def series_of(folder: Path, name: str, place: int) -> Series:
    """Return the series of a number in a lower-case name, by its place there from 0."""
    key = (NUMBER.sub("0", name), place)
    with suppress(OSError):
        if series := _series_in_folder(folder, folder.stat().st_mtime_ns).get(key):
            return series
    return _series_in([name])[key]


@lru_cache(maxsize=16)
def _series_in_folder(folder: Path, _changed_at: int) -> dict[tuple[str, int], Series]:
    return _series_in(path.name.lower() for path in folder.iterdir())


def _series_in(names: Iterable[str]) -> dict[tuple[str, int], Series]:
    """Return each series by the shape of its names, and its place in them."""
    series = defaultdict[tuple[str, int], Series](Series)
    for name in names:
        shape = NUMBER.sub("0", name)
        for place, digits in enumerate(NUMBER.findall(name)):
            series[shape, place].add(digits)
    return series
