"""The columns that usages can be chosen by: a few that every store has, and its metadata."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import NotFoundError
from polyseme.errors.wording import listing
from polyseme.runtime.supervision import checkpoint
from polyseme.store.metadata import metadata_field
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import METADATA_PREFIX
from polyseme.text.words import fold_word
from polyseme.types import Rows

BUILT_IN = ("corpus", "grouping", "date", "document", "file")

_BLOCK_ROWS = 1 << 18
_NAMES_SHOWN = 12


class Coded(NamedTuple):
    """A column as its sorted `values`, the last of which is null, and each row's place in them."""

    codes: Rows
    values: pa.Array

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Coded":
        """Code a column of text, which may be dictionary-encoded already."""
        encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
        values = pa.concat_arrays([encoded.dictionary.cast(pa.string()), pa.nulls(1, pa.string())])
        codes = encoded.indices.fill_null(len(values) - 1).to_numpy()
        order = pc.sort_indices(values).to_numpy()
        sorted_places = np.argsort(order)
        return cls(sorted_places[codes], values.take(order))

    @property
    def null(self) -> int:
        """The code of a row that has no value."""
        return len(self.values) - 1

    def counts(self) -> Counter[str]:
        """Count the rows that have each value."""
        sizes = np.bincount(self.codes, minlength=len(self.values))[: self.null]
        used = np.flatnonzero(sizes)
        values = self.values.take(used).to_pylist()
        return Counter(dict(zip(values, sizes[used].tolist(), strict=True)))


Columns = Mapping[str, Coded]  # of the same rows, by field


def coded_columns(table: pa.Table, fields: Iterable[str]) -> Columns:
    """Code these `fields` of a table."""
    return {field: Coded.of(table[field]) for field in fields}


def read_columns(snapshot: Snapshot, rows: Rows, fields: Collection[str]) -> Columns:
    """Read and code these `fields` of `rows`."""
    checkpoint()
    names = sorted(fields)
    return coded_columns(snapshot.table(rows, names, coded=names), names)


def all_rows(snapshot: Snapshot) -> Iterator[Rows]:
    """Yield every row, in blocks that suit the reading of a few coded columns."""
    return in_blocks(range(len(snapshot)), _BLOCK_ROWS)


def field_named(snapshot: Snapshot, column: str) -> str | None:
    """Return the field that holds the column which a user calls `column`, in any case."""
    fields = {name: metadata_field(name) for name in snapshot.metadata_columns}
    fields |= {name: name for name in BUILT_IN}
    if column in fields:
        return fields[column]
    alike = [field for name, field in fields.items() if fold_word(name) == fold_word(column)]
    return alike[0] if len(alike) == 1 else None


def find_field(snapshot: Snapshot, column: str) -> str:
    """Return the field that holds `column`, or refuse it with the columns that there are."""
    field = field_named(snapshot, column)
    if field is None:
        known = nearest_first(column, [*snapshot.metadata_columns, *BUILT_IN])
        raise NotFoundError(f"The store has no column {column!r}. It has: {known}.")
    return field


def values_of(snapshot: Snapshot, field: str) -> Counter[str]:
    """Count the store's usages by their value of `field`."""
    if field == "corpus":
        return snapshot.counts("corpora")
    if field == "grouping":
        return snapshot.counts("groupings")
    return snapshot.memoised(("values", field), partial(_count_values, snapshot, field))


def nearest_first(wanted: str, names: Collection[str]) -> str:
    """List the few of `names` that are most like `wanted`, for a message."""
    from rapidfuzz import fuzz, process

    matches = process.extract(
        wanted, sorted(names), scorer=fuzz.WRatio, processor=str.casefold, limit=_NAMES_SHOWN
    )
    shown = listing((repr(name) for name, _, _ in matches), _NAMES_SHOWN)
    others = len(names) - len(matches)
    return f"{shown} and {others:,} more" if others else shown


def _count_values(snapshot: Snapshot, field: str) -> Counter[str]:
    if field not in BUILT_IN:
        return snapshot.metadata_counts(field.removeprefix(METADATA_PREFIX))
    counts = Counter[str]()
    for rows in all_rows(snapshot):
        counts.update(read_columns(snapshot, rows, [field])[field].counts())
    return counts
