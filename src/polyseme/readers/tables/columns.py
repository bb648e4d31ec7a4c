"""A table's columns: the header that names them, and the text, dates and metadata in them."""

import json
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyseme.errors import InputError, listing, option
from polyseme.files import unguarded
from polyseme.readers.dates import DAY_NUMBER, BareNumber, kind_of_number, read_date, split_year
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.records import BadRowError, Dialect, NotACorpusError, Skip
from polyseme.text.formatting import counted
from polyseme.text.words import normalise_word
from polyseme.types import TAG_PREFIX

log = logging.getLogger(__name__)

LABELS = ("id", "word", "pos", "sense", "date", "grouping", "document", "corpus")
COLUMNS = ("text", "start", "end", "spans", "vector", *LABELS)
# Three zeros after a point or a comma may be a thousand.
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,15})(?:[.,](?:0{0,2}|0{4,}))?")

MOST_COLUMNS = 200
_LONGEST_VALUE = 1000  # characters
_LONGEST_NAME = 200
_TOO_LONG = "." * (_LONGEST_VALUE + 1)
EXPORT_PREFIX = "metadata."
_RESERVED_NAMES = ("date", "grouping", "document", "corpus", "file")

MOST_LINES_TO_HEADER = 20  # titles and blank lines may come first
ROW_NAMES = "(row names)"  # our name for a first column that has none, as R and pandas write it
NOT_METADATA = {*COLUMNS, ROW_NAMES}

_SMALLEST_FLOAT16 = 2.0**-24
_LARGEST_FLOAT16 = 65504.0
_LARGEST_EXACT_FLOAT = 2**53 - 1
_YEAR_AND_NUMBER = re.compile(r"([0-9]{4})([-/])([0-9]{1,2})")


class Row(NamedTuple):
    """A table's row: the line that it starts on, and its values by our names for the columns."""

    line: int
    fields: dict[str, Any]


Rows = Iterator[Row | Skip]
NumberedCells = Iterator[tuple[int, list[str]] | Skip]


class HeaderRow(NamedTuple):
    """Which of a table's first rows is its header, and how sure that is."""

    fit: tuple[int, ...]
    row: int


@dataclass(frozen=True)
class Header:
    """The columns that a table must have, and those that go by other names.

    Attributes:
        required: Our names of the columns that must be there.
        renamed: Pairs of our name and the file's. These must be there too.
        optional: Our names of the renamed columns that need not be there.
        reads_others: Whether the values of columns that are not ours are wanted too.
    """

    required: Sequence[str]
    renamed: Sequence[tuple[str, str]] = ()
    optional: Collection[str] = ()
    reads_others: bool = False

    def names(self, cells: Iterable[str]) -> list[str]:
        """Return our name for each column. One that lost its name to another gains `_column`."""
        names = list(map(column_name, cells))
        renamed = {column_name(theirs): ours for ours, theirs in self.renamed}
        for theirs, ours in list(renamed.items()):
            if ours in self.optional and theirs not in names:
                del renamed[theirs]
        our_names = {ours: f"{ours}_column" for ours in renamed.values()} | renamed
        return [our_names.get(name, name) for name in names]

    def find(self, rows: Sequence[Sequence[str]]) -> HeaderRow | None:
        """Return the first of the rows that fit best, or None if none can be the header."""
        fits = [self.fit(row) for row in rows]
        return HeaderRow((max(fits),), fits.index(max(fits))) if any(fits) else None

    def fit(self, cells: Iterable[str]) -> int:
        """Count the known columns among `cells`, or return 0 if they can't be the header.

        A title may fit too, but less well.
        """
        names = set(self.names(cells))
        needed = set(self._needed())
        if not needed <= names:
            return 0
        return len(names & {*needed, *COLUMNS})

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file without these columns. `found` says what it has."""
        message = f"{path} needs the columns: {listing(self._needed().values())}. {found}."
        if "text" in self.required:
            message += f" Give other names as in {option('columns', {'text': 'sentence'})}."
        return NotACorpusError(message)

    def _needed(self) -> dict[str, str]:
        """Return the file's name for each column that must be there, by our name."""
        renamed = {ours: theirs for ours, theirs in self.renamed if ours not in self.optional}
        return {name: name for name in self.required} | renamed


