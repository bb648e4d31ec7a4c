"""Dates as people and programs write them, in their stored form.

This reader is our own because the libraries are made for recent dates. dateparser refuses `44 BC`
and `850`, takes `-44` for 2044, and guesses at `3/4/1850`. dateutil also loses whether a year, a
month or a day was given, and knows only English months.
"""

import re
from functools import lru_cache

from polyseme.errors.wording import option
from polyseme.readers.day_numbers import DAY_NUMBER, Number, kind_of_number
from polyseme.readers.exact_dates import possible_dates
from polyseme.readers.records import BadRowError
from polyseme.readers.rough_dates import is_open_ended, rough_date, split_year, without_doubt
from polyseme.readers.timestamps import day_of_digits, without_time
from polyseme.text.dates import parse_date
from polyseme.text.words import fold_word
from polyseme.types import DateOrder

_NO_DATE = re.compile(
    r"#?n/?a|nan|nat|null|none|n\.? ?d|s\.? ?[adf]|o\.? ?j|undated|no date|unknown|[-?]*|0000-00-00"
)
_DASH = re.compile("[‐‑‒–—−]")
_UNREADABLE = "the date is not a year, a date such as 1850-03-04, or one such as 4 March 1850"
_LONGEST_DATE = 100


@lru_cache(maxsize=1 << 14)
def read_date(text: str, order: DateOrder | None) -> str | None:
    """Return a date in its stored form, or None for a way of saying that there is no date.

    Raises:
        BadRowError: It is no date, or could be either of two.
    """
    number = kind_of_number(text)
    if number is Number.DAY:
        raise BadRowError(DAY_NUMBER, text)
    if number is Number.PLACEHOLDER:
        raise BadRowError(_UNREADABLE, text)
    if date := split_year(text) or parse_date(text) or day_of_digits(text):
        return date

    words = without_time(_DASH.sub("-", fold_word(text[:_LONGEST_DATE])))
    if _NO_DATE.fullmatch(without_doubt(words)) or is_open_ended(words):
        return None
    if date := rough_date(words, order):
        return date
    if len(possible_dates(without_doubt(words), order)) > 1:
        reason = f"the date's day and month could be swapped (give {option('date_order')})"
        raise BadRowError(reason, text)
    raise BadRowError(_UNREADABLE, text)
