"""Metadata: the columns that users' files have beyond ours.

Each segment keeps the distinct combinations of values once, and its usages point to them.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from polyseme.store.columns import distinct_rows
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import METADATA_PREFIX, read_table
from polyseme.types import Rows


def metadata_field(column: str) -> str:
    """Return the name under which tables have a column of metadata. It is never one of ours."""
    return METADATA_PREFIX + column


def metadata_fields(names: Iterable[str]) -> list[str]:
    """Return those of a table's column names that stand for metadata."""
    return [name for name in names if name.startswith(METADATA_PREFIX)]


def distinct_metadata(table: pa.Table) -> tuple[pa.Table | None, Rows]:
    """Return the distinct metadata of a table's rows, and the number of each row's.

    Columns without a value are left out. If all are, there is no metadata.
    """
    filled = [
        name for name in metadata_fields(table.column_names) if table[name].null_count < len(table)
    ]
    if not filled:
        return None, np.zeros(len(table), np.int64)
    return distinct_rows(table.select(filled))


def value_counts(snapshot: Snapshot, column: str) -> Counter[str]:
    """Count the usages that have each value of a column of metadata."""
    field = metadata_field(column)
    counts = Counter[str]()
    for number, segment in enumerate(snapshot.manifest.segments):
        if segment.metadata is None or column not in segment.columns:
            continue
        values = read_table(snapshot.root, segment.metadata, [field])[field].to_pylist()
        for value, usages in zip(values, _usages_by_metadata(snapshot, number), strict=True):
            if value is not None:
                counts[value] += usages
    return counts


def _usages_by_metadata(snapshot: Snapshot, number: int) -> list[int]:
    """Count the usages that point to each row of a segment's metadata."""

    def count() -> list[int]:
        usages = snapshot.manifest.segments[number].usages
        pointers = read_table(snapshot.root, usages, ["metadata"])["metadata"].to_numpy()
        return list(np.bincount(pointers).tolist())

    return snapshot.memoised(("usages by metadata", number), count)
