"""DataFrames and dicts as JSON Lines, so that they are read exactly as files are.

JSON Lines and not Parquet, since a store knows a table by its bytes. Those must be the same in
every process, and with every version of pandas and Arrow.
"""

import json
import math
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.errors import InputError
from polyseme.readers.corpora import usage_files
from polyseme.readers.discovery import Source
from polyseme.readers.tables.header import column_name

TableRows = Iterable[Mapping[Any, Any]]

NAME_PREFIX = "table-in-memory-"
_FILE_NAME = "table.jsonl"
_NUMBER_KINDS = "biuf"  # of NumPy's types


class MemorySource(Source):
    """A table that was given in Python, and lies in a temporary file."""

    @classmethod
    def of(cls, path: Path) -> "MemorySource":
        """Name the table by its content, as it has no other name."""
        unnamed = Source(path, path.name, usage_files.FORMAT, in_folder=False)
        return cls(path, NAME_PREFIX + unnamed.content, unnamed.format, in_folder=False)

    @cached_property
    def place(self) -> str:
        """The content again, or each run would find that the table had moved."""
        return self.content


def is_data_frame(value: object) -> bool:
    """Say whether this is a pandas DataFrame, without importing pandas, which is slow."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def rows_of_frame(frame: Any) -> TableRows:
    """Return the rows of a DataFrame. Each level of its index that has a name is a column."""
    if frame.columns.nlevels > 1:
        raise InputError("The DataFrame has several levels of columns. Give each column one name.")
    if frame.empty:
        raise InputError("The DataFrame is empty.")
    columns = list(frame.items())
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None and not _is_among(columns, name, values):
            columns.append((name, values))
    names = [name for name, _ in columns]
    _refuse_repeated(names)
    rows = zip(*(values for _, values in columns), strict=True)
    return (dict(zip(names, cells, strict=True)) for cells in rows)


@contextmanager
def as_file(rows: TableRows) -> Iterator[Path]:
    """Keep the rows in a temporary file, with row n on line n. No message names that file."""
    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        path = Path(folder, _FILE_NAME)
        with path.open("w", encoding="ascii", newline="\n") as file:
            file.writelines(map(_as_line, rows))
        try:
            yield path
        except InputError as error:
            message = str(error)
            subject = "The table" if message.startswith(str(path)) else "the table"
            error.args = (message.replace(str(path), subject),)
            raise


def plain_cell(value: Any) -> Any:
    """Return a cell as JSON can hold it, with None for each of pandas' missing values."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if _is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):  # of which `tolist` may make numbers
        return str(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMBER_KINDS:
        return value.tolist()
    if hasattr(value, "tolist"):  # NumPy's scalars and other arrays, and tensors
        return plain_cell(value.tolist())
    if isinstance(value, list | tuple):
        return [plain_cell(member) for member in value]
    if isinstance(value, Set):  # whose order differs between processes
        return sorted(map(plain_cell, value), key=str)
    if isinstance(value, Mapping):
        return {str(name): plain_cell(member) for name, member in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return _as_text(value)


def _is_among(columns: Iterable[tuple[object, Any]], name: object, values: Any) -> bool:
    """Say whether a column repeats the index, as it does after `set_index(drop=False)`."""
    namesakes = (cells for own_name, cells in columns if own_name == name)
    return any(plain_cell(cells) == plain_cell(values) for cells in namesakes)


def _as_line(row: Mapping[Any, Any]) -> str:
    _refuse_repeated(row)
    cells = {}
    for name, value in row.items():
        try:
            cells[str(name)] = plain_cell(value)
        except InputError as error:
            raise InputError(f"Can't read the column {name!r}. {error}") from None
    return json.dumps(cells) + "\n"


def _refuse_repeated(names: Iterable[object]) -> None:
    seen = set()
    for name in names:
        bare = column_name(str(name))
        if bare in seen:
            raise InputError(f"The table has two columns called {bare!r}. Rename one.")
        seen.add(bare)


def _is_missing(value: object) -> bool:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    pandas = sys.modules.get("pandas")
    return pandas is not None and pandas.isna(value) is True


def _as_text(value: object) -> str:
    """Spell a date, a period or the like, and refuse what is spelt by its place in memory."""
    text = str(value)
    if " at 0x" in text:
        raise InputError(
            f"A {type(value).__name__} is no text, number, date, list or dict. "
            "Convert it, or leave it out."
        )
    return text