class ExtraColumns:
    """Turns the extra cells of one table's rows into metadata, and keeps to the limits."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self.left_out: dict[str, dict[str, None]] = {}  # the columns, by reason
        self._previous: dict[str, str] = {}

    def metadata(self, cells: Iterable[tuple[str, Any]]) -> Mapping[str, str] | None:
        """Return the cells that are not empty, as the object of the row before if it is equal."""
        metadata: dict[str, str] = {}
        for column, value in _flattened(cells):
            text = self.text(column, value) if column else None
            if text is None:
                continue
            name = self._names.get(column) or self._admit(column)
            if name and metadata.setdefault(name, text) != text:
                self._leave_out(column, "values under a name that another column has")
        if metadata != self._previous:
            self._previous = metadata
        return self._previous or None

    def text(self, column: str, value: Any) -> str | None:
        """Return a cell as it is kept, or None if it is empty or has to be left out."""
        text = _as_text(value)
        if text is None:
            return None
        if len(text) > _LONGEST_VALUE:
            self._leave_out(column, f"values of over {_LONGEST_VALUE:,} characters")
        elif has_undecoded(text):
            self._leave_out(column, "values that are not valid Unicode")
        else:
            return unicodedata.normalize("NFC", text).replace("\xa0", " ")  # as a filter is typed
        return None

    def sole_name(self, column: str) -> str | None:
        """Return the name that a column has been given, unless another has it too."""
        name = self._names.get(column)
        return name if list(self._names.values()).count(name or "") == 1 else None

    def warn(self, table: Path | str) -> None:
        """Warn once of each kind of value that was left out."""
        for reason, columns in self.left_out.items():
            log.warning("The metadata of %s leaves out %s: %s.", table, reason, listing(columns))

    def _admit(self, column: str) -> str | None:
        """Return the name for a column that is new, or None if it can't be kept."""
        if column.startswith(TAG_PREFIX):
            self._leave_out(column, "exported tags, which only `polyseme tag` gives to a store")
            return None
        if len(self._names) >= MOST_COLUMNS:
            self._leave_out(column, f"the columns after the first {MOST_COLUMNS}")
            return None
        if len(column) > _LONGEST_NAME or has_undecoded(column):
            self._leave_out(column, "columns whose names are too long or not valid Unicode")
            return None
        name = unicodedata.normalize("NFC", column.removeprefix(EXPORT_PREFIX) or column)
        self._names[column] = f"{name}_column" if name in _RESERVED_NAMES else name
        return self._names[column]

    def _leave_out(self, column: str, reason: str) -> None:
        columns = self.left_out.setdefault(reason, {})
        if len(columns) < MOST_COLUMNS:
            columns[column[:40]] = None


class DateColumn:
    """A column's way of writing dates, judged by some of them and checked by all at the end.

    A spreadsheet counts days from 1900, and shows that count once a cell loses its date format. 368
    is then 2 January 1901, but it is a year too. Only the rest of its column can tell which.

    Alone, 1704/05 is two years and 1704-05 is a month. Each is read as its column's other dates
    with that mark are, if those are all of one kind.
    """

    def __init__(self, some_dates: Collection[str | None], *, may_skip_days: bool = True) -> None:
        """Unless `may_skip_days`, a column of day numbers is refused at the end."""
        numbers = Counter(map(kind_of_number, some_dates))
        self._holds_day_numbers = may_skip_days and _are_day_numbers(numbers)
        self._numbers = Counter[BareNumber | None]()
        self._kinds: dict[str, set[str]] = {"/": set(), "-": set()}  # by mark
        self._in_doubt: dict[str, str] = {}  # an example, by mark
        for date in some_dates:
            self._note(date)
        self._is_split = {mark: self._judge(mark) for mark in self._kinds}

    def respell(self, date: str | None, times: int = 1) -> str | None:
        """Return the date of so many more rows so that it is read alone as it should be here.

        Raises:
            BadRowError: It looks like a year, but must not be read as one.
        """
        number = kind_of_number(date)
        self._numbers[number] += times
        if self._holds_day_numbers and number is BareNumber.YEAR_OR_DAY:
            raise BadRowError(DAY_NUMBER, str(date))
        if parts := self._note(date):
            return f"{parts[1]}{'/' if self._is_split[parts[2]] else '-'}{parts[3]}"
        return date

    def finish(self, path: Path) -> None:
        """Refuse the file, or warn, if the whole column casts doubt on how its dates were read."""
        days = self._numbers[BareNumber.DAY]
        years = self._numbers[BareNumber.YEAR_OR_DAY]
        if days and years and _are_day_numbers(self._numbers) != self._holds_day_numbers:
            raise InputError(
                f"{counted(days, 'date')} in {path} seem to be a spreadsheet's day numbers, so the "
                f"{years:,} that look like years may be too. Save the column as dates or as years."
            )
        if days and years and not self._holds_day_numbers:
            log.warning(
                "Some dates in %s seem to be a spreadsheet's day numbers (%d of %d numbers). "
                "The others were read as years: check that they are.",
                path,
                days,
                days + years,
            )
        for mark, example in self._in_doubt.items():
            if len(self._kinds[mark]) > 1 or self._judge(mark) != self._is_split[mark]:
                log.warning(
                    "Dates such as %s in %s were read as %s, though others there are not. "
                    "Write two years as 1704..1705, and a month as May 1704.",
                    example,
                    path,
                    "two years" if self._is_split[mark] else "months",
                )

    def _judge(self, mark: str) -> bool:
        kinds = self._kinds[mark]
        return kinds == {"split"} if len(kinds) == 1 else mark == "/"

    def _note(self, date: str | None) -> re.Match[str] | None:
        """Take note of a date, and return its parts if it could be two years or a month."""
        parts = _YEAR_AND_NUMBER.fullmatch(date or "")
        if parts is None:
            return None
        year, mark, number = parts.groups()
        may_be_month = 1 <= int(number) <= 12
        may_be_split = split_year(f"{year}/{number}") is not None
        if may_be_month and may_be_split:
            self._in_doubt.setdefault(mark, parts[0])
            return parts
        if may_be_month or may_be_split:
            self._kinds[mark].add("month" if may_be_month else "split")
        return None


