"""A table's columns: the header that names them, and the text, dates and metadata in them."""

import json
import logging
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyseme.errors import InputError, listing, option
from polyseme.files import unguarded
from polyseme.readers.dates import DAY_NUMBER, LAST_YEAR, bare_number, read_date, split_year
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.records import BadRowError, Dialect, NotACorpusError, Skip
from polyseme.text.formatting import counted
from polyseme.text.words import normalise_word
from polyseme.types import TAG_PREFIX, DateOrder

log = logging.getLogger(__name__)

LABELS = ("id", "word", "pos", "sense", "grouping", "document", "corpus")
COLUMNS = ("text", "start", "end", "spans", "vector", "date", *LABELS)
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
_ROUNDED_ID = re.compile(r"[1-9]\.[0-9]+[eE]\+[1-9][0-9]")
_YEAR_KEPT_AS_TEXT = re.compile(r"\b1[0-8]\d\d\b")  # since a spreadsheet counts from 1900
_OF_YEARS = re.compile(r"(?i)year|jahr|ann[ée]e|año|\b(a\.?d|b\.?c)|\D-\d|\b\d{3}[-,.]+ ?\d{3}")
_END_OF_ANTIQUITY = 600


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
        pairs = [(column_name(theirs), ours) for ours, theirs in self.renamed]
        renamed = {own: ours for own, ours in pairs if own in names or ours not in self.optional}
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
        return len(names & {*needed, *COLUMNS}) if needed <= names else 0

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
        elif len(self._names) >= MOST_COLUMNS:
            self._leave_out(column, f"the columns after the first {MOST_COLUMNS}")
        elif len(column) > _LONGEST_NAME or has_undecoded(column):
            self._leave_out(column, "columns whose names are too long or not valid Unicode")
        else:
            name = unicodedata.normalize("NFC", column.removeprefix(EXPORT_PREFIX) or column)
            self._names[column] = f"{name}_column" if name in _RESERVED_NAMES else name
        return self._names.get(column)

    def _leave_out(self, column: str, reason: str) -> None:
        if len(columns := self.left_out.setdefault(reason, {})) < MOST_COLUMNS:
            columns[column[:40]] = None


class DateColumn:
    """A column of dates, whose habits are judged by some of them and checked by all at the end.

    A spreadsheet counts days from 1900, and shows that count once a cell loses its date format. 368
    is then 2 January 1901, but it is a year too. Likewise 1704/05 is two years or a month. Only the
    rest of the column can tell which.
    """

    def __init__(self, some_cells: Iterable[object], dialect: Dialect) -> None:
        self._dialect = dialect
        self._seen = Counter[str]()
        self._faults = defaultdict[str, Counter[str]](Counter)  # the cells, by reason
        self._habits = self._judge(Counter(map(_date_text, some_cells)))

    def read(self, cell: object, times: int = 1) -> str | None:
        """Return the date of so many more rows, or None if they have none that can be read."""
        text = _date_text(cell)
        if times and len(text) <= len("1850-03-04"):  # a timestamp shows no habit
            self._seen[text] += times
        date, fault = _read_in_column(text, self._habits, self._dialect.date_order)
        if fault and times:
            self._faults[fault][text[:_LONGEST_NAME]] += times
        return date

    def finish(self, path: Path) -> None:
        """Refuse the file if its later rows have other habits, and warn of what was not read."""
        habits = self._judge(self._seen)
        order = self._dialect.date_order
        for text in self._seen if habits != self._habits else ():
            if _read_in_column(text, habits, order) != _read_in_column(text, self._habits, order):
                raise InputError(
                    f"The first rows of {path} and the others disagree on what the date {text} "
                    "means. Save day numbers as dates, and write AD 368, 1704..1705 or May 1704."
                )
        for reason, cells in self._faults.items():
            count = counted(cells.total(), "row")
            log.warning("%s has %s undated because %s: %s.", path, count, reason, listing(cells, 3))

    def _judge(self, cells: Counter[str]) -> frozenset[str]:
        """Return `days` if the numbers may count days, and each sure use of a mark, as `/month`."""
        habits = {text[4] + own[0] for text in cells if len(own := _kinds_of_pair(text)) == 1}
        numbers = [(n, cells[text]) for text in cells if (n := bare_number(text)) is not None]
        days = sum(times for number, times in numbers if number > LAST_YEAR)
        # Slips of the hand don't make up a tenth of a column, though one may in a short column.
        are_large = days > 1 and 10 * days >= sum(times for _, times in numbers)
        # Few corpora reach from antiquity to the present with no sign that they count years.
        years = [number for number, _ in numbers if number <= LAST_YEAR]
        years += map(int, _YEAR_KEPT_AS_TEXT.findall("\n".join(cells)))
        are_spread = years and 0 < min(years) < min(_END_OF_ANTIQUITY, max(years) - 1000)
        are_years = _OF_YEARS.search("\n".join([self._dialect.date_column, *cells]))
        are_days = are_large or (are_spread and not are_years)
        return frozenset(habits | {"days"} if are_days else habits)


