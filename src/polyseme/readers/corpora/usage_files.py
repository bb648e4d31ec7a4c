"""Tables with a usage in each row: our own usage files, and DWUG's `uses.csv`.

DWUG's clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
from polyseme.text.words import fold_word, tokens
from polyseme.types import Span

log = logging.getLogger(__name__)

_LIKE_AN_OFFSET = re.compile(
    r"start|begin|stop|(?<![a-z])(end|from|to)(?![a-z])|offset|span|position|ind(ex|ice)"
)
_BLANK = b"\xef\xbb\xbf \t\r\n"  # with a byte order mark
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
_FIRST_LETTERS = 3
_COLUMNS_OF_ONE_USAGE = ("start", "spans", "word", "sense")
_LONGEST_MARKED_TEXT = 2000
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
    """Yield a table's usages. Its first rows show what its brackets and its dates mean."""
    rows = _rows(path, dialect, reads_others=True, runs=runs)
    partitions = _partitions(path)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [partitions | row.fields for row in first_rows if isinstance(row, Row)]
    dialect = _with_brackets_decided(dialect, sample)
    dates = DateColumn([cell_text(fields.get("date")) for fields in sample])
    extra = ExtraColumns()
    is_csv = format_suffix(path) in DELIMITED_SUFFIXES

    def sifted(row: Any) -> Iterable[Any]:
        is_batch = isinstance(row, parquet.Batch)
        return Sieve(row, dialect, dates, extra).sift(partitions) if is_batch else [row]

    has_spans = False
    for row in chain(first_rows, chain.from_iterable(map(sifted, rows))):
        if not isinstance(row, Row):
            has_spans |= not isinstance(row, Skip)
            yield row
            continue
        line = row.line
        fields = partitions | row.fields
        date = cell_text(fields.get("date"))
        try:
            if (respelled := dates.respell(date)) != date:
                fields["date"] = respelled
        except BadRowError as error:
            yield error.skip(line)
            continue
        metadata = extra.metadata(cell for cell in fields.items() if cell[0] not in NOT_METADATA)
        for item in _row_items(fields, line, dialect, metadata, is_csv=is_csv):
            has_spans |= isinstance(item, Record) and bool(item.spans)
            yield item
    dates.finish(path)
    extra.warn(name)
    if not has_spans:
        _suggest_offsets(name, sample)


def _partitions(path: Path) -> dict[str, str]:
    """Return the columns that Spark, Arrow and DuckDB write as folders, such as `genre=news`."""
    folders = takewhile(lambda folder: "=" in folder.name[1:], path.absolute().parents)
    cells = (map(unquote, folder.name.split("=", 1)) for folder in folders)
    return {column_name(name): cell for name, cell in cells if cell != _EMPTY_PARTITION}


def _with_brackets_decided(dialect: Dialect, rows: Sequence[Mapping[str, Any]]) -> Dialect:
    """Take brackets to mark targets if most of the rows that name no target have one pair."""
    if dialect.brackets != "auto":
        return dialect
    marked = []
    for row in rows:
        if not any(cell_text(row.get(column)) for column in _COLUMNS_OF_ONE_USAGE):
            text = str(row.get("text"))
            plain, spans = unmark(text) if len(text) <= _LONGEST_MARKED_TEXT else (text, ())
            marked.append(len(spans) == 1 and not EDITORIAL.fullmatch(plain[slice(*spans[0])]))
    return replace(dialect, brackets="target") if sum(marked) > len(marked) / 2 else dialect


def _suggest_offsets(name: str, rows: Iterable[dict[str, object]]) -> None:
    """Warn if a table that was read as raw text seems to have its offsets under other names."""
    columns = {
        column: None
        for fields in rows
        for column, value in fields.items()
        if column not in NOT_METADATA
        and _LIKE_AN_OFFSET.search(column)
        and re.fullmatch(r"[\d\s\[\](),.:-]+", cell_text(value) or "")
    }
    if columns:
        log.warning(
            "%s has no start and end, so its text was read as raw text. "
            "If they are among %s, name them with %s.",
            name,
            listing(columns),
            option("columns"),
        )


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
    rows = read_rows(path, Header(["context", _SPAN_COLUMN]), dialect.encoding, bare_tabs=True)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row.fields for row in first_rows if isinstance(row, Row)]
    header = list(sample[0]) if sample else []
    dialect = replace(dialect, columns=_mappings_that_apply(name, header, dialect))
    columns = _DWUG_COLUMNS | dict(dialect.columns)
    others = [column for column in header if column not in columns.values()]
    others = [column for column in others if not column.startswith(_DWUG_NOT_METADATA)]
    first_dates = [cell_text(fields.get(columns["date"])) for fields in sample]
    dates = DateColumn(first_dates, may_skip_days=False)
    extra = ExtraColumns()

    for row in chain(first_rows, rows):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        if not fields[_SPAN_COLUMN].strip():
            yield Skip(f"the row has no {_SPAN_COLUMN}", line)
            continue
        usage = {ours: fields.get(theirs) for ours, theirs in columns.items()}
        usage["word"] = usage["word"] or path.parent.name
        usage["date"] = dates.respell(cell_text(usage["date"]))
        metadata = extra.metadata((column, fields[column]) for column in others)
        yield from _row_items(usage, line, dialect, metadata)
    dates.finish(path)
    extra.warn(name)


