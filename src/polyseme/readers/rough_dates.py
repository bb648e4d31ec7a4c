"""Dates as catalogues give them, such as `c. 1820` or `1870s`, as the time they may stand for."""

import re

from polyseme.readers.day_numbers import LAST_YEAR
from polyseme.readers.exact_dates import ERA, possible_dates
from polyseme.text.dates import date_range, parse_date, year_of
from polyseme.types import DateOrder

_DOUBT = re.compile(
    r"""
    [][()<>©~] | (?<!\?)\?(?!\?)
    | (?<![^\W\d]) (?<!b\.) (?<!b\.\ ) (?<!b\ )
      (?: circa | ca | c | about | approx(?:imately)? | around | prob(?:ably)? | um | vers | hacia
        | omkring | ок(?:оло)? ) \.? \ ? (?=\d{3}|\d+\ ?(?:b\.?\ ?c|a\.?\ ?d))
    | (?<=\d)\ ?(?:гг?|ca)\b\.?
    """,
    re.VERBOSE,
)
_PART = re.compile(
    r"\b(early|mid|middle|late|end|beginning|(first|second|1st|2nd) half|spring|summer|autumn|fall"
    r"|winter|q[1-4])\b( of)?-?"
)
_OPEN_ENDED = re.compile(
    r"((not )?(before|after)|ante|post|pre|vor|nach|avant|après)[ -]\d{3,4}|\d{4} ?-|\d{3,4}\.\."
    r"|\.\.\d{3,4}"
)
_UNKNOWN_DIGITS = re.compile(r"(?<![\d-])(?:(1\d|20)[-?xu_]{2}|(1\d\d|20\d)[-?xu_])(?![\w-])")
_UNKNOWN_PARTS = re.compile(r"(?<=\d)(-(00|xx|uu|\?\?)){1,2}$")
_DECADE = re.compile(r"(?:années )?(\d{2,3}0)(?:'?s|er(?: jahre)?|-talet|-?е)|années (\d{3}0)")
_CENTURY = re.compile(
    r"(?<![^\W\d])(century|centuries|cent|c|jahrhundert|jh|siècle|siglo|saec|s|века?|вв?)\b\.?"
)
_ORDINAL = re.compile(r"(?P<arabic>\d\d?)(st|nd|rd|th|e|ème|\.)?|(?P<roman>[ivx]+)(e|ème|er)?")
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi"
_ENGLISH = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_CENTURIES = {
    name: number for names in (_ROMAN, _ENGLISH) for number, name in enumerate(names.split(), 1)
} | {str(number): number for number in range(1, 22)}
_BETWEEN = (  # the surest marks first
    re.compile(r"\.\.| (to|or|and|bis|-|/) |(?<=^\d{4})--"),
    re.compile(r"/"),
    re.compile(r"(?<=[^ -]) ?-"),
)
_FROM_A_SMALL_YEAR = re.compile(r"\d+-\d{3}|0-\d{4}")
_SPLIT_YEAR = re.compile(r"([0-9]{3,4})/([0-9]{1,2})")
_DUAL_DAY = re.compile(r"(.*(?:jan|feb|mar).* )(\d{4})/(\d{1,4})")


def split_year(text: str) -> str | None:
    """Return the two years of `1716/17`, or of `1704/05`, which is thus not May 1704."""
    split = _SPLIT_YEAR.fullmatch(text)
    if split and str(int(split[1]) + 1).endswith(split[2]) and int(split[1]) < LAST_YEAR:
        return f"{int(split[1])}..{int(split[1]) + 1}"
    return None


def without_doubt(words: str) -> str:
    """Drop the marks that a date is inferred or approximate."""
    return _DOUBT.sub("", words).strip().removesuffix(".")


def is_open_ended(words: str) -> bool:
    """Say whether a date has only one end, as `before 1850` has. No period can hold all of it."""
    return bool(_OPEN_ENDED.fullmatch(words) or _OPEN_ENDED.fullmatch(without_doubt(words)))


def rough_date(words: str, order: DateOrder | None) -> str | None:
    """Return the stored form of a date or a range in lower case, or None if it is neither."""
    start, _, end = words.partition("..")
    if start and parse_date(start) == start and parse_date(end) == end:  # as a store has it
        return date_range(start, end)
    words = _UNKNOWN_DIGITS.sub(_spell_unknown_digits, words)
    words = re.sub(r"^(between|from|the) ", "", without_doubt(words))
    if date := _single(words, order):
        return date
    for marks in _BETWEEN:
        sides = [(words[: mark.start()], words[mark.end() :]) for mark in marks.finditer(words)]
        ranges = {_range(start.strip(), end.strip(), order) for start, end in sides} - {None}
        if ranges:
            return ranges.pop() if len(ranges) == 1 else None
    known = _UNKNOWN_PARTS.sub("", words)
    return _single(known, order) if known != words and len(known) >= len("1850") else None


