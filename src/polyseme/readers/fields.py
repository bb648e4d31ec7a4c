"""One row of a usage file, whatever its format, as records."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.files.spreadsheets import unguarded
from polyseme.readers.decoding import NOT_UNICODE
from polyseme.readers.limits import MOST_CHARACTERS, TOO_LONG
from polyseme.readers.lines import has_undecoded
from polyseme.readers.raw_text import sentence_records
from polyseme.readers.records import BadRowError, Dialect, Items, Record, Skip
from polyseme.readers.spelled_dates import read_date
from polyseme.readers.target_spans import has_marked_target, locate_target, with_text_as_counted
from polyseme.text.words import normalise_word
from polyseme.types import Span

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
