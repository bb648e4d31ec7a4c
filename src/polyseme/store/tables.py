"""A store's tables, each a Parquet file that can be read in pieces."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from polyseme.store.files import Part, new_part_path, reading, seal
from polyseme.types import Rows

SPANS = pa.list_(pa.list_(pa.int32()))
LABEL_COLUMNS = ("pos", "sense", "date", "grouping", "document", "corpus", "file")
USAGES = pa.schema(
    [
        ("text", pa.int32()),  # a row of the texts table
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("spans", SPANS),
        ("id", pa.string()),  # null unless the input gave one
        ("source", pa.string()),
        ("line", pa.int64()),
        ("offset", pa.int64()),
        *((name, pa.string()) for name in LABEL_COLUMNS),
        ("capital", pa.bool_()),  # so that a scan need not read the texts
    ]
)
CONTEXT = pa.schema(
    [
        ("text", pa.int32()),
        ("source", pa.string()),
        ("line", pa.int64()),
        ("offset", pa.int64()),
        ("starts_run", pa.bool_()),  # or else it follows the row before
    ]
)
PASSAGE_LABELS = ("source", "file", "corpus", "document", "date", "grouping")
PASSAGES = pa.schema([*((name, pa.string()) for name in PASSAGE_LABELS), ("tokens", pa.int64())])
COUNTS = pa.schema([("word", pa.string()), ("passage", pa.int32()), ("count", pa.int64())])
METADATA_PREFIX = "metadata."

_ROWS_PER_GROUP = {"usages": 8192, "texts": 512, "metadata": 8192, "tags": 8192}
_ROWS_PER_GROUP_READ_WHOLE = 1 << 20
_TEXT_BYTES_PER_GROUP = 1 << 22
_PARQUET_OPTIONS = {"compression": "zstd", "write_statistics": False, "write_page_checksum": True}


def write_table(root: Path, kind: str, table: pa.Table) -> Part:
    """Write a table of one kind, such as usages or texts, as a new part."""
    path = new_part_path(root, "tables", f"{kind}.parquet")
    group_size = _ROWS_PER_GROUP.get(kind, _ROWS_PER_GROUP_READ_WHOLE)
    if kind == "texts":  # reading one long text should not unpack hundreds of them
        group_size = min(group_size, math.ceil(len(table) * _TEXT_BYTES_PER_GROUP / table.nbytes))
    repeats = kind not in ("words", "texts")
    pq.write_table(table, path, group_size, use_dictionary=repeats, **_PARQUET_OPTIONS)
    return seal(path)


def write_coded_table(root: Path, kind: str, table: pa.Table) -> Part:
    """Write a table with dictionary-encoded texts, which are decoded a row group at a time.

    Left encoded, each row group would get a copy of the whole dictionary.
    """
    path = new_part_path(root, "tables", f"{kind}.parquet")
    coded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    schema = pa.schema(
        field.with_type(pa.string()) if field.name in coded else field for field in table.schema
    )
    group_size = _ROWS_PER_GROUP[kind]
    with pq.ParquetWriter(path, schema, use_dictionary=coded, **_PARQUET_OPTIONS) as file:
        for start in range(0, len(table), group_size):
            file.write_table(table.slice(start, group_size).cast(schema).combine_chunks())
    return seal(path)


def write_words(root: Path, words: pa.Array) -> Part:
    """Write where each word's rows end. `words` has the word of each row, in order."""
    runs = pc.run_end_encode(words)
    offsets = pa.table({"word": runs.values, "end": runs.run_ends.cast(pa.int64())})
    return write_table(root, "words", offsets)


def read_table(
    root: Path,
    part: Part,
    columns: Sequence[str] | None = None,
    rows: Rows | None = None,
    coded: Sequence[str] = (),
) -> pa.Table:
    """Read `rows` in the order given, touching only the row groups that hold them.

    The `coded` columns come dictionary-encoded.
    """
    options = {"page_checksum_verification": True, "read_dictionary": coded}
    with reading(root, part) as path, pq.ParquetFile(path, **options) as file:
        sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        if rows is None:
            return _read_groups(file, range(len(sizes)), sizes, columns)
        group_size = sizes[0]  # of all groups but the last
        group_of_row = rows // group_size
        is_skipped = np.bincount(group_of_row) == 0
        table = _read_groups(file, np.flatnonzero(~is_skipped).tolist(), sizes, columns)
    rows_skipped_before = np.cumsum(is_skipped) * group_size
    return table.take(rows - rows_skipped_before[group_of_row])


@lru_cache(1 << 12)
def unpacked_bytes(root: Path, part: Part) -> int:
    """Return about how much memory a table of texts takes."""
    with reading(root, part) as path:
        footer = pq.read_metadata(path)
    return sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))


def _read_groups(
    file: pq.ParquetFile, groups: Sequence[int], sizes: Sequence[int], columns: Sequence[str] | None
) -> pa.Table:
    table = file.read_row_groups(groups, columns, use_threads=False)
    # No checksum covers a page's header, and a wrong bit there makes the page's rows vanish.
    expected = sum(sizes[group] for group in groups)
    if any(len(column) != expected for column in table.columns):
        raise ValueError("some of its rows are gone")
    return table
