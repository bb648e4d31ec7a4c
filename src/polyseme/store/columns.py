"""Small operations on Arrow tables that the store and the indexer share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.types import Rows

# Control characters, which no key of a file and hardly any name holds.
_BETWEEN_KEYS = "\x1f"
_NULL_KEY = "\x1e"


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return `table` with other values in the column `name`."""
    return table.set_column(table.column_names.index(name), name, column)


def with_columns(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Return just these columns of `table`, with null text for those that it lacks."""
    present = set(table.column_names)
    nulls = pa.nulls(len(table), pa.string())
    return pa.table({name: table[name] if name in present else nulls for name in names})


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """Return the rows of all tables, with nulls in the columns that only others have."""
    return pa.concat_tables(tables, promote_options="default")


def joined_keys(table: pa.Table, names: Sequence[str]) -> pa.Array:
    """Return a string for each row that is equal where these columns of text are."""
    columns = [table[name].cast(pa.string()).fill_null(_NULL_KEY) for name in names]
    return pc.binary_join_element_wise(*columns, _BETWEEN_KEYS).combine_chunks()


def distinct_rows(table: pa.Table) -> tuple[pa.Table, Rows]:
    """Return the distinct rows in order of appearance, and each row's place among them."""
    numbers = np.zeros(len(table), np.int64)
    for column in table.columns:
        coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        pairs = numbers * len(coded.dictionary) + coded.indices.to_numpy()
        numbers = pa.array(pairs).dictionary_encode().indices.to_numpy().astype(np.int64)
    _, first_rows = np.unique(numbers, return_index=True)
    return table.take(first_rows), numbers


def distinct_tuples(table: pa.Table) -> set[tuple[Any, ...]]:
    """Return the distinct rows as Python's values. Only those are converted."""
    distinct, _ = distinct_rows(table)
    return set(zip(*distinct.to_pydict().values(), strict=True))


def shifted(table: pa.Table, name: str, amount: int) -> pa.Table:
    """Add `amount` to a column of row numbers, for when `amount` rows come before theirs."""
    return with_column(table, name, pc.add(table[name], pa.scalar(amount, pa.int32())))


def renumbered(table: pa.Table, name: str, kept: Rows) -> pa.Table:
    """Change a column of row numbers, for when only the ascending rows `kept` are left."""
    numbers = np.searchsorted(kept, table[name].to_numpy())
    return with_column(table, name, pa.array(numbers, pa.int32()))


def value_counts(column: pa.ChunkedArray) -> dict[str, int]:
    """Count each value of a column, but for null."""
    entries = pc.value_counts(column.drop_null()).to_pylist()
    return {entry["values"]: entry["counts"] for entry in entries}


def ranges(starts: Rows, ends: Rows) -> Rows:
    """Join `range(start, end)` for each pair, without a loop."""
    lengths = ends - starts
    return np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