def _spell_unknown_digits(match: re.Match[str]) -> str:
    """Spell `18--` as a century and `187-` as a decade."""
    return f"{int(match[1]) + 1}th century" if match[1] else f"{match[2]}0s"


def _single(words: str, order: DateOrder | None) -> str | None:
    """Read a day, a month, a year, a decade or a century. A part of one stands for all of it."""
    if date := split_year(words) or parse_date(words):
        return date if year_of(date) <= LAST_YEAR else None
    # Until 1752 the English year began in March, so the weeks before have both years.
    if (dual := _DUAL_DAY.fullmatch(words)) and (years := _range(dual[2], dual[3], order)):
        words = dual[1] + years.rpartition("..")[2]
    dates = possible_dates(words, order)
    if dates:
        return dates.pop() if len(dates) == 1 else None

    whole, parts = _PART.subn("", words)
    whole = whole.strip().removeprefix("the ")
    era = ERA.search(whole)
    is_bc = bool(era and era["bc"])
    bare = ERA.sub("", whole).strip()
    if decade := _DECADE.fullmatch(bare):
        first = int(decade[1] or decade[2])
        is_century = first % 100 == 0 and (parts or bare.endswith("talet"))
        return _years(first, first + (99 if is_century else 9), is_bc)
    if century := _century(bare):
        if is_bc:
            return _years(100 * century - 99, 100 * century, is_bc)
        return _years(max(1, 100 * century - 100), 100 * century - 1, is_bc)
    return _single(whole.strip(" ,-"), order) if parts and re.search(r"\d{3}", whole) else None


def _years(first: int, last: int, is_bc: bool) -> str | None:
    if last > LAST_YEAR:
        return None
    return f"{-last}..{-first}" if is_bc else f"{first}..{last}"


def _century(words: str) -> int | None:
    """Return the number in the likes of `19th century`, `xixe siècle` and `cent. 19`."""
    if re.fullmatch(r"c\. ?\d+", words):  # which is more often "circa"
        return None
    number, names = _CENTURY.subn("", re.sub(r"^c(?=\d)", "c ", words))
    number = number.strip(" -")
    if ordinal := _ORDINAL.fullmatch(number):
        number = ordinal["arabic"] or ordinal["roman"]
    is_short_decade = re.fullmatch(r"\d+'?s", words)
    return _CENTURIES.get(number) if names == 1 and not is_short_decade else None


def _range(start: str, end: str, order: DateOrder | None) -> str | None:
    """Read two dates, either of which may leave out what the other says."""
    has_era = bool(ERA.search(start) or ERA.search(end))
    if re.fullmatch(r"\d{3,4}", start) and re.fullmatch(r"\d\d?", end) and not has_era:
        return split_year(f"{start}/{end}") or _range(start, start[: -len(end)] + end, order)
    is_ancient = has_era or start.startswith("-") or _FROM_A_SMALL_YEAR.fullmatch(f"{start}-{end}")
    if any(re.fullmatch(r"\d+[ ,.]+\d+", side) for side in (start, end)):
        return None
    start, end = _completed(start, end)
    if not is_ancient and any(re.fullmatch(r"-?\d\d?", side) for side in (start, end)):
        return None
    first = _single(start, order)
    last = _single(end, order)
    return date_range(first, last) if first and last else None


def _completed(start: str, end: str) -> tuple[str, str]:
    """Give each end of a range the era, the word for century, the month or the year it lacks."""
    era = ERA.search(end)
    bare_start = ERA.sub("", start).strip()
    bare_end = ERA.sub("", end).strip()
    if _century(bare_end) and not _CENTURY.search(bare_start):
        start = f"century {start}"
    elif _century(bare_start) and not _CENTURY.search(bare_end):
        end = f"century {end}"
    elif re.fullmatch(r"\d\d?", start) and (month := re.fullmatch(r"\d\d?( \D+ \d{4})", end)):
        start += month[1]
    elif re.fullmatch(r"(\d\d? )?[^\W\d]+\.?( \d\d?)?", start) and not ERA.search(start):
        year = re.search(r"[^\W\d].*( \d{4})$", end)
        start += year[1] if year else ""
    if era and not ERA.search(start):
        start += f" {era[0]}"
    return start, end
