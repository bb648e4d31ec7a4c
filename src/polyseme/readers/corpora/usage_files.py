"""Tables with a usage in each row: our own usage files, and DWUG's `uses.csv`.

DWUG's clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import listing, option
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.usage_batches import Sieve
from polyseme.readers.decoding import NOT_UNICODE, first_bytes, format_suffix, has_undecoded
from polyseme.readers.examples import find_word
from polyseme.readers.offsets import Offsets, trimmed
from polyseme.readers.prose import sentence_records
from polyseme.readers.records import (
    EDITORIAL,
    MOST_CHARACTERS,
    TOO_LONG,
    BadRowError,
    Dialect,
    Items,
    Record,
    Skip,
)
from polyseme.readers.tables import (
    DELIMITED_SUFFIXES,
    JSON_OBJECT,
    TABLE_SUFFIXES,
    parquet,
    read_rows,
)
from polyseme.readers.tables.columns import (
    EXPORT_PREFIX,
    LABELS,
    NOT_METADATA,
    ROW_NAMES,
    DateColumn,
    ExtraColumns,
    Header,
    Row,
    cell_text,
    column_name,
    fit_float16,
    read_label,
    read_offset,
)
from polyseme.text.formatting import unmark
from polyseme.text.targets import Targets
from polyseme.text.words import fold_word
from polyseme.types import Span, Target

log = logging.getLogger(__name__)

_LIKE_AN_OFFSET = re.compile(
    r"start|begin|stop|(?<![a-z])(end|from|to)(?![a-z])|offset|span|position|ind(ex|ice)"
)
_BLANK = b"\xef\xbb\xbf \t\r\n"  # with a byte order mark
_NUMBERS = re.compile(r"[\d\s\[\](),;:-]*")
_ROWS_TO_JUDGE_BY = 100
_ROWS_TO_FIND_A_VECTOR_IN = 10
_EMPTY_PARTITION = "__HIVE_DEFAULT_PARTITION__"

_SPAN_COLUMN = "indexes_target_token"
_DWUG_COLUMNS = {
    "text": "context",
    "spans": _SPAN_COLUMN,
    "id": "identifier",
    "word": "lemma",
    "pos": "pos",
    "date": "date",
    "grouping": "grouping",
}
_DWUG_NOT_METADATA = ("context_", "indexes_", ROW_NAMES)  # the context's copies and their offsets
_STEM_LETTERS = 4
_COLUMNS_OF_ONE_USAGE = ("start", "spans", "word", "sense")
_LONGEST_MARKED_TEXT = 2000
# Brackets that are no part of a sentence, such as `[deleted]`, `[Music] So…` or `[link](…)`.
_ASIDE = re.compile(r"(?:^|(?<=[.!?] ))\[[^][]*\](?= ?$| [A-Z])|\[[^][]*\](?=\()")
_NO_OFFSET = (None, "NA")
_BAD_VECTOR = "the vector is not a list of numbers that fit in float16"


def has_vector_column(path: Path, dialect: Dialect) -> bool:
    """Say whether any of the first rows of a usage file comes with a vector."""
    rows = islice(_rows(path, dialect, reads_others=False), _ROWS_TO_FIND_A_VECTOR_IN)
    return any(cell_text(row.fields.get("vector")) for row in rows if isinstance(row, Row))


def _rows(path: Path, dialect: Dialect, *, reads_others: bool, runs: bool = False) -> Iterator[Any]:
    """Return a usage file's rows. One that has been emptied may have lost its header too."""
    if format_suffix(path) in DELIMITED_SUFFIXES and not first_bytes(path).strip(_BLANK):
        return iter(())
    header = Header(["text"], dialect.columns, dialect.optional, reads_others)
    if runs and format_suffix(path) == ".parquet":
        return parquet.read_rows(path, header, singly=_ROWS_TO_JUDGE_BY)
    return read_rows(path, header, dialect.encoding)


def _read_usage_file(path: Path, name: str, dialect: Dialect, runs: bool = False) -> Iterator[Any]:
    rows = _rows(path, dialect, reads_others=True, runs=runs)
    return _read_table(rows, path, name, dialect, _partitions(path))


