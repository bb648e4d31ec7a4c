"""Dates as people and programs write them, in their stored form. `names` finds those of files.

This reader is our own because the libraries are made for recent dates. dateparser refuses `44 BC`
and `850`, takes `-44` for 2044, and guesses at `3/4/1850`. dateutil also loses whether a year, a
month or a day was given, and knows only English months.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from polyseme.errors import option
from polyseme.readers.records import BadRowError, Dialect
from polyseme.text.dates import date_range, parse_date, year_of
from polyseme.text.words import fold_word
from polyseme.types import DateOrder

LAST_YEAR = 2099
DAY_NUMBER = "the date may be a spreadsheet's day number (save it as a date, or write AD 368)"
_UNREADABLE = "the date is not a year, a date such as 1850-03-04, or one such as 4 March 1850"
_NO_DATE = re.compile(
    r"#?n/?a|nan|nat|null|none|n\.? ?d|s\.? ?[adf]|o\.? ?j|undated|no date|unknown|[-?]*"
)
# What programs put where they have no date.
_PLACEHOLDER = re.compile(r"((0+|-?9{4,})([-/.](\d\d?|0+)){0,2}|0001-01-01)([T ]\d\d:.*)?")
_DATE_FIELDS = ("date", "datecreated", "pubdate", "published", "publicationdate")
_DASH = re.compile("[‐‑‒–—−]")
_LONGEST_DATE = 100
_NUMBER = re.compile(r"(-?[0-9]{1,5})(?:\.00?)?|([0-9]{5})[.,][0-9]+")  # the last with a time

# In English, German, French, Spanish and Swedish. Any start of three letters or more will do.
_MONTHS = (
    "january januar jänner janvier enero januari",
    "february februar février febrero februari",
    "march märz mars marzo",
    "april avril abril",
    "may mai mayo maj",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto augusti",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[.,]?")
_ERA = re.compile(
    r"(?<![a-z])(?:(?P<bc>b\.? ?c\.?(?: ?e\.?)?|v\. ?chr\.?)|a\.? ?d\.?|c\.? ?e\.?)(?![a-z])"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(the|of|de)\b")
_SHORTEST_MONTH_NAME = 3

# Rough dates and ranges.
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
# A date with only one end, such as `before 1850`. No period can hold all of it.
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
_INTERVAL = re.compile(r"[\[(] ?(-?\d{1,4}) ?[,;] ?(-?\d{1,4}) ?[\])]")
_FROM_A_SMALL_YEAR = re.compile(r"\d+-\d{3}|0-\d{4}")
_SPLIT_YEAR = re.compile(r"([0-9]{3,4})/([0-9]{1,2})")
_DUAL_DAY = re.compile(r"(.*(?:jan|feb|mar).* )(\d{4})/(\d{1,4})")

# The time in a timestamp, as in `tue jun 09 08:15:00 +0000 2015`.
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


@lru_cache(maxsize=1 << 14)
def read_date(text: str, order: DateOrder | None) -> str | None:
    """Return a date in its stored form, or None for a way of saying that there is no date.

    Raises:
        BadRowError: It is no date, or could be either of two.
    """
    if _PLACEHOLDER.fullmatch(text):
        return None
    if (bare_number(text) or 0) > LAST_YEAR:
        raise BadRowError(DAY_NUMBER, text)
    if date := split_year(text) or parse_date(text) or _day_of_digits(text):
        return date

    words = _DASH.sub("-", fold_word(text[:_LONGEST_DATE]))
    words = _INTERVAL.sub(r"\1..\2", words)
    words = _TIME.sub("", words).strip() or words
    bare = _without_doubt(words)
    if _NO_DATE.fullmatch(bare) or _OPEN_ENDED.fullmatch(words) or _OPEN_ENDED.fullmatch(bare):
        return None
    if date := rough_date(words, order):
        return date
    if len(possible_dates(bare, order)) > 1:
        reason = f"the date's day and month could be swapped (give {option('date_order')})"
        raise BadRowError(reason, text)
    raise BadRowError(_UNREADABLE, text)


def catalogue_date(spellings: Iterable[str], dialect: Dialect) -> str | None:
    """Return the first that can be read of dates as a catalogue writes them, such as `[1625].`"""
    for spelling in spellings:
        text = " ".join(spelling.split())
        for form in (text, text.replace("[", "").replace("]", "").strip(" .,;:()")):
            with suppress(BadRowError):
                if form and (date := read_date(form, dialect.date_order)):
                    return date
                break  # it says that there is no date
    return None


def date_in_fields(fields: Mapping[str, str], dialect: Dialect) -> str | None:
    """Return the date that a document's fields give, if any does."""
    named = {re.sub("[^a-z]", "", name): value for name, value in fields.items()}
    spellings = [named.get(name, "") for name in _DATE_FIELDS]
    first = catalogue_date([named.get("datefrom", "")], dialect)
    last = catalogue_date([named.get("dateto", "")], dialect)
    if first and last:
        spellings.append(spelled_range(first, last))
    year, month, day = (named.get(name, "") for name in ("year", "month", "day"))
    if year and month:
        spellings += [f"{year}-{month:0>2}-{day:0>2}", f"{year}-{month:0>2}"]
    return catalogue_date([*spellings, year, named.get("pubyear", "")], dialect)


def spelled_range(first: str, last: str) -> str:
    """Spell the time from one date to another."""
    return first if first == last else f"{first}..{last}"


@lru_cache(maxsize=1 << 14)
def bare_number(date: str) -> int | None:
    """Return a date that is only a number, which may count years or days, as that number."""
    digits = None if _PLACEHOLDER.fullmatch(date) else _NUMBER.fullmatch(date)
    return int(digits[1] or digits[2]) if digits else None


