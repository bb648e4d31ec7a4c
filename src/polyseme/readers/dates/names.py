"""The date in the name of a file or a folder, by our rules or by the user's pattern.

A name has a date only if it has exactly one reading. A reading must also hold for the like names
beside it: `doc_1207.txt` may be of 1207, but not beside `doc_0001.txt` and `doc_2400.txt`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from polyseme.errors import InputError, option
from polyseme.readers.dates import month_number, possible_dates, read_date, rough_date, split_year
from polyseme.readers.records import BadRowError, Dialect, Record
from polyseme.text.dates import date_range, last_year_of, parse_date, year_of
from polyseme.types import DateOrder

BY_FILE = "file names"
BY_FOLDER = "folder names"
IN_DOUBT = "a name with several dates"  # a run stops at it, unless a header or a table has the date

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

_YEAR = r"(?<!\d)(1\d{3}|20\d\d)"
_WORD = r"(?<![^\W\d_])([^\W\d_]{3,10})(?![^\W\d_])"
# How a part of a name spells a date, the finest way first. Any other number beside a year may
# count something, as in PAK_06_1951.
_FORMS = {
    "day": re.compile(rf"{_YEAR}(?=\d{{4}}|[-_.]\d\d[-_.])[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)"),
    "month": re.compile(rf"{_YEAR}-(0[1-9]|1[0-2])(?![^\W_])"),
    "six digits": re.compile(r"(?<![^\W_])(1[6-9]\d\d|20[0-4]\d)(0[1-9]|1[0-2])(?![^\W_])"),
    "month before": re.compile(rf"{_WORD}[-_. ]?{_YEAR}(?!\d)"),
    "month after": re.compile(rf"{_YEAR}[-_. ]?{_WORD}"),
    "years": re.compile(rf"{_YEAR}(?:'?s|er|[-–]\d\d)(?![^\W_])"),
    "year": re.compile(r"(?<!\d)(?:(1\d{3}|20\d\d)|0?[5-9]\d\d|0000|9999)(?!\d)"),
}
_NUMBER = re.compile(r"\d+")
_SUFFIXES = re.compile(r"(\.([a-z]+|bz2))+$")
_FORENAME = "(?i:jan|mar|march|april|may|mai|maj|june|julio|august)"
# What only looks like a month: MAR for Morocco, Theresa May, and 180312 for 12 March 2018.
_LOOKALIKE = re.compile(
    rf"""
    (?<![A-Za-z]) (?!BCE) [A-Z]{{3}} (?![A-Za-z])
    | (?<=[^\W\d_][-_ ]) {_FORENAME} (?=[-_. ]\d) | (?<=\d[-_. ]) {_FORENAME} (?=[-_ ][^\W\d_])
    | (?<!\d) \d\d (?:0[1-9]|1[0-2]) \d\d (?!\d)
    """,
    re.VERBOSE,
)
_ROUGH_NAME = re.compile(r"\d+ ?(bce?|ad|ce)|(\d\d?th|[a-z]+th)[- ]century")
_SPELLED_NAME = re.compile(
    r"(?!\d\d? \d{4}$)(\d\d?\D+\d*\D*|\D+(\d\d?\D+)?)\d{4}|\d{4}\D+\d*\D+\d\d?"
)
_CATALOGUE_NUMBER = re.compile(
    r"""
    (?<![^\W_]) (?: pg | gutenberg | e-?book | e-?text | wsj | id | nr | num | number | page | pp
      | folio | img | image | scan | item | mss? | isbn | chapter ) [-_.\ \#]* \d+ (?:-\d{4}\b)?
    | (?<![^\W_]) (?: no\.?\ ? | doc | file | ch | [abd-x] ) \d{4} (?:\d\d)? (?!\d|-\d\d\b|s\b)
    | \#\d+ | \d+(?=x\d) | (?<=\dx)\d+ | 1080p
    | (?: (?<=^(?:fic|mag)_\d{4}_) | (?<=^nf_\d{4}_) ) \d{3,} (?=\.)  # COHA
    | ^\d+ (?= \.txt\.utf-?8 | -h\. )           # Project Gutenberg
    | ^\d{4}\.\d{5} | ^\d{4}\.\d{4}v\d          # arXiv
    | [\da-f]{8} (?:-[\da-f]{4}){3} -[\da-f]{12}  # a UUID
    | (?<![^\W_]) (?=\d*[a-f]) [\da-f]{16,}     # a digest
    """,
    re.VERBOSE,
)
_GUTENBERG = re.compile(r"\d+-[08]\.txt.*")  # in UTF-8 and in Latin-1
_MOST_YEARS_APART = 100  # beyond that, one of two numbers may well be no year
_MOST_NAMES_COMPARED = 1000

_Found = tuple[set[str], str]  # the dates that a file may have, and where they stand


class _Reading(NamedTuple):
    """A form that fits a name from `start` to `end`, after so many numbers, and its date."""

    form: str
    place: int
    start: int
    end: int
    date: str | None


class _Folder:
    """The names in a folder, by their shapes."""

    def __init__(self, names: Iterable[str], order: DateOrder | None) -> None:
        self._order = order
        self._alike = defaultdict[str, list[str]](list)
        for name in sorted(names):
            for shape in _shapes(name):
                self._alike[shape].append(name)
        self.last_number = max(map(int, self._alike["0"]), default=0)
        self._common = cache(self._common_readings)
        self._has_months = cache(self._has_several_months)

    def dates(self, name: str) -> set[str]:
        """Return each date that a name may stand for."""
        with_words, without_words = _shapes(name)
        if _LOOKALIKE.search(name) and not self._has_months(without_words):
            name = _LOOKALIKE.sub(_blanked, name)
        taken: list[_Reading] = []
        for own in _readings(name, self._order):
            common = self._common(with_words if own.form == "year" else without_words)
            is_free = all(own.end <= other.start or other.end <= own.start for other in taken)
            if own.date is not None and is_free and (common is None or own[:2] in common):
                taken.append(own)
        if days := [own for own in taken if own.form == "day"]:
            # A full date is seldom there by chance, except as in 1204_12_03_1871.
            latest = year_of(days[0].date or "") + _MOST_YEARS_APART
            taken = [own for own in taken if own in days or year_of(own.date or "0") > latest]
        taken.sort(key=lambda own: own.start)
        if len(taken) == 2 and (period := _period(name, *taken)):
            return {period}
        dates = {own.date for own in taken if own.date}
        return dates - {date[:4] for date in dates if len(date) > 4}

    def _common_readings(self, shape: str) -> set[tuple[str, int]] | None:
        """Return the forms and places that fit over nine tenths of the names of a shape, if any."""
        names = self._sample(shape)
        counts = Counter(own[:2] for name in names for own in _readings(name, self._order))
        return {key for key in counts if 10 * counts[key] > 9 * len(names)} if names else None

    def _has_several_months(self, shape: str) -> bool:
        dates = (own.date for name in self._sample(shape) for own in _readings(name, self._order))
        return len({date[5:7] for date in dates if date and date[4:5] == "-"}) > 2

    def _sample(self, shape: str) -> list[str]:
        names = self._alike.get(shape, [])
        return names[:: len(names) // _MOST_NAMES_COMPARED + 1]


def file_record(path: Path, name: str, dialect: Dialect) -> Record:
    """Return a record without text that has what a file's place says: its document and date."""
    if dialect.date_pattern is None:
        dates, dated_by = _find_by_rules(path.absolute(), name, dialect.date_order)
    else:
        dates, dated_by = _find_by_pattern(path, name, dialect.date_pattern, dialect.date_order)
    if len(dates) != 1:
        return Record("", dated_by=IN_DOUBT if dates else None, document=name)
    return Record("", date=min(dates), dated_by=dated_by, document=name)


def _find_by_pattern(path: Path, name: str, pattern: str, order: DateOrder | None) -> _Found:
    """Try the file's name, and then its path within the input, or else from its own folder."""
    with_folders = name if "/" in name else f"{path.absolute().parent.name}/{name}"
    for text, dated_by in ((PurePosixPath(name).name, BY_FILE), (with_folders, BY_FOLDER)):
        for expression in check_date_pattern(pattern):
            for match in expression.finditer(text):
                if date := _date_of(match, order):
                    return {date}, dated_by
    return set(), BY_FILE


@lru_cache(maxsize=16)
def check_date_pattern(pattern: str) -> tuple[re.Pattern[str], ...]:
    """Return the regular expressions to try in turn, or refuse a pattern that can give no date."""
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


def _find_by_rules(path: Path, name: str, order: DateOrder | None) -> _Found:
    """Return the dates in a file's name, or else in the nearest folder within the input.

    The file's own folder counts even if it is the input itself, where its whole name is a year.
    """
    year = path.parent.name if re.fullmatch(_YEAR, path.parent.name) else None
    parts = PurePosixPath(name).parts
    if dates := _folder(path.parent, order).dates(parts[-1]):
        years = [int(date) for date in dates if date.isdecimal()]
        if year and any(abs(own - int(year)) > _MOST_YEARS_APART for own in years):
            dates = {year} if year in dates else {year, *dates}  # as 1850/1001.txt may be either
        return dates, BY_FILE

    numbers = _NUMBER.findall(parts[-1])  # if they are no date here, they are none in a folder
    folders = parts[-2::-1] or ([year] if year else [])
    for depth, (folder, above) in enumerate(zip(folders, path.parents[1:], strict=False)):
        if folder not in numbers and (dates := _folder(above, order).dates(folder)):
            below = path.parents[:depth][::-1]
            return {_with_folders_below(date, below, order) for date in dates}, BY_FOLDER
    return set(), BY_FILE


def _with_folders_below(date: str, folders: Sequence[Path], order: DateOrder | None) -> str:
    """Add the month and the day of `2019/11/04/post.txt` to its year, unless there is `2019/13`."""
    for folder, most in zip(folders, (12, 31), strict=False):
        finer = f"{date}-{folder.name}"
        if parse_date(finer) != finer or _folder(folder.parent, order).last_number > most:
            break
        date = finer
    return date


def _folder(path: Path, order: DateOrder | None) -> _Folder:
    try:
        return _listed(path, path.stat().st_mtime_ns, order)
    except OSError:
        return _Folder((), order)


@lru_cache(maxsize=4096)  # so that no order of reading lists a folder for each of its files
def _listed(path: Path, _changed_at: int, order: DateOrder | None) -> _Folder:
    return _Folder((inner.name for inner in path.iterdir()), order)


def _blanked(part: re.Match[str]) -> str:
    """Return a word or a number of the same length that means nothing."""
    return ("0" if part[0].isdecimal() else "x") * len(part[0])


def _shapes(name: str) -> tuple[str, str]:
    """Return a name without its numbers, and without its words too. Long numbers stand apart."""
    shape = _NUMBER.sub(lambda number: "0" if len(number[0]) < 8 else "8", name.lower())
    return shape, re.sub(r"[^\W\d_]+", "A", shape) + "/"


@lru_cache(maxsize=1 << 12)
def _readings(name: str, order: DateOrder | None) -> list[_Reading]:
    """Return each form that fits a name. It may give no date, or "" for a catalogue's number."""
    name = name.lower()
    # Blanks keep the places of the other numbers.
    kept = _CATALOGUE_NUMBER.sub(lambda number: "|" * len(number[0]), name)
    stem = _SUFFIXES.sub("", kept).replace("_", " ")
    readings = []
    if _GUTENBERG.fullmatch(name):
        readings.append(_Reading("Gutenberg", 0, 0, len(name), ""))
    elif _ROUGH_NAME.fullmatch(stem):
        readings.append(_Reading("rough name", 0, 0, len(name), rough_date(stem, order)))
    elif _SPELLED_NAME.fullmatch(stem) and (dates := possible_dates(stem, order)):
        readings.append(_Reading("name", 0, 0, len(name), min(dates) if len(dates) == 1 else None))
    for form, expression in _FORMS.items():
        for match in expression.finditer(kept):
            if (date := _date_in(form, match)) or form == "year":
                place = len(_NUMBER.findall(name, 0, match.start()))
                readings.append(_Reading(form, place, *match.span(), date))
    return readings


def _date_in(form: str, match: re.Match[str]) -> str | None:
    if form == "year":
        return match[1]
    if form == "years":  # a decade, or a year and the next
        text = match[0].replace("–", "-")
        decade = f"{match[1][:3]}0..{match[1][:3]}9"
        return decade if rough_date(text, None) == decade else split_year(text.replace("-", "/"))
    if form in ("month before", "month after"):
        year, word = sorted(match.groups())
        return parse_date(f"{year}-{month_number(word, is_whole=True)}")
    if form == "day" and "00" in match.groups():  # which stands for what is not known
        return rough_date("-".join(match.groups()), None)
    return parse_date("-".join(match.groups()))


def _period(name: str, first: _Reading, last: _Reading) -> str | None:
    """Return the time between two dates that stand together as its ends do."""
    mark = name[first.end : last.start]
    if not (first.date and last.date and re.fullmatch(r"[-–_ ]|[-_ ]to[-_ ]| - ", mark)):
        return None
    start, end = year_of(first.date), last_year_of(last.date)
    step = 10 if end - start <= _MOST_YEARS_APART else 50
    is_round = start % step == 0 and end % step in (0, step - 1)
    is_joined = step == 10 and (mark not in "_ " or first.form == last.form != "year")
    return date_range(first.date, last.date) if is_round or is_joined else None
