"""A segment's words, usages and texts, each a Parquet file that can be read in pieces."""

from collections.abc import Sequence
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

_ROWS_PER_GROUP = {"words": 1 << 20, "usages": 8192, "texts": 512}


def write_table(root: Path, kind: str, table: pa.Table) -> Part:
    path = new_part_path(root, "tables", f"{kind}.parquet")
    pq.write_table(
        table,
        path,
        row_group_size=_ROWS_PER_GROUP[kind],
        compression="zstd",
        use_dictionary=kind == "usages",
        write_statistics=False,
        write_page_checksum=True,
    )
    return seal(path)


def write_words(root: Path, words: pa.Array) -> Part:
    """`words` has the word of each row, in order."""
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
        if rows is None:
            return file.read(columns, use_threads=False)
        group_size = file.metadata.row_group(0).num_rows
        group = rows // group_size
        is_skipped = np.bincount(group) == 0
        groups = np.flatnonzero(~is_skipped).tolist()
        table = file.read_row_groups(groups, columns, use_threads=False)
        return table.take(rows - (np.cumsum(is_skipped) * group_size)[group])