def split_year(text: str) -> str | None:
    """Return the two years of `1716/17`, or of `1704/05`, which is thus not May 1704."""
    split = _SPLIT_YEAR.fullmatch(text)
    if split and str(int(split[1]) + 1).endswith(split[2]) and int(split[1]) < LAST_YEAR:
        return f"{int(split[1])}..{int(split[1]) + 1}"
    return None


def rough_date(words: str, order: DateOrder | None) -> str | None:
    """Return the stored form of a date or a range in lower case, or None if it is neither."""
    start, _, end = words.partition("..")
    if start and parse_date(start) == start and parse_date(end) == end:  # as a store has it
        return date_range(start, end)
    words = _UNKNOWN_DIGITS.sub(  # `18--` is a century, and `187-` a decade
        lambda known: f"{int(known[1]) + 1}th century" if known[1] else f"{known[2]}0s", words
    )
    words = re.sub(r"^(between|from|the) ", "", _without_doubt(words))
    if date := _single(words, order):
        return date
    for marks in _BETWEEN:
        sides = [(words[: mark.start()], words[mark.end() :]) for mark in marks.finditer(words)]
        ranges = {_range(start.strip(), end.strip(), order) for start, end in sides} - {None}
        if ranges:
            return ranges.pop() if len(ranges) == 1 else None
    known = _UNKNOWN_PARTS.sub("", words)
    return _single(known, order) if known != words and len(known) >= len("1850") else None


def possible_dates(words: str, order: DateOrder | None) -> set[str]:
    """Return each date that the words can stand for, in its stored form."""
    era = _ERA.search(words)
    sign = "-" if era and era["bc"] else ""
    words = _ERA.sub(" ", _WEEKDAY.sub("", words)).strip()
    is_year = re.fullmatch(r"-?\d{1,4}", words)
    readings = [[words]] if is_year else _readings(_FILLER.sub(" ", words), order, 1 if era else 3)

    spellings = (sign + "-".join([year.zfill(4), *rest]) for year, *rest in readings)
    return set(filter(None, map(parse_date, spellings)))


def month_number(name: str, *, is_whole: bool = False) -> int | None:
    """Return the number of the one month that has a name starting so.

    With `is_whole`, only a full name or the English one's first three letters will do.
    """
    if is_whole and not any(name in (names[:3], *names.split()) for names in _MONTHS):
        return None
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {name}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 and len(name) >= _SHORTEST_MONTH_NAME else None


def _day_of_digits(text: str) -> str | None:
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
    for per_second, ranges in ((1, _SECONDS), (1000, _MILLISECONDS)):
        if any(count in counts for counts in ranges):
            return (_EPOCH + timedelta(seconds=count // per_second)).date().isoformat()
    return None


def _without_doubt(words: str) -> str:
    """Drop the marks that a date is inferred or approximate."""
    return _DOUBT.sub("", words).strip().removesuffix(".")


def _readings(words: str, order: DateOrder | None, least_year_digits: int) -> list[list[str]]:
    """Return the ways to read the words, each as a year, a month and perhaps a day."""
    if packed := re.fullmatch(r"([12]\d{3})(\d\d)(\d\d)", words):
        return [list(packed.groups())]
    parts = re.findall(r"\d+|[^\W\d]+|[^\w\s,./-]", words)
    if len(parts) not in (2, 3):
        return []
    is_year_first = parts[0].isdecimal() and len(parts[0]) == 4
    year = parts.pop(0 if is_year_first else -1)
    if not year.isdecimal() or len(year) < least_year_digits:
        return []

    names = [part for part in parts if not part.isdecimal()]
    if names:
        month = month_number(names[0])
        parts.remove(names[0])
        return [[year, str(month), *parts]] if month else []
    if len(parts) == 1:  # 03/1850, but not 1.850, 1850.5 or 1850/51
        return [] if is_year_first or len(year) < 4 else [[year, *parts]]

    first, second = parts
    month_first = [year, first, second]
    day_first = [year, second, first]
    if is_year_first or order == "mdy":
        return [month_first]
    return [day_first] if order else [day_first, month_first]


def _single(words: str, order: DateOrder | None) -> str | None:
    """Read a day, a month, a year, a decade or a century. A part of one stands for all of it."""
    if date := split_year(words) or parse_date(words):
        return date if year_of(date) <= LAST_YEAR else None
    # Until 1752 the English year began in March, so the weeks before have both years.
    if (dual := _DUAL_DAY.fullmatch(words)) and (years := _range(dual[2], dual[3], order)):
        words = dual[1] + years.rpartition("..")[2]
    if dates := possible_dates(words, order):
        return dates.pop() if len(dates) == 1 else None

    whole, parts = _PART.subn("", words)
    whole = whole.strip().removeprefix("the ")
    era = _ERA.search(whole)
    is_bc = bool(era and era["bc"])
    bare = _ERA.sub("", whole).strip()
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
    has_era = bool(_ERA.search(start) or _ERA.search(end))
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
    era = _ERA.search(end)
    bare_start = _ERA.sub("", start).strip()
    bare_end = _ERA.sub("", end).strip()
    if _century(bare_end) and not _CENTURY.search(bare_start):
        start = f"century {start}"
    elif _century(bare_start) and not _CENTURY.search(bare_end):
        end = f"century {end}"
    elif re.fullmatch(r"\d\d?", start) and (month := re.fullmatch(r"\d\d?( \D+ \d{4})", end)):
        start += month[1]
    elif re.fullmatch(r"(\d\d? )?[^\W\d]+\.?( \d\d?)?", start) and not _ERA.search(start):
        year = re.search(r"[^\W\d].*( \d{4})$", end)
        start += year[1] if year else ""
    if era and not _ERA.search(start):
        start += f" {era[0]}"
    return start, end
