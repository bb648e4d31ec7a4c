"""Parquet tables, measured before they are unpacked.

A few bytes can stand for any number of nulls or of copies of a string, so the sizes that a file
states for its pages say little about the size of its rows.
"""

import io
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from polyseme.errors import InputError, listing
from polyseme.readers.decoding import readable
from polyseme.readers.records import BYTES_PER_CELL, check_unpacked
from polyseme.readers.tables.columns import COLUMNS, MOST_COLUMNS, Header, Row
from polyseme.types import ORIGIN_KEY

log = logging.getLogger(__name__)

_BATCH_ROWS = 1 << 14
_ROWS_CONVERTED_AT_ONCE = 1024
_BATCH_BYTES = 1 << 24
_STREAMED = {"pre_buffer": False, "buffer_size": 1 << 20}  # and not a row group at once
_ROWS_MEASURED_AT_ONCE = 1 << 20  # as each batch comes with the whole dictionary so far


class Batch(NamedTuple):
    """Some rows of a file, from the one numbered `first`. Not all `names` have their `cells`."""

    path: Path
    first: int
    names: Sequence[str]
    cells: pa.RecordBatch

    def rows(self, places: Any = None) -> Iterator[Row]:
        """Yield these rows, or all. Columns that nothing reads have a name but no value."""
        places = np.arange(len(self.cells)) if places is None else places
        wanted = self.cells.column_names
        for start in range(0, len(places), _ROWS_CONVERTED_AT_ONCE):
            some = places[start : start + _ROWS_CONVERTED_AT_ONCE]
            runs = np.split(some, np.flatnonzero(np.diff(some) > 1) + 1)
            with _as_parquet(self.path):  # Arrow can slice every type, but not take from each
                slices = ([own[run[0] : run[-1] + 1] for run in runs] for own in self.cells.columns)
                columns = [cells_of(pa.concat_arrays(own)) for own in slices]
            for place, *cells in zip(some.tolist(), *columns, strict=True):
                fields = dict.fromkeys(self.names) | dict(zip(wanted, cells, strict=True))
                yield Row(self.first + place, fields)


def read_rows(path: Path, header: Header, singly: int | None = None) -> Iterator[Any]:
    """Yield the rows, numbered from 1. After so many that come `singly`, each is a `Batch`."""
    with _as_parquet(path), readable(path), pq.ParquetFile(path, **_STREAMED) as file:
        done = 0
        for names, cells in _batches(path, file, header):
            while len(cells):
                # Batches start small, as the first rows may leave doubts that the next ones settle.
                is_single = singly is None or done < singly
                count = singly - done if singly and is_single else max(15 * done, 100)
                batch = Batch(path, done + 1, names, cells[:count])
                yield from batch.rows() if is_single else [batch]
                done += len(batch.cells)
                cells = cells[count:]


def is_export(path: Path) -> bool:
    """Say whether a store has written this Parquet file."""
    with _as_parquet(path), readable(path):
        return ORIGIN_KEY in (pq.read_schema(path).metadata or {})


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OverflowError, ValueError, KeyError) as error:
        raise InputError(f"Can't read {path} as Parquet: {error}") from error


def _batches(
    path: Path, file: pq.ParquetFile, header: Header
) -> Iterator[tuple[list[str], pa.RecordBatch]]:
    their_names = file.schema_arrow.names
    if not their_names:  # as a table that was made of no rows has none
        return
    if not header.fit(their_names):
        raise header.lacking(path, f"It has: {listing(their_names)}")
    names = dict(zip(header.names(their_names), their_names, strict=True))
    if ORIGIN_KEY in (file.schema_arrow.metadata or {}):
        names.pop("file", None)  # which the store fills in anew
    wanted = {ours: theirs for ours, theirs in names.items() if ours in COLUMNS}
    longest_row = _measure(path, file, wanted.values())
    if header.reads_others:
        others = {ours: theirs for ours, theirs in names.items() if ours not in wanted}
        longest_values = _measure_others(path, file, list(others.values()))
        wanted |= {ours: theirs for ours, theirs in others.items() if theirs in longest_values}
        longest_row += sum(longest_values.values())
    columns = list(wanted.values())
    for batch in file.iter_batches(_rows_that_fit(longest_row), columns=columns, use_threads=False):
        yield list(names), pa.record_batch([batch[column] for column in columns], list(wanted))


def _measure_others(path: Path, file: pq.ParquetFile, columns: Sequence[str]) -> dict[str, int]:
    """Return the longest value of each column that can be kept. The others cost only themselves."""
    longest_values = {}
    for column in columns[:MOST_COLUMNS]:
        with suppress(InputError):
            longest_values[column] = _measure(path, file, [column])
    if left_out := [column for column in columns if column not in longest_values]:
        message = "The metadata of %s leaves out columns that unpack too far or are too many: %s."
        log.warning(message, path, listing(left_out))
    return longest_values


