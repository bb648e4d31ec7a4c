"""Dates as people write them. Which number is the day is never guessed."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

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
    r"(?<![a-z])(?:(b\.? ?c\.?(?: ?e\.?)?|v\. ?chr\.?)|a\.? ?d\.?|c\.? ?e\.?)(?![a-z])"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(the|of|de)\b")
_UNREADABLE = "the date is not a year, a date such as 1850-03-04, or one such as 4 March 1850"


@lru_cache(maxsize=1 << 14)
def read_date(text: str, order: DateOrder | None) -> str | None:
    """The stored form, or None for a way of saying that there is no date."""
    if (number := kind_of_number(text)) in (Number.DAY, Number.PLACEHOLDER):
        raise BadRowError(DAY_NUMBER if number is Number.DAY else _UNREADABLE, text)
    if date := parse_date(text):
        return date
    if _NO_DATE.fullmatch(words := fold_word(text[:100]).replace("−", "-")):
        return None
    era, words = _ERA.search(words), _ERA.sub(" ", _TIME.sub("", _WEEKDAY.sub("", words))).strip()
    sign = "-" if era and era[1] else ""
    if re.fullmatch(r"-?\d{1,4}", words):
        readings = [[words]]
    else:
        readings = _readings(_FILLER.sub(" ", words), order, shortest_year=1 if era else 3)
    dates = {parse_date(sign + "-".join([year.zfill(4), *rest])) for year, *rest in readings}
    if len(dates := dates - {None}) > 1:
        raise BadRowError("the date's day and month could be swapped (give --date-order)", text)
    if not dates:
        raise BadRowError(_UNREADABLE, text)
    return dates.pop()


def _readings(words: str, order: DateOrder | None, shortest_year: int) -> list[list[str]]:
    """Each is a year, a month and perhaps a day."""
    if packed := re.fullmatch(r"([12]\d{3})(\d\d)(\d\d)", words):
        return [list(packed.groups())]
    parts = re.findall(r"\d+|[^\W\d]+|[^\w\s,./-]", words)
    if not 2 <= len(parts) <= 3:
        return []
    is_year_first = parts[0].isdecimal() and len(parts[0]) == 4
    year = parts.pop(0 if is_year_first else -1)
    if not year.isdecimal() or len(year) < shortest_year:
        return []
    if names := [part for part in parts if not part.isdecimal()]:
        months = [n for n, own in enumerate(_MONTHS, 1) if f" {names[0]}" in f" {own}"]
        is_month = len(months) == 1 and len(names[0]) >= 3
        parts.remove(names[0])
        return [[year, str(months[0]), *parts]] if is_month else []
    if len(parts) == 1:  # 03/1850, but not 1.850, 1850.5 or 1850/51
        return [] if is_year_first or len(year) < 4 else [[year, *parts]]
    if is_year_first or order == "mdy":
        return [[year, *parts]]
    return [[year, *parts[::-1]], *[[year, *parts]] * (order is None)]


def date_of_file(path: Path, name: str, order: DateOrder | None) -> str | None:
    """From the file's name, or else from the nearest folder within the input that has one."""
    folder = path.absolute().parent.name
    year = folder if date_in_name(PurePosixPath(folder)) == folder else None
    number = path.name.partition(".")[0]
    if year and re.fullmatch("[0-9]{1,4}", number) and abs(int(number) - int(year)) > 100:
        return year  # 1850/1001.txt is a numbered file
    found = (_date_of_name(part, order) for part in reversed(PurePosixPath(name).parts))
    return next(filter(None, found), year)


def _date_of_name(name: str, order: DateOrder | None) -> str | None:
    stem = re.sub(r"(\.[a-z]+)+$", "", name, flags=re.IGNORECASE).replace("_", " ")
    year = date_in_name(PurePosixPath(name))
    # Other numbers than these are more likely to count files than years or months.
    if (year or re.fullmatch(r"\d+ ?(BCE?|AD|CE)", stem)) and not re.fullmatch(r"\d+(-\d+)?", stem):
        with suppress(BadRowError):
            return read_date(stem, order)
    return year
