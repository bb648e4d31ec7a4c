"""A subset's condition on one field: a value, its negation, or a comparison of numbers or dates."""

import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.text.dates import DateRange, day_range
from polyseme.types import Doubles, Mask

OPERATORS = ("=", "!=", ">=", "<=", ">", "<")  # in the order in which they are tried
_COMPARISONS = {">=": np.greater_equal, "<=": np.less_equal, ">": np.greater, "<": np.less}
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_RANGE = re.compile(rf"(?!\.\.$)({_NUMBER})?\s*\.\.\s*({_NUMBER})?")


class Condition(NamedTuple):
    """What a field's value must be. Besides `OPERATORS`, it may be `in` or `outside` a range."""

    field: str
    operator: str
    value: str

    def of_numbers(self) -> "Condition | None":
        """Read the value as a number or a range of them, if it is what the operator takes."""
        if self.operator in _COMPARISONS:
            return self if re.fullmatch(_NUMBER, self.value) else None
        operator = "in" if self.operator == "=" else "outside"
        return self._replace(operator=operator) if _RANGE.fullmatch(self.value) else None

    def of_dates(self) -> tuple[tuple["Condition", ...], DateRange | None]:
        """Read the value as dates, and return the conditions and the range that it amounts to."""
        if not (dates := DateRange.parse(self.value)):
            return (), None
        first = (-math.inf,) if "<" in self.operator else dates.first
        last = (math.inf,) if ">" in self.operator else dates.last
        if self.operator == ">":  # half a day keeps the named day itself out
            first = (*dates.last[:-1], dates.last[-1] + 0.5)
        if self.operator == "<":
            last = (*dates.first[:-1], dates.first[-1] - 0.5)
        return ((self,), None) if self.operator == "!=" else ((), DateRange(first, last))

    def passes(self, values: pa.Array) -> Mask:
        """Mark the `values` that meet it. A null meets none, and only a number meets a range."""
        if self.field == "date" and (dates := DateRange.parse(self.value)):
            days = (date and day_range(date) for date in values.to_pylist())
            return np.array([bool(own) and not dates.overlaps(*own) for own in days])
        if self.operator in ("=", "!="):
            compare = pc.equal if self.operator == "=" else pc.not_equal
            return np.asarray(compare(values, self.value).fill_null(False))
        numbers = numbers_in(values)
        if self.operator in _COMPARISONS:
            return np.asarray(_COMPARISONS[self.operator](numbers, float(self.value)))
        first, _, last = self.value.partition("..")
        low = float(first or "-inf")
        high = float(last or "inf")
        if self.operator == "in":
            return (low <= numbers) & (numbers <= high)
        return (numbers < low) | (high < numbers)


def numbers_in(values: pa.Array) -> Doubles:
    """Read text as numbers, with NaN for what is none."""
    is_number = pc.match_substring_regex(values, f"^{_NUMBER}$")
    return np.asarray(pc.if_else(is_number, values, "nan").cast(pa.float64()))