@lru_cache(maxsize=1 << 14)
def _read_in_column(
    text: str, habits: frozenset[str], order: DateOrder | None
) -> tuple[str | None, str | None]:
    """Return a cell's date, or else perhaps the reason why it can't be read."""
    if "days" in habits and bare_number(text) is not None:
        return None, DAY_NUMBER
    if len(kinds := _kinds_of_pair(text)) > 1:
        usual = [kind for kind in kinds if text[4] + kind in habits]
        if len(usual) > 1:
            return None, "the date may be two years or a month (write 1704..1705 or May 1704)"
        text = text.replace(text[4], "/" if usual == ["years"] else "-") if usual else text
    try:
        return read_date(unguarded(unicodedata.normalize("NFC", text)), order), None
    except BadRowError as error:
        return None, error.reason


def _kinds_of_pair(text: str) -> list[str]:
    """Say whether the likes of `1704/05` can be a month, two years, or both."""
    if not re.fullmatch(r"[0-9]{4}[-/][0-9]{1,2}", text):
        return []
    kinds = {"month": 1 <= int(text[5:]) <= 12, "years": split_year(text.replace("-", "/"))}
    return [kind for kind, fits in kinds.items() if fits]


def _date_text(cell: object) -> str:
    """Return a cell as text that any log can hold. A list, such as [-100, 50], is spelt as JSON."""
    text = _as_text(cell) or ""
    return text if text.isascii() else text.encode(errors="replace").decode()


def column_name(cell: str) -> str:
    """Return a header's cell as names are compared: bare, and in lower case."""
    return cell.strip().strip("\ufeff").lower()


def cell_text(value: Any) -> str | None:
    """Return a cell as text, or None if it is empty.

    A table with gaps turns 1850 into 1850.0, and an empty cell into NaN.
    """
    if isinstance(value, str) or value is None:
        return (value and value.strip()) or None
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return None if math.isnan(value) else str(int(value))
    return str(value).strip() or None


def read_label(name: str, value: Any) -> str | None:
    """Return one of the `LABELS` with its accents composed. An id stays as it is."""
    if isinstance(value, (list, dict, bytes, np.ndarray)):
        raise BadRowError("a field holds a list or an object in place of one value")
    label = cell_text(value)
    is_rounded = isinstance(value, float) and _LARGEST_EXACT_FLOAT < abs(value) < math.inf
    if is_rounded or (name in ("id", "document") and _ROUNDED_ID.fullmatch(label or "")):
        raise InputError(
            f"A table has {value} as its {name}: a float, which has lost its last digits. pandas "
            "makes floats of a column with a gap, and Excel of long numbers. Load it as text."
        )
    if label and has_undecoded(label):
        raise BadRowError(NOT_UNICODE)
    if label is None or name == "id":
        return label
    label = unicodedata.normalize("NFC", label)
    return normalise_word(label) or None if name == "word" else label


def fit_float16(largest: Any) -> Any:
    """Say whether vectors whose largest values have these sizes are finite and not zero there."""
    return (largest > _SMALLEST_FLOAT16 / 2) & (largest <= _LARGEST_FLOAT16)


def read_offset(value: Any) -> int:
    """Return a whole number, however a spreadsheet has spelt it, or raise `ValueError`."""
    if type(value) is int or (type(value) is str and value.isdecimal()):  # and not a bool
        return int(value)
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
            yield from ((f"{column}.{str(name).strip().lower()}", value[name]) for name in value)
        else:
            yield column, value


def _as_text(value: Any) -> str | None:
    """Spell a cell as text, and a list or an object as JSON."""
    if not isinstance(value, (list, dict, bytes, np.ndarray)):
        return cell_text(value)
    if isinstance(value, (list, np.ndarray)) and len(value) > _LONGEST_VALUE // 3:
        return _TOO_LONG  # which spares spelling a vector
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape").strip() or None
    try:
        return json.dumps(value, ensure_ascii=False, default=str) if value else None
    except RecursionError:  # which takes more brackets than a value may have characters
        return _TOO_LONG
