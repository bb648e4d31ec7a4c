"""Distinguishing a column of years from one of a spreadsheet's day numbers.

A spreadsheet counts days from 1900, and shows that count once a cell loses its date format. 368 is
then 2 January 1901, but it is a year too. Only the rest of its column can tell which.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from polyseme.errors import InputError
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

DAY_NUMBER = (
    "the date seems to be a spreadsheet's day number (save the column as dates, or write a year "
    "as AD 2560)"
)
_NUMBER = re.compile(r"(-?[0-9]{1,5})(?:\.00?)?")
_WITH_A_TIME = re.compile(r"[0-9]{5}[.,][0-9]+")  # of day, as a fraction
LAST_YEAR = 2099
_YEARS = range(-9999, LAST_YEAR + 1)
_PLACEHOLDERS = (9999, 99999)


class Number(Enum):
    """What a date that is a bare number can stand for."""

    YEAR_OR_DAY = auto()
    DAY = auto()
    PLACEHOLDER = auto()


@lru_cache(maxsize=1 << 14)
def kind_of_number(date: str | None) -> Number | None:
    """Say what a date that is a bare number can be. Any other date gives None."""
    if date is None:
        return None
    digits = _NUMBER.fullmatch(date)
    if digits is None:
        return Number.DAY if _WITH_A_TIME.fullmatch(date) else None
    number = int(digits[1])
    if number in _PLACEHOLDERS:
        return Number.PLACEHOLDER
    return Number.YEAR_OR_DAY if number in _YEARS else Number.DAY


class DateColumn:
    """A file's dates, judged by its first rows. The judgement is checked at the file's end."""

    def __init__(self, first_dates: Iterable[str | None]) -> None:
        self._holds_day_numbers = _are_day_numbers(Counter(map(kind_of_number, first_dates)))
        self._counts = Counter[Number | None]()

    def count(self, date: str | None) -> None:
        """Take note of the next date, for the check at the end."""
        self._counts[kind_of_number(date)] += 1

    def is_day_number(self, date: str | None) -> bool:
        """Say whether a date that looks like a year must not be read as one."""
        return self._holds_day_numbers and kind_of_number(date) is Number.YEAR_OR_DAY

    def finish(self, path: Path) -> None:
        """Refuse the file, or warn, if what was read as years may not be."""
        days = self._counts[Number.DAY]
        years = self._counts[Number.YEAR_OR_DAY]
        if not (days and years):
            return
        if _are_day_numbers(self._counts) != self._holds_day_numbers:
            raise InputError(
                f"{counted(days, 'date')} in {path} seem to be a spreadsheet's day numbers, so the "
                f"{years:,} that look like years may be too. Save the column as dates or as years."
            )
        if self._holds_day_numbers:
            return
        log.warning(
            "Some dates in %s seem to be a spreadsheet's day numbers (%d of %d numbers). "
            "The others were read as years: check that they are.",
            path,
            days,
            days + years,
        )


def _are_day_numbers(counts: Counter[Number | None]) -> bool:
    """Say whether too many numbers are too large for years to be slips of the hand.

    Slips don't make up a tenth of a column, though a single one may in a short column.
    """
    days = counts[Number.DAY]
    return days > 1 and 10 * days >= days + counts[Number.YEAR_OR_DAY]
