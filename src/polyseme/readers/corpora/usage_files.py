"""Usage files: JSON Lines, delimited tables, workbooks and Parquet."""

import json
import logging
import re
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DAY_NUMBER, DateColumn
from polyseme.readers.decoding import format_suffix, open_text
from polyseme.readers.fields import COLUMNS, cell_text, read_row, with_brackets_settled
from polyseme.readers.limits import MOST_NESTING, TOO_LONG, bounded_lines
from polyseme.readers.records import Dialect, Items, NotACorpusError, Record, Skip
from polyseme.readers.tables.delimited import Header, NumberedRows, read_delimited
from polyseme.readers.tables.parquet import read_parquet

log = logging.getLogger(__name__)

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".parquet")
_EXPECTED = {*COLUMNS, "", "file"}  # an export has the last
_ROWS_TO_JUDGE_BY = 100
_JSON_MARK = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])')


def read_usage_file(path: Path, name: str, dialect: Dialect) -> Items:
    rows, ignored, has_spans = read_rows(path, Header(["text"], dialect.columns)), set(), False
    is_csv = format_suffix(path) not in (*JSON_SUFFIXES, ".xlsx", ".parquet")
    first = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row[1] for row in first if not isinstance(row, Skip)]
    dialect = with_brackets_settled(dialect, sample)
    dates = DateColumn(cell_text(fields.get("date")) for fields in sample)
    for row in chain(first, rows):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        ignored |= fields.keys() - _EXPECTED
        date = cell_text(fields.get("date"))
        if dates.is_day_number(date):
            yield Skip(DAY_NUMBER, line, str(date))
            continue
        for item in read_row(fields, line, dialect, is_csv=is_csv):
            has_spans = has_spans or (isinstance(item, Record) and bool(item.spans))
            yield item
    dates.finish(path)
    if ignored:
        raw = " It has no start and end, so its text was read as raw text. --column names them."
        names = listing(sorted(ignored))
        log.warning("%s has columns that were ignored: %s.%s", name, names, raw * (not has_spans))


def read_rows(path: Path, header: Header) -> NumberedRows:
    suffix = format_suffix(path)
    if suffix == ".parquet":
        return read_parquet(path, header)
    return _json_rows(path, header) if suffix in JSON_SUFFIXES else read_delimited(path, header)


def _json_rows(path: Path, header: Header) -> NumberedRows:
    keys: dict[str, None] = {}
    with open_text(path, lenient=True) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if line is None:
                yield Skip(TOO_LONG, number)
            elif not (line := line.strip().lstrip("\ufeff")):
                continue
            elif number == 1 and (line in ("{", "[") or line.startswith(("[{", "[ "))):
                raise NotACorpusError(f"{path} is not JSON Lines. Write one object on each line.")
            elif _is_too_deep(line):
                yield Skip(f"the line is nested over {MOST_NESTING} deep", number)
            elif isinstance(fields := _parsed(line), dict):
                keys |= dict.fromkeys(fields)
                yield number, dict(zip(header.names(fields), fields.values(), strict=True))
            else:
                yield Skip("the line is not a JSON object", number)
    if keys and not header.fit(keys):
        raise InputError(str(header.lacking(path, f"It has: {listing(keys)}")))


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= MOST_NESTING:
        return False
    steps = (bool(mark[1]) - bool(mark[2]) for mark in _JSON_MARK.finditer(line))
    return any(depth > MOST_NESTING for depth in accumulate(steps))


def _is_usage_file(file: Preview) -> bool:
    return file.suffix in TABLE_SUFFIXES


FORMAT = Format(
    name="usage file", recognises=_is_usage_file, read=read_usage_file, may_have_vectors=True
)


def has_vector_column(path: Path, dialect: Dialect) -> bool:
    """Say whether any of the first rows of a usage file comes with a vector."""
    rows = islice(read_rows(path, Header(["text"], dialect.columns)), 10)
    return any(not isinstance(row, Skip) and cell_text(row[1].get("vector")) for row in rows)