def _read_table(
    rows: Iterator[Any], path: Path, name: str, dialect: Dialect, partitions: dict[str, str]
) -> Iterator[Any]:
    """Yield a table's usages. Its first rows show what its brackets, dates and offsets mean."""
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [partitions | row.fields for row in first_rows if isinstance(row, Row)]
    dialect = _with_brackets_decided(dialect, sample)
    dates = DateColumn([fields.get("date") for fields in sample], dialect)
    extra = ExtraColumns()
    with_offsets = []
    for fields in sample:
        with suppress(BadRowError):
            if spans := _spans(fields):
                with_offsets.append((Target(_text(fields), spans), fields))
    is_export = format_suffix(path) == ".parquet" and parquet.is_export(path)
    offsets = Offsets(path, with_offsets, is_export=is_export)
    if not with_offsets and dialect.brackets != "target":
        _suggest_offsets(name, [fields for fields in sample if not fields.get("word")])

    def sifted(row: Any) -> Iterable[Any]:
        is_batch = isinstance(row, parquet.Batch)
        return Sieve(row, dialect, dates, extra, offsets).sift(partitions) if is_batch else [row]

    for row in chain(first_rows, chain.from_iterable(map(sifted, rows))):
        if not isinstance(row, Row):
            yield row
            continue
        fields = partitions | row.fields
        metadata = extra.metadata(cell for cell in fields.items() if cell[0] not in NOT_METADATA)
        try:
            record = _record(fields, row.line, offsets)
            record.metadata = metadata
            record.date = dates.read(fields.get("date"))
            record.dated_by = dialect.date_column if record.date else None
            yield from _items(record, dialect)
        except BadRowError as error:
            yield error.skip(row.line)
    dates.finish(path)
    offsets.finish()
    extra.warn(name)


def _partitions(path: Path) -> dict[str, str]:
    """Return the columns that Spark, Arrow and DuckDB write as folders, such as `genre=news`."""
    folders = takewhile(lambda folder: "=" in folder.name[1:], path.absolute().parents)
    cells = (map(unquote, folder.name.split("=", 1)) for folder in folders)
    return {column_name(name): cell for name, cell in cells if cell != _EMPTY_PARTITION}


def _with_brackets_decided(dialect: Dialect, rows: Sequence[Mapping[str, Any]]) -> Dialect:
    """Take brackets to mark targets if most of the rows that name no target have one pair."""
    marked = []
    for row in rows if dialect.brackets == "auto" else ():
        names_a_target = any(cell_text(row.get(column)) for column in _COLUMNS_OF_ONE_USAGE)
        if not names_a_target and (text := _ASIDE.sub("", str(row.get("text"))).strip()):
            plain, spans = unmark(text) if len(text) <= _LONGEST_MARKED_TEXT else (text, ())
            marked.append(len(spans) == 1 and not EDITORIAL.fullmatch(plain[slice(*spans[0])]))
    return replace(dialect, brackets="target") if sum(marked) > len(marked) / 2 else dialect


def _suggest_offsets(name: str, rows: Iterable[dict[str, object]]) -> None:
    """Warn if a table without offsets seems to have them under other names."""
    cells = (cell for row in rows for cell in row.items() if _LIKE_AN_OFFSET.search(cell[0]))
    if columns := {key: 0 for key, cell in cells if _NUMBERS.fullmatch(cell_text(cell) or "?")}:
        message = "%s has no start and end. If they are among %s, name them with %s."
        log.warning(message, name, listing(columns), option("columns"))


def _is_usage_file(file: Preview) -> bool:
    return file.suffix in TABLE_SUFFIXES or bool(file.is_plain and JSON_OBJECT.match(file.start))


USAGE_FILE = Format(
    name="usage file",
    recognises=_is_usage_file,
    read=_read_usage_file,
    read_runs=partial(_read_usage_file, runs=True),
    description=lambda path: "/".join(map("=".join, _partitions(path).items())),
    lists_usages=True,
)


