"""Usage files: JSON Lines, delimited tables and Parquet."""

import json
import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.errors import InputError, listing
from polyseme.indexer.readers.decoding import format_suffix, open_text, readable
from polyseme.indexer.readers.delimited import NumberedRows, column_name, read_delimited
from polyseme.indexer.readers.fields import COLUMNS, read_row
from polyseme.indexer.records import Items, NotACorpusError, Record, Skip

log = logging.getLogger(__name__)

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
_EXPECTED = {*COLUMNS, "", "file"}  # an export has the last


def read_usage_file(path: Path, name: str, language: str) -> Items:
    ignored: dict[str, None] = {}
    has_spans = False
    for row in read_rows(path, ["text"]):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        ignored.update(dict.fromkeys(fields.keys() - _EXPECTED))
        for item in read_row(fields, line, language):
            has_spans = has_spans or (isinstance(item, Record) and bool(item.spans))
            yield item
    if ignored:
        raw = "" if has_spans else " It has no start and end, so its text was read as raw text."
        log.warning("%s has columns that were ignored: %s.%s", name, listing(sorted(ignored)), raw)


def read_rows(path: Path, required: list[str]) -> NumberedRows:
    suffix = format_suffix(path)
    if suffix == ".parquet":
        return _parquet_rows(path, required)
    return _json_rows(path) if suffix in JSON_SUFFIXES else read_delimited(path, required)


def _json_rows(path: Path) -> NumberedRows:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            start = line.strip()
            if not start:
                continue
            if number == 1 and (start == "{" or start.startswith(("[{", "[ ")) or start == "["):
                raise NotACorpusError(f"{path} is not JSON Lines. Write one object on each line.")
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError):
                fields = None
            if isinstance(fields, dict):
                yield number, {column_name(key): value for key, value in fields.items()}
            else:
                yield Skip("the line is not a JSON object", number)


def _parquet_rows(path: Path, required: list[str]) -> NumberedRows:
    try:
        with readable(path), pq.ParquetFile(path) as file:
            names = {column_name(name): name for name in file.schema_arrow.names}
            if not set(required) <= set(names):
                raise NotACorpusError(
                    f"{path} needs the columns: {listing(required)}. It has: {listing(names)}."
                )
            known = [column for column in names if column in COLUMNS]
            batches = file.iter_batches(1024, columns=[names[column] for column in known])
            rows = (row for batch in batches for row in batch.rename_columns(known).to_pylist())
            yield from enumerate((dict.fromkeys(names) | row for row in rows), 1)
    except pa.ArrowException as error:
        raise InputError(f"Can't read {path} as Parquet: {error}") from error