def _mappings_that_apply(
    name: str, header: Collection[str], dialect: Dialect
) -> tuple[tuple[str, str], ...]:
    """Return the mappings of labels to columns that the file has. Others may be for other files."""
    mapped = {ours: column_name(theirs) for ours, theirs in dialect.columns if ours in LABELS}
    lacking = [
        theirs
        for ours, theirs in mapped.items()
        if theirs not in header and ours not in dialect.optional
    ]
    if lacking and header:
        log.warning("%s lacks %s, so DWUG's own columns were read.", name, listing(lacking))
    return tuple((ours, theirs) for ours, theirs in mapped.items() if theirs in header)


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


def _row_items(
    row: Mapping[str, Any],
    line: int,
    dialect: Dialect,
    metadata: Mapping[str, str] | None,
    *,
    is_csv: bool = False,
) -> Items:
    """Yield a row's usage or, if it names no target, its sentences. A bad row yields a skip."""
    try:
        record = _record(row, line, dialect)
        record.metadata = metadata
        is_one_usage = record.word or record.sense or record.vector is not None
        if record.spans:
            yield _with_text_as_counted(record, dialect.language, is_csv=is_csv)
        elif is_one_usage or dialect.brackets == "target":
            yield _locate_target(record, dialect)
        else:
            shared = replace(record, id=None, pos=None, document=record.document or record.id)
            yield from sentence_records([record.text], shared, dialect)
    except BadRowError as error:
        yield error.skip(line)


def _record(row: Mapping[str, Any], line: int, dialect: Dialect) -> Record:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise BadRowError("the row has no text")
    if len(text) > MOST_CHARACTERS:
        raise BadRowError(TOO_LONG)
    if has_undecoded(text):
        raise BadRowError(NOT_UNICODE)
    cells = ((name, row[name]) for name in LABELS if row.get(name) is not None)
    labels: dict[str, Any] = {name: read_label(name, cell, dialect) for name, cell in cells}
    dated_by = dialect.date_column if labels.get("date") else None
    spans = _spans(row)
    return Record(text, spans, line, dated_by=dated_by, vector=_vector(row.get("vector")), **labels)


def _spans(row: Mapping[str, Any]) -> tuple[Span, ...]:
    """Return the spans in `spans`, or else the one from `start` to `end`, or else none."""
    try:
        pairs = _listed_pairs(row.get("spans"))
        pair = (row.get("start"), row.get("end"))
        if not pairs and any(cell_text(offset) not in _NO_OFFSET for offset in pair):
            pairs = [pair]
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
    if record.word:
        found = Targets({record.word: ()}, dialect.language).find(whole)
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


def _with_text_as_counted(record: Record, language: str, *, is_csv: bool) -> Record:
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
    _, is_on_token_edges, _ = restored_fit
    if not is_on_token_edges:
        return record
    given_fit = _fit(record, language)
    if restored_fit == given_fit and is_csv and "\r\n" in record.text and not record.word:
        detail = f"{record.form!r} or {restored.form!r}"
        raise BadRowError("line breaks make the offsets ambiguous (add its word)", detail)
    return restored if restored_fit > given_fit else record


def _fit(record: Record, language: str) -> tuple[bool, bool, bool]:
    """Return the signs that a record's offsets suit its text, the weightier ones first."""
    token_spans = tokens(record.text, language)
    starts = {start for start, _ in token_spans}
    ends = {end for _, end in token_spans}
    form = fold_word(record.form, language)
    word = fold_word(record.word or "", language)
    is_on_token_edges = all(start in starts and end in ends for start, end in record.spans)
    starts_like_its_word = form[:_FIRST_LETTERS] == word[:_FIRST_LETTERS]
    return record.fault() is None, is_on_token_edges, starts_like_its_word