def column_name(cell: str) -> str:
    """Return a header's cell as names are compared: bare, and in lower case."""
    return cell.strip().strip("\ufeff").lower()


def cell_text(value: Any) -> str | None:
    """Return a cell as text, or None if it is empty.

    A table with gaps turns 1850 into 1850.0, and an empty cell into NaN.
    """
    if value is None:
        return None
    if isinstance(value, float):
        if math.isnan(value):
            return None
        if value.is_integer():
            return str(int(value))
    return str(value).strip() or None


def read_label(name: str, value: Any, dialect: Dialect) -> str | None:
    """Return one of the `LABELS` with its accents composed. An id stays as it is."""
    if isinstance(value, (list, dict, bytes, np.ndarray)):
        raise BadRowError("a field holds a list or an object in place of one value")
    if isinstance(value, float) and _LARGEST_EXACT_FLOAT < abs(value) < math.inf:
        raise InputError(
            f"A table has {value!r} as its {name}: a float, which has lost its last digits. "
            "pandas makes floats of a column with a gap. Load the column as text, or as Int64."
        )
    label = cell_text(value)
    if label and has_undecoded(label):
        raise BadRowError(NOT_UNICODE)
    if label is None or name == "id":
        return label
    label = unicodedata.normalize("NFC", label)
    if name == "date":
        return read_date(unguarded(label), dialect.date_order)
    return normalise_word(label) or None if name == "word" else label


def fit_float16(largest: Any) -> Any:
    """Say whether vectors whose largest values have these sizes are finite and not zero there."""
    return (largest > _SMALLEST_FLOAT16 / 2) & (largest <= _LARGEST_FLOAT16)


def read_offset(value: Any) -> int:
    """Return a whole number, however a spreadsheet has spelt it, or raise `ValueError`."""
    if type(value) is int:  # and not a bool
        return value
    text = cell_text(value) or ""
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    raise ValueError(f"{text[:20]!r} is no whole number")


def _flattened(cells: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield the cells, with each member of an object as a cell of its own, such as `user.name`."""
    for column, value in cells:
        if isinstance(value, dict):
            for member, inner in value.items():
                yield f"{column}.{str(member).strip().lower()}", inner
        else:
            yield column, value


def _as_text(value: Any) -> str | None:
    """Spell a cell as text, and a list or an object as JSON."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, (list, np.ndarray)) and len(value) > _LONGEST_VALUE // 3:
        return _TOO_LONG  # which spares spelling a vector
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape").strip() or None
    if not isinstance(value, (list, dict)):
        return cell_text(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=str) if value else None
    except RecursionError:  # which takes more brackets than a value may have characters
        return _TOO_LONG


def _are_day_numbers(counts: Counter[BareNumber | None]) -> bool:
    """Say whether too many numbers are too large for years to be slips of the hand.

    Slips don't make up a tenth of a column, though a single one may in a short column.
    """
    days = counts[BareNumber.DAY]
    return days > 1 and 10 * days >= days + counts[BareNumber.YEAR_OR_DAY]
