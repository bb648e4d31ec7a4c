"""The date in the name of a file or a folder, by our rules or by the user's pattern.

`doc_1207.txt` may be of 1207, but not beside `doc_0001.txt` and `doc_2400.txt`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from polyseme.errors import InputError, option
from polyseme.readers.dates import (
    LAST_YEAR,
    month_number,
    possible_dates,
    read_date,
    rough_date,
    split_year,
)
from polyseme.readers.records import BadRowError, Dialect, Record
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

_NUMBER = re.compile("[0-9]+")
_LIKELY_YEARS = range(500, LAST_YEAR + 1)
_YEARS_BEFORE_A_MONTH = range(1600, 2050)  # few, since many an id has six digits
_MONTHS = range(1, 13)
_PLACEHOLDERS = ("0000", "9999")
_DIGITS_OF_A_DAY = 8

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


@dataclass
class _Series:
    """The numbers at one place in the names of a folder that differ only in their numbers.

    Attributes:
        years: How many are likely years.
        others: How many are too small or too large for that.
        year_months: How many of the others may be a year and a month, as 202004 may.
        small: The distinct numbers of one or two digits.
    """

    years: int = 0
    others: int = 0
    year_months: int = 0
    small: set[int] = field(default_factory=set)

    @property
    def are_years(self) -> bool:
        """Whether less than a tenth of them can't be years."""
        return 10 * self.others < self.years + self.others

    @property
    def are_months(self) -> bool:
        """Whether those of one or two digits can all be months."""
        return all(number in _MONTHS for number in self.small)

    @property
    def are_year_months(self) -> bool:
        """Whether over nine tenths of them may be a year and a month."""
        return 10 * self.year_months > 9 * (self.years + self.others)

    def add(self, digits: str) -> None:
        """Count a number, unless it may be a full date or stand for a missing one."""
        if digits in _PLACEHOLDERS or len(digits) >= _DIGITS_OF_A_DAY:
            return
        if int(digits) in _LIKELY_YEARS:
            self.years += 1
        else:
            self.others += 1
        if _year_month(digits):
            self.year_months += 1
        if len(digits) <= 2:
            self.small.add(int(digits))


def file_record(path: Path, name: str, dialect: Dialect) -> Record:
    """Return a record without text that has what a file's place says: its document and date."""
    if dialect.date_pattern is None:
        date, dated_by = _find_by_rules(path.absolute(), name, dialect.date_order)
    else:
        date, dated_by = _find_by_pattern(path, name, dialect.date_pattern, dialect.date_order)
    return Record("", date=date, dated_by=dated_by if date else None, document=name)


def check_date_pattern(pattern: str) -> None:
    """Refuse a pattern that can give no date.

    Raises:
        InputError: It is neither fields, nor a regular expression with a group, nor `none`.
    """
    _expressions(pattern)


def _find_by_pattern(
    path: Path, name: str, pattern: str, order: DateOrder | None
) -> tuple[str | None, str]:
    """Try the file's name, and then its path within the input, or else from its own folder."""
    with_folders = name if "/" in name else f"{path.absolute().parent.name}/{name}"
    for text, dated_by in ((PurePosixPath(name).name, BY_FILE), (with_folders, BY_FOLDER)):
        for expression in _expressions(pattern):
            for match in expression.finditer(text):
                if date := _date_of(match, order):
                    return date, dated_by
    return None, BY_FILE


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
    are_two_years = len(parts) == 2 and all(re.fullmatch("[0-9]{4}", part) for part in parts)
    if len(parts) <= 1 or are_two_years:
        with suppress(BadRowError):
            return read_date("..".join(parts), order)
        return None
    if not parts[1].isdecimal():
        parts[1] = str(month_number(parts[1].lower()))
    return parse_date("-".join(parts))


def _refusal(pattern: str, reason: str) -> InputError:
    return InputError(
        f"Can't use {pattern!r} for {option('date_pattern')}: {reason}. Give fields such as "
        rf"*_%Y%m%d*, a regular expression with a group such as (\d{{4}}), or {_NO_DATES}."
    )


