"""One row of a usage file, whatever its format, as records."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.dates import parse_date
from polyseme.indexer.marking import unmark
from polyseme.indexer.readers.text import sentences
from polyseme.indexer.records import Items, Record, Skip
from polyseme.indexer.targets import Targets
from polyseme.types import Span
from polyseme.words import fold, tidy

_LABELS = ("id", "word", "pos", "sense", "date", "grouping", "document", "corpus")
COLUMNS = ("text", "start", "end", "spans", "vector", *_LABELS)
_SURROGATE = re.compile("[\ud800-\udfff]")


class _BadRowError(Exception):
    """Carries the reason for skipping a row."""


def read_row(row: Mapping[str, Any], line: int, language: str) -> Items:
    try:
        record = _record(row, line)
        if not record.spans and (record.word or record.sense or record.vector is not None):
            record = _locate_target(record, language)
    except _BadRowError as error:
        yield Skip(str(error), line)
        return
    if record.spans:
        yield record
        return
    for offset, sentence in sentences([record.text], language):
        yield replace(
            record,
            text=sentence,
            offset=offset,
            id=None,
            pos=None,
            document=record.document or record.id,
        )


def cell_text(value: Any) -> str | None:
    """A cell as text. A table with gaps turns 1850 into 1850.0, and an empty cell into NaN."""
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None


def _record(row: Mapping[str, Any], line: int) -> Record:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise _BadRowError("the row has no text")
    if any(isinstance(row.get(name), list | dict) for name in _LABELS):
        raise _BadRowError("a field holds a list or an object in place of one value")
    labels = {name: cell_text(row.get(name)) for name in _LABELS}
    if any(_SURROGATE.search(value) for value in (text, *labels.values()) if value):
        raise _BadRowError("the row holds half of a surrogate pair")
    if (date := labels["date"]) is not None:
        labels["date"] = parse_date(date)
        if labels["date"] is None:
            raise _BadRowError("the date is not a year or a date such as 1850-03-04")
    labels["word"] = tidy(labels["word"] or "") or None
    return Record(text, _spans(row), line, 0, vector=_vector(row.get("vector")), **labels)


def _spans(row: Mapping[str, Any]) -> tuple[Span, ...]:
    spans = row.get("spans")
    try:
        if isinstance(spans, str):  # "4-8,12-15", "4:8" or "[[4, 8], [12, 15]]"
            if not re.fullmatch(r"[\d\s\[\](),;:-]*", spans):
                raise ValueError(spans)
            numbers = re.findall(r"\d+", spans)
            spans = list(zip(numbers[::2], numbers[1::2], strict=True))
        if not isinstance(spans, list) or not spans:
            if cell_text(row.get("start")) is None and cell_text(row.get("end")) is None:
                return ()
            spans = [(row.get("start"), row.get("end"))]
        return tuple(sorted((_offset(start), _offset(end)) for start, end in spans))
    except (ValueError, TypeError):
        raise _BadRowError("start and end are not both whole numbers") from None


def _vector(cell: Any) -> NDArray[np.float16] | None:
    if isinstance(cell, str):
        cell = re.findall(r"[^\s,;\[\]()]+", cell) or None
    if cell is None:
        return None
    try:
        values = np.array(cell, np.float64)
    except (ValueError, TypeError, OverflowError):
        values = np.empty(())
    if values.ndim != 1 or not np.abs(values).max(initial=0) <= np.finfo(np.float16).max:
        raise _BadRowError("the vector is not a list of numbers that fit in float16")
    if not (vector := values.astype(np.float16)).any():
        raise _BadRowError("the vector is all zeros")
    return vector


def _offset(value: Any) -> int:
    return int(re.sub(r"\.0*$", "", cell_text(value) or ""))


def _locate_target(record: Record, language: str) -> Record:
    """A row with a word or a sense is one usage. Without offsets, brackets or the word find it."""
    text, spans = unmark(record.text)
    if record.word:
        finder, stem = Targets({record.word: ()}), fold(record.word)[:4]
        by_word = tuple(span for span, _ in finder.find(record.text, language))
        # Brackets around something else, such as [sic], are just text.
        if by_word and not any(fold(text[start:end]).startswith(stem) for start, end in spans):
            text, spans = record.text, by_word
    if len(spans) != 1:
        raise _BadRowError(
            "there are no offsets, and no single target in [brackets] or by its word"
        )
    return replace(record, text=text, spans=spans)
