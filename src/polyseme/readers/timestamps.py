"""Dates as programs write them. The time of day and its zone are dropped."""

import re
from datetime import datetime, timedelta

from polyseme.readers.records import BadRowError
from polyseme.text.dates import parse_date

_TIME = re.compile(
    r"""
    (?: ^ | ,?\ (?:at\ |um\ |[-·@]\ )? | (?<=\d)t | (?<=\d{4}): )
    \d\d?:\d\d (?::\d\d (?:[.,]\d+)? )? (?:\ ?[ap]\.?m\b\.?)?
    (?: \ ? (?: z | utc? | gmt | [ecmp][sd]t | [cemw]es?t | bst | ist | jst | msk | uhr ) \b )?
    (?: \ ?[-+]\d\d:?(?:\d\d)? )? (?: \ \( [^)]* \) )? (?: \ [-·] (?=\ ) )?
    | (?<=\d)t \d\d (?:\d\d){0,2} (?:\.\d+)? (?: z | [-+]\d{2,4} )? $
    """,
    re.ASCII | re.VERBOSE,
)
_PACKED = re.compile(
    r"(1[0-9]{3}|20[0-9]{2})([0-9]{2})([0-9]{2})(?:[01][0-9]|2[0-3])(?P<rest>(?:[0-5][0-9]){0,2})"
)
_COUNT = re.compile(r"-?[0-9]{9,14}(\.[0-9]+)?|-?[0-9]\.[0-9]{6,}[eE]\+?[0-9]{1,2}")
_EPOCH = datetime(1970, 1, 1)
# Counts that are nearer to 1970 could be either unit, or a date with a digit too many.
_SECONDS = (range(315_532_800, 4_102_444_800), range(-9_999_999_999, -99_999_999))
_MILLISECONDS = (range(10**11, 4_102_444_800_000), range(-30_610_224_000_000, -(10**11)))
_FIRST_YEAR_IN_DOUBT = 1900  # as seconds, 1900010100 is in 2030


def without_time(words: str) -> str:
    """Drop the time from a timestamp in lower case, as in `tue jun 09 08:15:00 +0000 2015`."""
    return _TIME.sub("", words).strip() or words


def day_of_digits(text: str) -> str | None:
    """Return the day of a time such as 20150301120000, or of a Unix time, which is in UTC.

    Raises:
        BadRowError: It could be either.
    """
    packed = _PACKED.fullmatch(text)
    if packed and (day := parse_date("-".join(packed.group(1, 2, 3)))):
        if packed["rest"]:
            return day
        if int(packed[1]) >= _FIRST_YEAR_IN_DOUBT:
            raise BadRowError("the date could be a Unix time, or a day with its hour", text)
    if not _COUNT.fullmatch(text):
        return None
    count = int(float(text))
    if any(count in counts for counts in _SECONDS):
        return (_EPOCH + timedelta(seconds=count)).date().isoformat()
    if any(count in counts for counts in _MILLISECONDS):
        return (_EPOCH + timedelta(milliseconds=count)).date().isoformat()
    return None
