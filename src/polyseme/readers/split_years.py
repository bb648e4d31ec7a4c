"""Distinguishing split years from months. Only the rest of its column can tell which 1704/05 is."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from polyseme.readers.rough_dates import split_year

log = logging.getLogger(__name__)

_YEAR_AND_NUMBER = re.compile(r"([0-9]{4})([-/])([0-9]{1,2})")
_MONTHS = range(1, 13)


class SplitYears:
    """A column's way of writing years, judged by some of its dates and checked by all.

    Alone, 1704/05 is two years and 1704-05 is a month. Each is read as its column's other dates
    with that mark are, if those are all of one kind.
    """

    def __init__(self, some_dates: Iterable[str | None]) -> None:
        self._kinds: dict[str, set[str]] = {"/": set(), "-": set()}  # by mark
        self._in_doubt: dict[str, str] = {}  # an example, by mark
        for date in some_dates:
            self._note(date)
        self._is_split = {mark: self._judge(mark) for mark in self._kinds}

    def respell(self, date: str | None) -> str | None:
        """Return a date so that it is read alone as it should be in this column."""
        parts = self._note(date)
        if parts is None:
            return date
        year, mark, number = parts.groups()
        return f"{year}/{number}" if self._is_split[mark] else f"{year}-{number}"

    def finish(self, path: Path) -> None:
        """Warn if the whole column leaves a date in doubt, or says otherwise than its start."""
        for mark, example in self._in_doubt.items():
            if len(self._kinds[mark]) > 1 or self._judge(mark) != self._is_split[mark]:
                log.warning(
                    "Dates such as %s in %s were read as %s, though others there are not. "
                    "Write two years as 1704..1705, and a month as May 1704.",
                    example,
                    path,
                    "two years" if self._is_split[mark] else "months",
                )

    def _judge(self, mark: str) -> bool:
        kinds = self._kinds[mark]
        return kinds == {"split"} if len(kinds) == 1 else mark == "/"

    def _note(self, date: str | None) -> re.Match[str] | None:
        """Take note of a date, and return its parts if it could be of either kind."""
        parts = _YEAR_AND_NUMBER.fullmatch(date or "")
        if parts is None:
            return None
        year, mark, number = parts.groups()
        may_be_month = int(number) in _MONTHS
        may_be_split = split_year(f"{year}/{number}") is not None
        if may_be_month and may_be_split:
            self._in_doubt.setdefault(mark, parts[0])
            return parts
        if may_be_month or may_be_split:
            self._kinds[mark].add("month" if may_be_month else "split")
        return None