def _find_by_rules(path: Path, name: str, order: DateOrder | None) -> tuple[str | None, str]:
    """Return the date in a file's name, or else in the nearest folder within the input.

    The file's own folder counts even if it is the input itself, where its whole name is a year.
    """
    own_folder = path.parent.name
    is_year_folder = bool(_YEAR.fullmatch(own_folder))
    stem = path.name.partition(".")[0]
    is_number_in_year = is_year_folder and re.fullmatch("[0-9]{1,4}", stem)
    if is_number_in_year and abs(int(stem) - int(own_folder)) > _MOST_YEARS_FROM_FOLDER:
        return own_folder, BY_FOLDER  # 1850/1001.txt is not of 1001
    parts = PurePosixPath(name).parts
    numbers = _NUMBER.findall(parts[-1])  # if they are no date here, they are none in a folder
    if date := _date_of_name(parts[-1], path.parent, order):
        # What the folder has beside a bare year is no month or day, as in `Session 06 - 1951`.
        is_as_folder = len(numbers) > 1 and numbers == _NUMBER.findall(own_folder)
        if is_as_folder and _date_of_name(own_folder, path.parents[1], order) == date[:4]:
            return date[:4], BY_FILE
        return date, BY_FILE

    folders = parts[-2::-1] or ([own_folder] if is_year_folder else [])
    for depth, (folder, above) in enumerate(zip(folders, path.parents[1:], strict=False)):
        if folder not in numbers and (date := _date_of_name(folder, above, order)):
            return _with_folders_below(date, parts[-1 - depth : -1]), BY_FOLDER
    return None, BY_FILE


def _with_folders_below(year: str, folders: tuple[str, ...]) -> str:
    """Add the month and the day of `2019/11/04/post.txt` to its year."""
    for count in (2, 1):
        date = "-".join([year, *folders[:count]])
        if re.fullmatch(r"\d{4}(-\d\d)+", date) and parse_date(date):
            return date
    return year


def _date_of_name(name: str, folder: Path, order: DateOrder | None) -> str | None:
    name = name.lower()
    if _GUTENBERG.fullmatch(name) and _series_of(folder, name, 1).small <= {0, 8}:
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
        place = len(_NUMBER.findall(name, 0, year.start()))
        if _series_of(folder, name, place).are_years:
            date = whole_name or _around_year(year, _series_of(folder, name, place + 1))
            if date == year[0] and (month := _month_before(year)):
                are_months = _series_of(folder, name, place - 1).are_months
                return f"{date}-{month}" if are_months else date
            return date
    for digits in _YEAR_MONTHS.finditer(kept):
        place = len(_NUMBER.findall(name, 0, digits.start()))
        if date := _joined_months(digits, _series_of(folder, name, place)):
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


def _joined_months(digits: re.Match[str], series: _Series) -> str | None:
    """Return the month of `202004`, or the range of `202004-202006`."""
    first = _year_month(digits["first"])
    if first is None or not series.are_year_months:
        return None
    touches_letter = re.search(rf"[^\W\d_]{digits[0]}|{digits[0]}[^\W\d_]", digits.string)
    if touches_letter and series.year_months == 1:  # as a shelf mark would
        return None
    last = _year_month(digits["last"] or "")
    return f"{first}..{last}" if last and last > first else first


def _around_year(year: re.Match[str], next_numbers: _Series) -> str:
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


def _year_month(digits: str) -> str | None:
    """Return 2020-04 for 202004, and None for digits that are no likely year and month."""
    year = digits[:4]
    month = digits[4:]
    if len(month) == 2 and int(year) in _YEARS_BEFORE_A_MONTH and int(month) in _MONTHS:
        return f"{year}-{month}"
    return None


def _series_of(folder: Path, name: str, place: int) -> _Series:
    """Return the series of a number in a lower-case name, by its place there from 0."""
    key = (_NUMBER.sub("0", name), place)
    with suppress(OSError):
        if series := _series_in_folder(folder, folder.stat().st_mtime_ns).get(key):
            return series
    return _series_in([name])[key]


@lru_cache(maxsize=4096)  # so that no order of reading lists a folder for each of its files
def _series_in_folder(folder: Path, _changed_at: int) -> dict[tuple[str, int], _Series]:
    return _series_in(path.name.lower() for path in folder.iterdir())


def _series_in(names: Iterable[str]) -> dict[tuple[str, int], _Series]:
    """Return each series by the shape of its names, and its place in them."""
    series = defaultdict[tuple[str, int], _Series](_Series)
    for name in names:
        shape = _NUMBER.sub("0", name)
        for place, digits in enumerate(_NUMBER.findall(name)):
            series[shape, place].add(digits)
    return series