def _read_dwug(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a word's usages. Without a lemma, they take the name of their folder."""
    rows = read_rows(path, Header(["context", _SPAN_COLUMN]), dialect.encoding)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    header = next((row.fields for row in first_rows if isinstance(row, Row)), {})
    # A mapping that the file lacks may be for other files.
    mapped = {ours: column_name(own) for ours, own in dialect.columns if ours in (*LABELS, "date")}
    needed = [own for ours, own in mapped.items() if ours not in dialect.optional]
    if header and (lacking := [own for own in needed if own not in header]):
        log.warning("%s lacks %s, so DWUG's own columns were read.", name, listing(lacking))
    mapped = {ours: own for ours, own in mapped.items() if own in header}
    columns = _DWUG_COLUMNS | mapped
    for own in header:
        if own and own not in columns.values() and not own.startswith(_DWUG_NOT_METADATA):
            columns[EXPORT_PREFIX + own] = own

    def as_usage(row: Row | Skip) -> Row | Skip:
        if isinstance(row, Skip):
            return row
        if not row.fields[_SPAN_COLUMN].strip():
            return Skip(f"the row has no {_SPAN_COLUMN}", row.line)
        usage = {ours: row.fields.get(own) for ours, own in columns.items()}
        usage["word"] = usage["word"] or path.parent.name
        return Row(row.line, usage)

    usages = map(as_usage, chain(first_rows, rows))
    yield from _read_table(usages, path, name, replace(dialect, columns=(*mapped.items(),)), {})


def _is_dwug(file: Preview) -> bool:
    return file.suffix in DELIMITED_SUFFIXES and _SPAN_COLUMN.encode() in file.start


def _dwug_root(path: Path) -> Path | None:
    """Return the folder above `data/<word>/uses.csv`, or else the one that holds `uses.csv`."""
    if path.stem != "uses":
        return None
    folder = path.absolute().parent
    return folder.parent.parent if folder.parent.name == "data" else folder


DWUG = Format(
    name="DWUG", recognises=_is_dwug, read=_read_dwug, data_set_root=_dwug_root, lists_usages=True
)


def _items(record: Record, dialect: Dialect) -> Iterable[Record | Skip]:
    """Return a row's usage or, if it names no target, its sentences."""
    if record.spans:
        return [record]
    is_one_usage = record.word or record.sense or record.vector is not None
    if not is_one_usage and dialect.brackets != "text" and _ASIDE.fullmatch(record.text.strip()):
        raise BadRowError("the text is only a note in brackets", record.text)
    if is_one_usage or dialect.brackets == "target":
        return [_locate_target(record, dialect)]
    shared = replace(record, id=None, pos=None, document=record.document or record.id)
    return sentence_records([record.text], shared, dialect)


def _record(row: Mapping[str, Any], line: int, offsets: Offsets) -> Record:
    text = _text(row)
    cells = ((name, row[name]) for name in LABELS if row.get(name) is not None)
    labels: dict[str, Any] = {name: read_label(name, cell) for name, cell in cells}
    text, spans = offsets.settle(Target(text, _spans(row)), row)
    return Record(text, spans, line, vector=_vector(row.get("vector")), **labels)


def _text(row: Mapping[str, Any]) -> str:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise BadRowError("the row has no text")
    if len(text) > MOST_CHARACTERS:
        raise BadRowError(TOO_LONG)
    if has_undecoded(text):
        raise BadRowError(NOT_UNICODE)
    return text


def _spans(row: Mapping[str, Any]) -> tuple[Span, ...]:
    """Return the spans in `spans`, or else the one from `start` to `end`, or else none."""
    pairs = row.get("spans")
    try:
        if not isinstance(pairs, list):  # but "4-8,12-15", "4:8" or "[[4, 8], [12, 15]]"
            spelt = cell_text(pairs) or ""
            numbers = re.findall(r"\d+", spelt) if _NUMBERS.fullmatch(spelt) else [spelt]
            pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
        pair = (row.get("start"), row.get("end"))
        if not pairs and any(cell_text(offset) not in _NO_OFFSET for offset in pair):
            pairs = [pair]
        return tuple(sorted((read_offset(start), read_offset(end)) for start, end in pairs))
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
        raise BadRowError(_BAD_VECTOR) from None
    largest = np.abs(values).max(initial=0)
    if values.ndim != 1 or not fit_float16(largest):
        is_zero = values.ndim == 1 and largest < 1
        raise BadRowError("the vector is all zeros" if is_zero else _BAD_VECTOR)
    return values.astype(np.float16)


def _locate_target(record: Record, dialect: Dialect) -> Record:
    """Give a record without offsets the span of its brackets, or else that of its word."""
    whole = unicodedata.normalize("NFC", record.text)
    text, spans = (whole, ()) if dialect.brackets == "text" else unmark(whole)
    if word := record.word:
        language = dialect.language
        bracketed = [fold_word(text[start:end], language) for start, end in spans]
        stem = fold_word(word, language)[:_STEM_LETTERS]
        if all(map(EDITORIAL.fullmatch, bracketed)) and stem not in bracketed:
            text = whole
            spans = _spans_of(word, whole, language)
        elif (
            dialect.brackets == "auto"
            and not any(own.startswith(stem) or _spans_of(word, own, language) for own in bracketed)
            and _spans_of(word, whole, language)
        ):
            raise BadRowError(
                f"its word and its brackets are in different places (give {option('brackets')})"
            )
    if len(spans) != 1:
        raise BadRowError("there are no offsets, and no single target in [brackets] or by its word")
    return replace(record, text=text, spans=trimmed(Target(text, spans)).spans)


def _spans_of(word: str, text: str, language: str) -> tuple[Span, ...]:
    """Return each place of a word as it is spelt, or else of its other forms."""
    as_spelt = tuple(span for span, _ in Targets({word: ()}, language).find(text))
    return as_spelt or tuple(chain.from_iterable(find_word(text, word, language)))
