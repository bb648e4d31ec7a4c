"""Our own rules for the date in the name of a file or a folder."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from polyseme.readers.exact_dates import month_number, possible_dates
from polyseme.readers.name_series import NUMBER, Series, series_of, year_month
from polyseme.readers.rough_dates import rough_date, split_year
from polyseme.text.dates import parse_date
from polyseme.types import DateOrder

BY_FILE = "file names"
BY_FOLDER = "folder names"

_YEAR = re.compile(r"(?<![0-9])(?:1[0-9]{3}|20[0-9]{2})(?![0-9])")
_DAY = re.compile(
    r"(?<!\d)(?P<year>1\d{3}|20\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)(?!\d)"
)
_SUFFIXES = re.compile(r"(\.([a-z]+|bz2))+$")
_CATALOGUE_NUMBER = re.compile(
    r"""
    (?<![^\W_]) (?: pg | gutenberg | e-?book | e-?text | wsj | id | nr | num | number | page | pp
      | folio | img | image | scan | item | mss? | isbn | chapter ) [-_.\ \#]* \d+ (?:-\d{4}\b)?
    | (?<![^\W_]) (?: no\.?\ ? | doc | file | ch | [abd-x] ) \d{4} (?:\d\d)? (?!\d|-\d\d\b|s\b)
    | \#\d+
    | ^\d+ (?= \.txt\.utf-?8 | -h\. )           # Project Gutenberg
    | ^\d{4}\.\d{5} | ^\d{4}\.\d{4}v\d          # arXiv
    | [\da-f]{8} (?:-[\da-f]{4}){3} -[\da-f]{12}  # a UUID
    | (?<![^\W_]) (?=\d*[a-f]) [\da-f]{16,}     # a digest
    """,
    re.VERBOSE,
)
_GUTENBERG = re.compile(r"\d+-[08]\.txt.*")  # in UTF-8 and in Latin-1
_WORD_BEFORE = re.compile(r"([^\W\d_]+)[-_. ]?$")
_MONTH_BEFORE = re.compile(r"(?<![^\W_])(?<![0-9][-_. ])(?P<month>[0-9]{2})(?P<mark>[-_. ])$")
_COUNTED = re.compile(
    r"(?<![^\W_])(no|vol|volume|part|pt|issue|book|doc|file|letter|text|band|heft|tome)[-_. ]*$"
)
_YEAR_MONTHS = re.compile(r"(?<![0-9])(?P<first>[0-9]{6})(?:[-_](?P<last>[0-9]{6}))?(?![0-9])")
_AFTER_A_YEAR = re.compile(
    r"(?P<decade>'?s|er)(?![^\W_])|(?P<mark>[-–_. ]|[-_ ]to[-_ ])(?P<number>[0-9]+)(?![^\W_])"
    r"|[-_. ]?(?P<word>[^\W\d_]+)"
)
_MOST_YEARS_FROM_FOLDER = 100
_MONTHS = range(1, 13)


class FoundDate(NamedTuple):
    """A file's date, and what it came from."""

    date: str
    dated_by: str


def find_date(path: Path, name: str, order: DateOrder | None) -> FoundDate | None:
    """Return the date in a file's name, or else in the nearest folder within the input.

    The file's own folder counts even if it is the input itself, where its whole name is a year.
    """
    path = path.absolute()
    own_folder = path.parent.name
    is_year_folder = bool(_YEAR.fullmatch(own_folder))
    if is_year_folder and _is_numbered_file(path, int(own_folder)):
        return FoundDate(own_folder, BY_FOLDER)
    parts = PurePosixPath(name).parts
    if date := _date_of_name(parts[-1], path.parent, order):
        return FoundDate(date, BY_FILE)

    numbers = NUMBER.findall(parts[-1])  # which were no dates there, and are none in a folder
    folders = parts[-2::-1] or ([own_folder] if is_year_folder else [])
    for depth, (folder, above) in enumerate(zip(folders, path.parents[1:], strict=False)):
        if folder not in numbers and (date := _date_of_name(folder, above, order)):
            return FoundDate(_with_folders_below(date, parts[-1 - depth : -1]), BY_FOLDER)
    return None


def _is_numbered_file(path: Path, folder_year: int) -> bool:
    """Say whether a name is too far from its folder's year to be a year, as in 1850/1001.txt."""
    stem = path.name.partition(".")[0]
    if not re.fullmatch("[0-9]{1,4}", stem):
        return False
    return abs(int(stem) - folder_year) > _MOST_YEARS_FROM_FOLDER


def _with_folders_below(year: str, folders: tuple[str, ...]) -> str:
    """Add the month and the day of `2019/11/04/post.txt` to its year."""
    for count in (2, 1):
        date = "-".join([year, *folders[:count]])
        if re.fullmatch(r"\d{4}(-\d\d)+", date) and parse_date(date):
            return date
    return year


def _date_of_name(name: str, folder: Path, order: DateOrder | None) -> str | None:
    name = name.lower()
    if _GUTENBERG.fullmatch(name) and series_of(folder, name, 1).small <= {0, 8}:
        return None
    # Blanks keep the places of the other numbers.
    kept = _CATALOGUE_NUMBER.sub(lambda number: "|" * len(number[0]), name)
    stem = _SUFFIXES.sub("", kept).replace("_", " ")
    if re.fullmatch(r"\d+ ?(bce?|ad|ce)|(\d\d?th|[a-z]+th)[- ]century", stem):
        return rough_date(stem, order)
    # Bare numbers are more likely to count files than days.
    dates = set() if re.fullmatch(r"\d+(-\d+)?", stem) else possible_dates(stem, order)
    whole_name = dates.pop() if len(dates) == 1 else None
    day = _DAY.search(kept)
    if day and (date := parse_date("-".join(day.group("year", "month", "day")))):
        return whole_name or date
    for year in _YEAR.finditer(kept):
        place = len(NUMBER.findall(name, 0, year.start()))
        if series_of(folder, name, place).are_years:
            date = whole_name or _around_year(year, series_of(folder, name, place + 1))
            if date == year[0] and (month := _month_before(year)):
                are_months = series_of(folder, name, place - 1).are_months
                return f"{date}-{month}" if are_months else date
            return date
    for digits in _YEAR_MONTHS.finditer(kept):
        place = len(NUMBER.findall(name, 0, digits.start()))
        if date := _joined_months(digits, series_of(folder, name, place)):
            return date
    return None


def _month_before(year: re.Match[str]) -> str | None:
    """Return the 11 of `11-2019`, but not the count in `vol_11_1850` or `11_1829_jackson`."""
    name = year.string
    before = _MONTH_BEFORE.search(name, 0, year.start())
    if before is None or int(before["month"]) not in _MONTHS:
        return None
    if _COUNTED.search(name, 0, before.start()):
        return None
    rest = _SUFFIXES.sub("", name[year.end() :])
    is_set_apart = before["mark"] in "-." and not rest.startswith(before["mark"])
    return before["month"] if is_set_apart or not rest else None


def _joined_months(digits: re.Match[str], series: Series) -> str | None:
    """Return the month of `202004`, or the range of `202004-202006`."""
    first = year_month(digits["first"])
    if first is None or not series.are_year_months:
        return None
    touches_letter = re.search(rf"[^\W\d_]{digits[0]}|{digits[0]}[^\W\d_]", digits.string)
    if touches_letter and series.year_months == 1:  # as a shelf mark would
        return None
    last = year_month(digits["last"] or "")
    return f"{first}..{last}" if last and last > first else first


def _around_year(year: re.Match[str], next_numbers: Series) -> str:
    """Return a year, or the month or range that it is part of.

    `next_numbers` are those that follow the year in this name and in the others like it.
    """
    before = _WORD_BEFORE.search(year.string, 0, year.start())
    after = _AFTER_A_YEAR.match(year.string, year.end())
    if after and after["decade"] and year[0].endswith("0"):
        return f"{year[0]}..{int(year[0]) + 9}"
    if after and (number := after["number"]):
        is_dash = after["mark"] not in "_. "
        if len(number) == 2 and next_numbers.are_months:
            return parse_date(f"{year[0]}-{number}") or year[0]
        if len(number) == 2 and is_dash and int(number) not in _MONTHS:
            is_decade = year[0].endswith("0") and int(number) == int(year[0]) % 100 + 9
            if is_decade or split_year(f"{year[0]}/{number}"):
                return f"{year[0]}..{int(year[0]) + (9 if is_decade else 1)}"
        is_later_year = _YEAR.fullmatch(number) and number > year[0]
        is_round = year[0].endswith("0") and number[-1] in "09"
        if is_later_year and (is_dash or is_round) and next_numbers.are_years:
            return f"{year[0]}..{number}"
    for word in (before and before[1], after and after["word"]):
        if isinstance(word, str) and (month := month_number(word, is_whole=True)):
            return f"{year[0]}-{month:02}"
    return year[0]
