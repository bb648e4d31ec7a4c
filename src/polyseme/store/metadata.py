"""Metadata: the columns that users' files have beyond ours.

Each segment keeps the distinct combinations of values once, and its usages point to them.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from polyseme.store.columns import distinct_rows
from polyseme.store.tables import METADATA_PREFIX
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
