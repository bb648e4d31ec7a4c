"""A year, a month or a day in words or numbers. Which number is the day is never guessed."""

import re

from polyseme.text.dates import parse_date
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
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[.,]?")
ERA = re.compile(
    r"(?<![a-z])(?:(?P<bc>b\.? ?c\.?(?: ?e\.?)?|v\. ?chr\.?)|a\.? ?d\.?|c\.? ?e\.?)(?![a-z])"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(the|of|de)\b")
_SHORTEST_MONTH_NAME = 3


def possible_dates(words: str, order: DateOrder | None) -> set[str]:
    """Return each date that the words can stand for, in its stored form."""
    era = ERA.search(words)
    sign = "-" if era and era["bc"] else ""
    words = _WEEKDAY.sub("", words)
    words = ERA.sub(" ", words).strip()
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


def month_number(name: str, *, is_whole: bool = False) -> int | None:
    """Return the number of the one month that has a name starting so.

    With `is_whole`, only a full name or the English one's first three letters will do.
    """
    if is_whole and not any(name in (names[:3], *names.split()) for names in _MONTHS):
        return None
    if len(name) < _SHORTEST_MONTH_NAME:
        return None
    numbers = []
    for number, full_names in enumerate(_MONTHS, 1):
        if any(full_name.startswith(name) for full_name in full_names.split()):
            numbers.append(number)
    return numbers[0] if len(numbers) == 1 else None
