"""One row of a usage file, whatever its format: its text, its target and its metadata."""

import json
import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import listing, option
from polyseme.files import unguarded
from polyseme.readers.dates.written import read_date
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.prose.passages import sentence_records
from polyseme.readers.records import (
    MOST_CHARACTERS,
    TOO_LONG,
    BadRowError,
    Dialect,
    Items,
    Record,
    Skip,
)
from polyseme.readers.targets import Targets
from polyseme.text.formatting import unmark
from polyseme.text.words import fold_word, normalise_word, tokens
from polyseme.types import TAG_PREFIX, Span

log = logging.getLogger(__name__)

# What editors put in brackets: these words, or numbers and marks alone.
EDITORIAL = re.compile(r"[\W\d]*(sic|applause|laughter|illegible|inaudible)?\W*", re.IGNORECASE)
_STEM_LETTERS = 4
_FIRST_LETTERS = 3


class _Fit(NamedTuple):
    """How well a record's offsets suit its text. The weightier signs come first."""

    is_valid: bool
    is_on_token_edges: bool
    starts_like_its_word: bool


def has_marked_target(text: str) -> bool:
    """Say whether a text has one pair of brackets, around something other than an editor's note."""
    plain, spans = unmark(text)
    if len(spans) != 1:
        return False
    start, end = spans[0]
    return not EDITORIAL.fullmatch(plain[start:end])


def locate_target(record: Record, dialect: Dialect) -> Record:
    """Give a record without offsets the span of its brackets, or else that of its word."""
    whole = unicodedata.normalize("NFC", record.text)
    text, spans = (whole, ()) if dialect.brackets == "text" else unmark(whole)
    if record.word:
        found = Targets({record.word: ()}, dialect.language).find(whole, dialect.language)
        word_spans = tuple(span for span, _ in found)
        bracketed = [fold_word(text[start:end], dialect.language) for start, end in spans]
        stem = fold_word(record.word, dialect.language)[:_STEM_LETTERS]
        is_word_bracketed = any(form.startswith(stem) for form in bracketed)
        if word_spans and all(map(EDITORIAL.fullmatch, bracketed)):
            text = whole
            spans = word_spans
        elif word_spans and dialect.brackets == "auto" and not is_word_bracketed:
            raise BadRowError(
                f"its word and its brackets are in different places (give {option('brackets')})"
            )
    if len(spans) != 1:
        raise BadRowError("there are no offsets, and no single target in [brackets] or by its word")
    return replace(record, text=text, spans=spans)


def with_text_as_counted(record: Record, language: str, *, is_csv: bool) -> Record:
    """Return the record with the text that its offsets were counted in.

    Saving a file can lengthen line breaks and accents, or add quotation marks. So the text as it
    stands and the text with all that undone are compared by how well the offsets fit.
    """
    text = unicodedata.normalize("NFC", record.text.replace("\r\n", "\n"))
    if is_csv and len(text) > 2 and text[0] == text[-1] == '"':
        text = text[1:-1]
    if text == record.text:
        return record
    restored = replace(record, text=text)
    if fold_word(restored.form) == fold_word(record.form):
        return record

    restored_fit = _fit(restored, language)
    if not restored_fit.is_on_token_edges:
        return record
    given_fit = _fit(record, language)
    if restored_fit == given_fit and is_csv and "\r\n" in record.text and not record.word:
        detail = f"{record.form!r} or {restored.form!r}"
        raise BadRowError("line breaks make the offsets ambiguous (add its word)", detail)
    return restored if restored_fit > given_fit else record


def _fit(record: Record, language: str) -> _Fit:
    token_spans = tokens(record.text, language)
    starts = {start for start, _ in token_spans}
    ends = {end for _, end in token_spans}
    form = fold_word(record.form, language)
    word = fold_word(record.word or "", language)
    return _Fit(
        is_valid=record.fault() is None,
        is_on_token_edges=all(start in starts and end in ends for start, end in record.spans),
        starts_like_its_word=form[:_FIRST_LETTERS] == word[:_FIRST_LETTERS],
    )


