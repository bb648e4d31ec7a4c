"""Dates as people write them. Which number is the day is never guessed.

This reader is our own because the libraries are made for recent dates. dateparser refuses `44 BC`
and `850`, takes `-44` for 2044, and guesses at `3/4/1850`. dateutil also loses whether a year, a
month or a day was given, and knows only English months.
"""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from polyseme.errors.wording import option
from polyseme.readers.day_numbers import DAY_NUMBER, Number, kind_of_number
from polyseme.readers.records import BadRowError
from polyseme.text.dates import date_in_name, parse_date
from polyseme.text.words import fold_word
from polyseme.types import DateOrder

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
_NO_DATE = re.compile(r"n/?a|nan|nat|null|none|n\.? ?d\.?|undated|unknown|[-?]")
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[.,]?")
_TIME = re.compile(r",? (at )?\d\d?:\d\d(:\d\d)?( ?[ap]m)?$")
_ERA = re.compile(
    r"(?<![a-z])(?:(?P<bc>b\.? ?c\.?(?: ?e\.?)?|v\. ?chr\.?)|a\.? ?d\.?|c\.? ?e\.?)(?![a-z])"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(the|of|de)\b")
_UNREADABLE = "the date is not a year, a date such as 1850-03-04, or one such as 4 March 1850"
_LONGEST_DATE = 100
_SHORTEST_MONTH_NAME = 3
_MOST_YEARS_FROM_FOLDER = 100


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
    if date := parse_date(text):
        return date

    words = fold_word(text[:_LONGEST_DATE]).replace("−", "-")
    if _NO_DATE.fullmatch(words):
        return None
    dates = _possible_dates(words, order)
    if len(dates) > 1:
        reason = f"the date's day and month could be swapped (give {option('date_order')})"
        raise BadRowError(reason, text)
    if not dates:
        raise BadRowError(_UNREADABLE, text)
    return dates.pop()


def _possible_dates(words: str, order: DateOrder | None) -> set[str]:
    """Return each date that the words can stand for, in its stored form."""
    era = _ERA.search(words)
    sign = "-" if era and era["bc"] else ""
    words = _WEEKDAY.sub("", words)
    words = _TIME.sub("", words)
    words = _ERA.sub(" ", words).strip()
    if re.fullmatch(r"-?\d{1,4}", words):
        readings = [[words]]
    else:
        readings = _readings(_FILLER.sub(" ", words), order, least_year_digits=1 if era else 3)

    dates = set()
    for year, *month_and_day in readings:
        if date := parse_date(sign + "-".join([year.zfill(4), *month_and_day])):
            dates.add(date)
    return dates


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
        month = _month_number(names[0])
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


def _month_number(name: str) -> int | None:
    """Return the number of the one month that has a name starting so."""
    if len(name) < _SHORTEST_MONTH_NAME:
        return None
    numbers = []
    for number, full_names in enumerate(_MONTHS, 1):
        if any(full_name.startswith(name) for full_name in full_names.split()):
            numbers.append(number)
    return numbers[0] if len(numbers) == 1 else None


def date_of_file(path: Path, name: str, order: DateOrder | None) -> str | None:
    """Return the date in a file's name, or else in the nearest folder within the input.

    The file's own folder counts even if it is the input itself, where its whole name is a year.
    """
    folder = path.absolute().parent.name
    folder_year = folder if date_in_name(PurePosixPath(folder)) == folder else None
    if folder_year and _is_numbered_file(path, int(folder_year)):
        return folder_year
    for part in reversed(PurePosixPath(name).parts):
        if date := _date_of_name(part, order):
            return date
    return folder_year


def _is_numbered_file(path: Path, folder_year: int) -> bool:
    """Say whether a name is too far from its folder's year to be a year, as in 1850/1001.txt."""
    stem = path.name.partition(".")[0]
    if not re.fullmatch("[0-9]{1,4}", stem):
        return False
    return abs(int(stem) - folder_year) > _MOST_YEARS_FROM_FOLDER


def _date_of_name(name: str, order: DateOrder | None) -> str | None:
    stem = re.sub(r"(\.[a-z]+)+$", "", name, flags=re.IGNORECASE).replace("_", " ")
    date = date_in_name(PurePosixPath(name))
    has_era = re.fullmatch(r"\d+ ?(BCE?|AD|CE)", stem)
    # Bare numbers are more likely to count files than years or months.
    is_bare_numbers = re.fullmatch(r"\d+(-\d+)?", stem)
    if (date or has_era) and not is_bare_numbers:
        with suppress(BadRowError):
            return read_date(stem, order)
    return date