def _measure(path: Path, file: pq.ParquetFile, columns: Collection[str]) -> int:
    """Refuse a file that unpacks too far, and return a bound on the bytes of a row's strings."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    check_unpacked(path, sum(group.total_byte_size for group in groups))

    prefixes = tuple(f"{column}." for column in columns)
    leaves = {  # the flat columns that Parquet stores these columns and their parts as
        number: leaf
        for number, leaf in enumerate(file.schema)
        if leaf.path in columns or leaf.path.startswith(prefixes)
    }
    _check_footer(path, file.metadata, leaves)
    size = 0
    for number, leaf in leaves.items():
        values = sum(group.column(number).num_values for group in groups)
        size += values * max(BYTES_PER_CELL, leaf.length)
    check_unpacked(path, size)

    is_export = ORIGIN_KEY in (file.schema_arrow.metadata or {})
    longest_row = 0
    text_size = 0
    for number, leaf in leaves.items():
        longest = max(0, leaf.length)
        if leaf.physical_type == "BYTE_ARRAY":
            for lengths in _string_lengths(path, file.metadata, number):
                longest = max(longest, pc.max(lengths).as_py() or 0)
                total = pc.sum(lengths).as_py() or 0
                if leaf.path != "text":
                    size += total
                    check_unpacked(path, size)
                elif not is_export:  # whose texts a store has held, and will hold once again
                    text_size += total
                    check_unpacked(path, text_size, is_shared_text=True)
        longest_row += longest
    return longest_row


class _PagesWantedError(Exception):
    """Arrow has accepted what the footer says of a chunk, and goes on to read it."""


class _FileWithoutPages(io.FileIO):
    def read(self, _size: int | None = -1, /) -> NoReturn:
        raise _PagesWantedError


def _check_footer(path: Path, metadata: pq.FileMetaData, leaves: Collection[int]) -> None:
    """Start to read each chunk of these columns, and stop before any of it is unpacked.

    A damaged entry in the footer then raises an error. `RowGroupMetaData.column` would abort the
    process at it.
    """
    with _FileWithoutPages(path) as source:
        reader = pq.ParquetFile(source, metadata=metadata, pre_buffer=False).reader
        for group, leaf in product(range(metadata.num_row_groups), leaves):
            with suppress(_PagesWantedError):
                reader.read_row_group(group, [leaf], use_threads=False)


def _string_lengths(path: Path, metadata: pq.FileMetaData, column: int) -> Iterator[pa.Array]:
    """Yield the lengths of a column's strings, without making a copy for each row."""
    leaf = metadata.schema.column(column)
    with (
        pq.ParquetFile(path, metadata=metadata) as as_copies,
        pq.ParquetFile(path, metadata=metadata, read_dictionary=[leaf.path]) as as_dictionary,
    ):
        for group in range(metadata.num_row_groups):
            chunk = metadata.row_group(group).column(column)
            if not any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                batches = as_dictionary.iter_batches(_ROWS_MEASURED_AT_ONCE, [group], [leaf.path])
            else:
                # Arrow can't read these as a dictionary. No string is longer than its chunk.
                longest = chunk.total_uncompressed_size
                if leaf.max_repetition_level:  # one row's list may hold all of the strings
                    check_unpacked(path, longest * chunk.num_values)
                batches = as_copies.iter_batches(_rows_that_fit(longest), [group], [leaf.path])
            for batch in batches:
                yield from _lengths(batch.column(0))


def _lengths(values: pa.Array) -> Iterator[pa.Array]:
    """Yield the lengths of the strings in an array, however deep they lie."""
    if isinstance(values, pa.DictionaryArray):
        for lengths in _lengths(values.dictionary):
            yield lengths.take(values.indices)
    elif isinstance(values, pa.ExtensionArray):
        yield from _lengths(values.storage)
    elif isinstance(values, pa.StructArray):
        for member in values.flatten():
            yield from _lengths(member)
    elif pa.types.is_nested(values.type):
        yield from _lengths(values.values)
    elif not pa.types.is_decimal(values.type):  # which has a fixed width once it is read
        yield pc.binary_length(values.cast(pa.large_binary()))


def _rows_that_fit(row_bytes: int) -> int:
    return min(_BATCH_ROWS, _BATCH_BYTES // max(1, row_bytes) + 1)


def cells_of(column: pa.Array) -> Any:
    """Return a column's values. Vectors stay arrays, which is many times quicker."""
    item_type = getattr(column.type, "value_type", pa.null())
    if pa.types.is_floating(item_type):
        return column.to_numpy(zero_copy_only=False)
    if pa.types.is_temporal(column.type) and not pa.types.is_interval(column.type):
        column = column.cast(pa.string())  # Python has no year before 1, and no nanoseconds
    return column.to_pylist()