LABELS = ("id", "word", "pos", "sense", "date", "grouping", "document", "corpus")
COLUMNS = ("text", "start", "end", "spans", "vector", *LABELS)
_COLUMNS_OF_ONE_USAGE = ("start", "spans", "word", "sense")
_LONGEST_MARKED_TEXT = 2000
_NO_OFFSET = (None, "NA")
_SMALLEST_FLOAT16 = 2.0**-24
_LARGEST_FLOAT16 = 65504.0
_BAD_VECTOR = "the vector is not a list of numbers that fit in float16"
# Three zeros after a point or a comma may be a thousand.
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,15})(?:[.,](?:0{0,2}|0{4,}))?")


def read_row(
    row: Mapping[str, Any],
    line: int,
    dialect: Dialect,
    *,
    is_csv: bool = False,
    metadata: Mapping[str, str] | None = None,
) -> Items:
    """Yield a row's usage or, if it names no target, its sentences. A bad row yields a skip."""
    try:
        record = _record(row, line, dialect)
        record.metadata = metadata
        is_one_usage = record.word or record.sense or record.vector is not None
        if record.spans:
            record = with_text_as_counted(record, dialect.language, is_csv=is_csv)
        elif is_one_usage or dialect.brackets == "target":
            record = locate_target(record, dialect)
    except BadRowError as error:
        yield Skip(error.reason, line, error.detail)
        return
    if record.spans:
        yield record
        return
    shared = replace(record, id=None, pos=None, document=record.document or record.id)
    yield from sentence_records([record.text], shared, dialect)


def with_brackets_decided(dialect: Dialect, rows: Sequence[Mapping[str, Any]]) -> Dialect:
    """Take brackets to mark targets if most of the rows that name no target have one pair."""
    if dialect.brackets != "auto":
        return dialect
    texts = [str(row.get("text")) for row in rows if not _names_a_target(row)]
    marked = sum(len(text) <= _LONGEST_MARKED_TEXT and has_marked_target(text) for text in texts)
    return replace(dialect, brackets="target") if marked > len(texts) / 2 else dialect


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


def _names_a_target(row: Mapping[str, Any]) -> bool:
    return any(cell_text(row.get(column)) for column in _COLUMNS_OF_ONE_USAGE)


def _record(row: Mapping[str, Any], line: int, dialect: Dialect) -> Record:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise BadRowError("the row has no text")
    if len(text) > MOST_CHARACTERS:
        raise BadRowError(TOO_LONG)
    labels = _labels(row)
    if has_undecoded("".join([text, *labels.values()])):
        raise BadRowError(NOT_UNICODE)
    date = read_date(unguarded(labels["date"]), dialect.date_order) if "date" in labels else None
    return Record(
        text,
        _spans(row),
        line,
        id=labels.get("id"),
        word=normalise_word(labels.get("word", "")) or None,
        pos=labels.get("pos"),
        sense=labels.get("sense"),
        date=date,
        dated_by=_date_column(dialect.columns) if date else None,
        grouping=labels.get("grouping"),
        document=labels.get("document"),
        corpus=labels.get("corpus"),
        vector=_vector(row.get("vector")),
    )


@lru_cache(maxsize=16)
def _date_column(columns: tuple[tuple[str, str], ...]) -> str:
    return f"the column {dict(columns).get('date', 'date')}"


def _labels(row: Mapping[str, Any]) -> dict[str, str]:
    """Return the labels that are not empty, with their accents composed. An id stays as it is."""
    labels = {}
    for name in LABELS:
        value = row.get(name)
        if value is None:
            continue
        if isinstance(value, (list, dict, bytes, np.ndarray)):
            raise BadRowError("a field holds a list or an object in place of one value")
        if label := cell_text(value):
            labels[name] = label if name == "id" else unicodedata.normalize("NFC", label)
    return labels


