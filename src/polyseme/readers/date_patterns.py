"""The user's pattern for the date in a file's name: fields such as %Y, or a regular expression."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.readers.exact_dates import month_number
from polyseme.readers.records import BadRowError
from polyseme.readers.spelled_dates import read_date
from polyseme.text.dates import parse_date
from polyseme.types import DateOrder

_NO_DATES = "none"
_LONGEST_PATTERN = 200
_MOST_STARS = 4  # within a pattern, where each multiplies the ways to match
_PARTS = ("year", "month", "day")
_PIECES = {
    "%Y": "(?P<year>[0-9]{4})",
    "%m": "(?P<month>[0-9]{2}|(?<![0-9])[0-9](?![0-9]))",
    "%d": "(?P<day>[0-9]{2}|(?<![0-9])[0-9](?![0-9]))",
    "%b": r"(?P<month>[^\W\d_]{3,9})",
    "%B": r"(?P<month>[^\W\d_]{3,9})",
    "%H": "[0-9]{2}",
    "%M": "[0-9]{2}",
    "%S": "[0-9]{2}",
    "%%": "%",
    "*": "[^/]*?",
    "?": "[^/]",
}


def check_date_pattern(pattern: str) -> None:
    """Refuse a pattern that can give no date.

    Raises:
        InputError: It is neither fields, nor a regular expression with a group, nor `none`.
    """
    _expressions(pattern)


def date_by_pattern(pattern: str, name: str, order: DateOrder | None) -> str | None:
    """Return the first date that the pattern finds in a name."""
    for expression in _expressions(pattern):
        for match in expression.finditer(name):
            if date := _date_of(match, order):
                return date
    return None


@lru_cache(maxsize=16)
def _expressions(pattern: str) -> tuple[re.Pattern[str], ...]:
    """Return the regular expressions to try in turn."""
    if pattern.lower() == _NO_DATES:
        return ()
    if len(pattern) > _LONGEST_PATTERN:
        raise _refusal(pattern[:20], f"it has over {_LONGEST_PATTERN} characters")
    has_fields = re.search("%[A-Za-z]", pattern)
    try:
        expressions = tuple(map(re.compile, _translations(pattern) if has_fields else [pattern]))
    except (re.error, OverflowError) as error:
        raise _refusal(pattern, "it repeats a field" if has_fields else str(error)) from error
    names = [part for part in _PARTS if part in expressions[0].groupindex]
    if names != list(_PARTS[: len(names)]):
        raise _refusal(pattern, f"it has a {names[-1]} without the larger parts of a date")
    if not names and not 1 <= expressions[0].groups <= len(_PARTS):
        raise _refusal(pattern, "it has no year")
    return expressions


def _translations(pattern: str) -> Iterator[str]:
    """Yield fields as an expression that takes whole numbers, and then as one that may not."""
    pieces = re.findall(r"%.|.", re.sub(r"\*+", "*", pattern).strip("*"), re.DOTALL)
    for piece in pieces:
        if len(piece) > 1 and piece not in _PIECES:
            raise _refusal(pattern, f"{piece} is none of the fields %Y, %m, %d, %b and %B")
    if pieces.count("*") > _MOST_STARS:
        raise _refusal(pattern, f"it has over {_MOST_STARS} stars between its ends")
    expression = "".join(_PIECES.get(piece) or re.escape(piece) for piece in pieces)
    start = "(?<![0-9])" if pieces[0].startswith("%") else ""
    end = "(?![0-9])" if pieces[-1].startswith("%") else ""
    yield start + expression + end
    if pattern.endswith("*") or pattern[0].isalpha():  # as in ENG%Y, for ENG18410
        yield start + expression


def _date_of(match: re.Match[str], order: DateOrder | None) -> str | None:
    named = match.groupdict()
    groups = [named.get(part) for part in _PARTS] if "year" in named else match.groups()
    parts = [group for group in groups if group]
    if len(parts) == 1:
        with suppress(BadRowError):
            return read_date(parts[0], order)
    if len(parts) <= 1:
        return None
    if not parts[1].isdecimal():
        parts[1] = str(month_number(parts[1].lower()))
    return parse_date("-".join(parts)) or _years_of(parts)


def _years_of(parts: list[str]) -> str | None:
    """Read two groups that are both years as a range."""
    if len(parts) == 2 and all(re.fullmatch("[0-9]{4}", part) for part in parts):
        with suppress(BadRowError):
            return read_date("..".join(parts), None)
    return None


def _refusal(pattern: str, reason: str) -> InputError:
    return InputError(
        f"Can't use {pattern!r} for {option('date_pattern')}: {reason}. Give fields such as "
        rf"*_%Y%m%d*, a regular expression with a group such as (\d{{4}}), or {_NO_DATES}."
    )
