"""One row of a usage file, whatever its format, as records."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.files.spreadsheets import unguarded
from polyseme.readers.corpora.text import sentences
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED
from polyseme.readers.limits import MOST_CHARACTERS, TOO_LONG
from polyseme.readers.records import BadRowError, Dialect, Items, Record, Skip
from polyseme.readers.spelled_dates import read_date
from polyseme.readers.targets import Targets
from polyseme.text.marking import unmark
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Span

_LABELS = ("id", "word", "pos", "sense", "date", "grouping", "document", "corpus")
COLUMNS = ("text", "start", "end", "spans", "vector", *_LABELS)
_LONGEST_MARKED_TEXT, _NO_OFFSET = 2000, (None, "NA")
_SMALLEST_VALUE, _LARGEST_VALUE = 2.0**-24, 65504.0  # of float16
_EDITORIAL = re.compile(r"[\W\d]*(sic|applause|laughter|illegible|inaudible)?\W*", re.IGNORECASE)
# Three zeros after a point or a comma may be a thousand.
_WHOLE = re.compile(r"([-+]?[0-9]{1,15})(?:[.,](?:0{0,2}|0{4,}))?")


def read_row(row: Mapping[str, Any], line: int, dialect: Dialect, *, is_csv: bool = False) -> Items:
    try:
        record = _record(row, line, dialect)
        is_one_usage = record.word or record.sense or record.vector is not None
        if record.spans:
            record = _as_counted(record, dialect.language, is_csv)
        elif is_one_usage or dialect.brackets == "target":
            record = _locate_target(record, dialect)
    except BadRowError as error:
        yield Skip(error.args[0], line, *error.args[1:])
        return
    if record.spans:
        yield record
        return
    document = record.document or record.id
    for offset, sentence in sentences([record.text], dialect.language):
        yield replace(record, text=sentence, offset=offset, id=None, pos=None, document=document)


def with_brackets_settled(dialect: Dialect, rows: Sequence[Mapping[str, Any]]) -> Dialect:
    """Brackets mark targets if most of the rows that name no target have one pair of them."""
    telling = ("start", "spans", "word", "sense")
    texts = [str(r.get("text")) for r in rows if not any(cell_text(r.get(n)) for n in telling)]
    marked = 0
    for text, spans in map(unmark, (text for text in texts if len(text) <= _LONGEST_MARKED_TEXT)):
        marked += len(spans) == 1 and not _EDITORIAL.fullmatch(text[slice(*spans[0])])
    is_marked = dialect.brackets == "auto" and 2 * marked > len(texts)
    return replace(dialect, brackets="target") if is_marked else dialect


def cell_text(value: Any) -> str | None:
    """A cell as text. A table with gaps turns 1850 into 1850.0, and an empty cell into NaN."""
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None


def _record(row: Mapping[str, Any], line: int, dialect: Dialect) -> Record:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise BadRowError("the row has no text")
    if len(text) > MOST_CHARACTERS:
        raise BadRowError(TOO_LONG)
    labels: dict[str, Any] = {name: row[name] for name in _LABELS if row.get(name) is not None}
    if any(isinstance(value, (list, dict, bytes, np.ndarray)) for value in labels.values()):
        raise BadRowError("a field holds a list or an object in place of one value")
    labels = {name: cell_text(value) for name, value in labels.items()}
    if not (everything := "".join([text, *filter(None, labels.values())])).isascii():
        if UNDECODED.search(everything):
            raise BadRowError(NOT_UNICODE)
        for name in labels.keys() - {"id"}:
            labels[name] = labels[name] and unicodedata.normalize("NFC", labels[name])
    if date := labels.get("date"):
        labels["date"] = read_date(unguarded(date), dialect.date_order)
    labels["word"] = normalise_word(labels.get("word") or "") or None
    return Record(text, _spans(row), line, 0, vector=_vector(row.get("vector")), **labels)


def _as_counted(record: Record, language: str, is_csv: bool) -> Record:
    """Saving can lengthen line breaks and accents, or add quotes, after offsets were counted."""
    counted = unicodedata.normalize("NFC", record.text.replace("\r\n", "\n"))
    is_quoted = is_csv and len(counted) > 2 and counted[0] == counted[-1] == '"'
    if not is_quoted and counted == record.text:
        return record

    def fit(own: Record) -> tuple[bool, bool, bool]:
        starts, ends = map(set, zip((-1, -1), *tokens(own.text, language), strict=True))
        on_edges = all(start in starts and end in ends for start, end in own.spans)
        return not own.fault(), on_edges, fold_word(own.form)[:3] == fold_word(own.word or "")[:3]

    other = replace(record, text=counted[1:-1] if is_quoted else counted)
    if fold_word(other.form) == fold_word(record.form) or not fit(other)[1]:
        return record
    if fit(other) == fit(record) and is_csv and "\r\n" in record.text and not record.word:
        detail = f"{record.form!r} or {other.form!r}"
        raise BadRowError("line breaks make the offsets ambiguous (add its word)", detail)
    return max(record, other, key=fit)


def _spans(row: Mapping[str, Any]) -> tuple[Span, ...]:
    spans = row.get("spans")
    try:
        if isinstance(spans, str):  # "4-8,12-15", "4:8" or "[[4, 8], [12, 15]]"
            if not re.fullmatch(r"[\d\s\[\](),;:-]*", spans):
                raise ValueError(spans)
            numbers = re.findall(r"\d+", spans)
            spans = list(zip(numbers[::2], numbers[1::2], strict=True))
        if not isinstance(spans, list | None) and cell_text(spans):
            raise ValueError(spans)
        if not isinstance(spans, list) or not spans:
            if (
                cell_text(row.get("start")) in _NO_OFFSET
                and cell_text(row.get("end")) in _NO_OFFSET
            ):
                return ()
            spans = [(row.get("start"), row.get("end"))]
        return tuple(sorted((read_offset(start), read_offset(end)) for start, end in spans))
    except (ValueError, TypeError):
        raise BadRowError("start and end are not both whole numbers") from None


def _vector(cell: Any) -> NDArray[np.float16] | None:
    if isinstance(cell, str):
        cell = re.findall(r"[^\s,;\[\]()]+", cell) or None
    if cell is None:
        return None
    try:
        values = np.array(cell, np.float64)
    except (ValueError, TypeError, OverflowError):
        values = np.empty(())
    if values.ndim != 1 or not (largest := np.abs(values).max(initial=0)) <= _LARGEST_VALUE:
        raise BadRowError("the vector is not a list of numbers that fit in float16")
    if largest <= _SMALLEST_VALUE / 2:
        raise BadRowError("the vector is all zeros")
    return values.astype(np.float16)


def read_offset(value: Any) -> int:
    if type(value) is int:
        return value
    if whole := _WHOLE.fullmatch(text := cell_text(value) or ""):
        return int(whole[1])
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    raise ValueError(f"{text[:20]!r} is no whole number")


def _locate_target(record: Record, dialect: Dialect) -> Record:
    """Without offsets, brackets or the word find it."""
    whole, language = unicodedata.normalize("NFC", record.text), dialect.language
    record = replace(record, text=whole)
    text, spans = (whole, ()) if dialect.brackets == "text" else unmark(whole)
    if record.word:
        finder, stem = Targets({record.word: ()}), fold_word(record.word)[:4]
        by_word = tuple(span for span, _ in finder.find(record.text, language))
        marks = [fold_word(text[start:end]) for start, end in spans]
        if by_word and all(map(_EDITORIAL.fullmatch, marks)):
            text, spans = record.text, by_word
        elif by_word and dialect.brackets == "auto" and not any(m.startswith(stem) for m in marks):
            raise BadRowError("its word and its brackets are in different places (give --brackets)")
    if len(spans) != 1:
        raise BadRowError("there are no offsets, and no single target in [brackets] or by its word")
    return replace(record, text=text, spans=spans)