def _spans(row: Mapping[str, Any]) -> tuple[Span, ...]:
    """Return the spans in `spans`, or else the one from `start` to `end`, or else none."""
    try:
        pairs = _listed_pairs(row.get("spans")) or _start_and_end(row)
        return tuple(sorted((read_offset(start), read_offset(end)) for start, end in pairs))
    except (ValueError, TypeError):
        raise BadRowError("start and end are not both whole numbers") from None


def _listed_pairs(cell: Any) -> list[Any]:
    """Return the pairs in a list, or in text such as "4-8,12-15", "4:8" or "[[4, 8], [12, 15]]"."""
    if isinstance(cell, list):
        return cell
    if isinstance(cell, str) and re.fullmatch(r"[\d\s\[\](),;:-]*", cell):
        numbers = re.findall(r"\d+", cell)
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    if cell_text(cell):
        raise ValueError(cell)
    return []


def _start_and_end(row: Mapping[str, Any]) -> list[Any]:
    start = row.get("start")
    end = row.get("end")
    if cell_text(start) in _NO_OFFSET and cell_text(end) in _NO_OFFSET:
        return []
    return [(start, end)]


def _vector(cell: Any) -> NDArray[np.float16] | None:
    if isinstance(cell, str):
        cell = re.findall(r"[^\s,;\[\]()]+", cell) or None
    if cell is None:
        return None
    try:
        values = np.array(cell, np.float64)
    except (ValueError, TypeError, OverflowError):
        raise BadRowError(_BAD_VECTOR) from None
    largest = np.abs(values).max(initial=0)
    if values.ndim != 1 or math.isnan(largest) or largest > _LARGEST_FLOAT16:
        raise BadRowError(_BAD_VECTOR)
    if largest <= _SMALLEST_FLOAT16 / 2:
        raise BadRowError("the vector is all zeros")
    return values.astype(np.float16)


MOST_COLUMNS = 200
LONGEST_VALUE = 1000  # characters
LONGEST_NAME = 200
_TOO_LONG = "." * (LONGEST_VALUE + 1)
_EXPORT_PREFIX = "metadata."
_RESERVED_NAMES = ("date", "grouping", "document", "corpus", "file")


class ExtraColumns:
    """Turns the extra cells of one table's rows into metadata, and keeps to the limits."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._left_out: dict[str, dict[str, None]] = {}  # the columns, by reason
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
        if len(text) > LONGEST_VALUE:
            self._leave_out(column, f"values of over {LONGEST_VALUE:,} characters")
        elif has_undecoded(text):
            self._leave_out(column, "values that are not valid Unicode")
        else:
            return unicodedata.normalize("NFC", text).replace("\xa0", " ")  # as a filter is typed
        return None

    def warn(self, table: Path | str) -> None:
        """Warn once of each kind of value that was left out."""
        for reason, columns in self._left_out.items():
            log.warning("The metadata of %s leaves out %s: %s.", table, reason, listing(columns))

    def _admit(self, column: str) -> str | None:
        """Return the name for a column that is new, or None if it can't be kept."""
        if column.startswith(TAG_PREFIX):
            self._leave_out(column, "exported tags, which only `polyseme tag` gives to a store")
            return None
        if len(self._names) >= MOST_COLUMNS:
            self._leave_out(column, f"the columns after the first {MOST_COLUMNS}")
            return None
        if len(column) > LONGEST_NAME or has_undecoded(column):
            self._leave_out(column, "columns whose names are too long or not valid Unicode")
            return None
        name = unicodedata.normalize("NFC", column.removeprefix(_EXPORT_PREFIX) or column)
        self._names[column] = f"{name}_column" if name in _RESERVED_NAMES else name
        return self._names[column]

    def _leave_out(self, column: str, reason: str) -> None:
        columns = self._left_out.setdefault(reason, {})
        if len(columns) < MOST_COLUMNS:
            columns[column[:40]] = None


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
    if isinstance(value, (list, np.ndarray)) and len(value) > LONGEST_VALUE // 3:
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
