"""Ranges of dates as users write them, to name a period or a stratum."""

import math
from typing import NamedTuple

from polyseme.text.dates import day_range, parse_date

Bound = tuple[float, ...]  # year, month and day, or an infinite year alone for an open end


class DateRange(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: Bound
    last: Bound

    @classmethod
    def parse(cls, text: str) -> "DateRange | None":
        """Read a range such as `1850`, `1850..1899`, `..1899` or `1850-03..`, if `text` is one."""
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
