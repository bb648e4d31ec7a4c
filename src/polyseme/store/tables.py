"""A store's Parquet tables of usages, metadata and tags, and operations on their columns.

Each segment keeps the distinct combinations of its metadata once, and its usages point to them.
In memory the texts of tags are coded, since thousands of usages may share one long definition.
"""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from polyseme.runtime.executor import mixed
from polyseme.store.copies import copy_of
from polyseme.store.manifest import Segment
from polyseme.store.parts import Part, new_part_path, reading, seal
from polyseme.types import Digests, Rows

SPANS = pa.list_(pa.list_(pa.int32()))
_LABEL_COLUMNS = ("pos", "sense", "date", "grouping", "document", "corpus", "file")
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
        *((name, pa.string()) for name in _LABEL_COLUMNS),
        ("capital", pa.bool_()),  # so that a scan need not read the texts
        ("number", pa.int64()),  # of its document
        ("position", pa.int64()),  # of its sentence there
    ]
)
METADATA_PREFIX = "metadata."

_ROWS_PER_GROUP = {"usages": 8192, "texts": 512, "metadata": 8192, "tags": 8192, "index": 1 << 15}
_RISING = {
    "index": ("sentence",),
    "sentences": ("passage", "position", "text", "line", "offset"),
    "passages": ("number",),
}
_ROWS_PER_GROUP_READ_WHOLE = 1 << 20
_MOST_THREADS = 4
_TEXT_BYTES_PER_GROUP = 1 << 22
_PARQUET_OPTIONS = {"compression": "zstd", "write_statistics": False, "write_page_checksum": True}

# Control characters, which no key of a file and hardly any name holds.
_BETWEEN_KEYS = "\x1f"
_NULL_KEY = "\x1e"

_TAG_TEXTS = ("tag", "headword", "definition")
_SHARES = ("fit", "confidence")
TAG_FIELDS = (*_TAG_TEXTS, *_SHARES)
TAGS = pa.schema(dict.fromkeys(_TAG_TEXTS, pa.string()) | dict.fromkeys(_SHARES, pa.float64()))

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_REPEATING = ("source", "origin", *_LABEL_COLUMNS, *_TAG_TEXTS)
_STEPS = 10_000  # a share is stored as a whole number of these


def write_table(root: Path, kind: str, table: pa.Table) -> Part:
    """Write a table of one kind, such as usages or texts, as a new part."""
    path = new_part_path(root, "tables", f"{kind}.parquet")
    group_size = _ROWS_PER_GROUP.get(kind, _ROWS_PER_GROUP_READ_WHOLE)
    if kind == "texts" and len(table):  # reading one long text should not unpack hundreds of them
        group_size = min(group_size, math.ceil(len(table) * _TEXT_BYTES_PER_GROUP / table.nbytes))
    rising = dict.fromkeys(_RISING.get(kind, ()), "DELTA_BINARY_PACKED")
    unique = {*rising, "digest", "marks", "vector", "id"}
    repeating = [name for name in table.column_names if name not in unique]
    options = {"use_dictionary": kind not in ("words", "texts") and repeating, **_PARQUET_OPTIONS}
    pq.write_table(table, path, group_size, column_encoding=rising or None, **options)
    return seal(path)


def read_table(
    root: Path,
    part: Part,
    columns: Sequence[str] | None = None,
    rows: Rows | None = None,
    coded: Sequence[str] = (),
) -> pa.Table:
    """Read `rows` in the order given, touching only the row groups that hold them.

    The `coded` columns come dictionary-encoded, and those that the table lacks are left out.
    """
    if columns is None and rows is None:  # as for rewriting it, which no copy makes quicker
        return _read_parquet(root, part, None, None, coded)
    copy = copy_of(root, part, unpack_table)
    if copy.batch is not None:
        return _read_copy(copy.batch, columns, rows, coded)
    with copy.passed_over():
        return _read_parquet(root, part, columns, rows, coded)


@lru_cache(1 << 12)
def unpacked_bytes(root: Path, part: Part) -> int:
    """Return about how much memory a table of texts takes."""
    with reading(root, part) as path:
        footer = pq.read_metadata(path)
    return sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))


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


def overlaid(table: pa.Table, values: pa.Table) -> pa.Table:
    """Return `table` with the columns of `values`, wherever those are not null."""
    for name in values.column_names:
        if name in table.column_names:
            table = with_column(table, name, pc.coalesce(values[name], table[name]))
        else:
            table = table.append_column(name, values[name])
    return table


def coded_column(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Return a column as one array with one dictionary."""
    return column.dictionary_encode().unify_dictionaries().combine_chunks()


def hashed(*columns: NDArray[Any]) -> Digests:
    """Return 64 bits for each row of some columns of whole numbers."""
    return reduce(mixed, columns, np.zeros(len(columns[0]), np.uint64))


def sentence_hashes(table: pa.Table) -> Rows:
    """Hash each usage's `digest` and `start` into 32 bits, which are the same for its copies."""
    hashes = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
    return np.asarray(hashes, np.int64)


def places_in(keys: NDArray[Any], others: NDArray[Any]) -> Rows:
    """Return the first place of each key among `others`, or -1."""
    if len(keys) >= len(others):
        return np.asarray(pc.index_in(keys, pa.array(others)).fill_null(-1), np.int64)
    # A hash table takes some 100 bytes an entry, so it is made of the shorter side.
    owners = places_in(others, keys)
    firsts = np.full(len(keys) + 1, len(others))
    np.minimum.at(firsts, owners, np.arange(len(others)))
    return np.where(firsts < len(others), firsts, -1)[places_in(keys, keys)]


def sums_by(values: NDArray[Any], owners: Rows, count: int = 0) -> NDArray[Any]:
    """Add up the values of each owner, in their own type. There are at least `count` sums."""
    sums = np.zeros(max(count, owners.max(initial=-1) + 1), values.dtype)
    np.add.at(sums, owners, values)
    return sums


def turns_of(keys: Digests | Rows) -> Rows:
    """Count for each key how often it has come before."""
    order = np.argsort(keys, kind="stable")
    places = np.arange(len(keys))
    is_first = np.diff(keys[order], prepend=keys[:1]) != 0
    turns = np.empty(len(keys), np.int64)
    turns[order] = places - np.maximum.accumulate(places * is_first)
    return turns


def take_or_null(table: pa.Table, rows: Rows) -> pa.Table:
    """Return these rows of a table, and nulls for -1."""
    return table.take(pa.array(rows, mask=rows < 0))


def last_not_after(
    table: pa.Table, wanted: pa.Table, keys: Sequence[str], order: Sequence[str]
) -> Rows:
    """Return for each wanted row the last row of `table` with its `keys` that is not after it.

    Rows are compared by the columns `order`. Where there is none, the result is -1.
    """
    names = [*keys, *order]
    ours = table.select(names)
    both = pa.concat_tables([ours, wanted.select(names).cast(ours.schema)])
    _, groups = distinct_rows(both.select(keys))
    rows = np.lexsort([*(both[name].to_numpy() for name in reversed(order)), groups])
    latest = rows[np.maximum.accumulate(np.where(rows < len(table), np.arange(len(rows)), 0))]
    found = np.empty(len(rows), np.int64)
    found[rows] = np.where((latest < len(table)) & (groups[latest] == groups[rows]), latest, -1)
    return found[len(table) :]


def joined_keys(table: pa.Table, names: Sequence[str]) -> pa.Array:
    """Return a string for each row that is equal where these columns of text are."""
    columns = [table[name].cast(pa.string()).fill_null(_NULL_KEY) for name in names]
    return pc.binary_join_element_wise(*columns, _BETWEEN_KEYS).combine_chunks()


def distinct_rows(table: pa.Table) -> tuple[pa.Table, Rows]:
    """Return the distinct rows in order of appearance, and each row's place among them."""
    numbers = np.zeros(len(table), np.int64)
    for column in table.columns:
        coded = coded_column(column)
        codes = coded.indices.fill_null(len(coded.dictionary)).to_numpy()
        pairs = numbers * (len(coded.dictionary) + 1) + codes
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


def ranges(starts: Rows, ends: Rows) -> Rows:
    """Join `range(start, end)` for each pair, without a loop."""
    lengths = ends - starts
    return np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def metadata_field(column: str) -> str:
    """Return the name under which tables have a column of metadata. It is never one of ours."""
    return METADATA_PREFIX + column


def metadata_fields(names: Iterable[str]) -> list[str]:
    """Return those of a table's column names that stand for metadata."""
    return [name for name in names if name.startswith(METADATA_PREFIX)]


def read_tags(
    root: Path,
    segment: Segment,
    rows: Rows | None = None,
    names: Sequence[str] = TAG_FIELDS,
    coded: Sequence[str] = _TAG_TEXTS,
) -> pa.Table:
    """Read these fields of the segment's `rows`, or of all its rows."""
    coded = [name for name in names if name in coded and name in _TAG_TEXTS]
    if segment.tags is None:
        count = segment.rows if rows is None else len(rows)
        types = {name: _CODED_TEXT if name in coded else TAGS.field(name).type for name in names}
        return pa.table({name: pa.nulls(count, types[name]) for name in names})
    stored = read_table(root, segment.tags, names, rows, coded)
    columns = {name: stored[name] for name in names}
    for name in columns.keys() & _SHARES:
        columns[name] = pc.divide(columns[name], float(_STEPS))
    return pa.table(columns)


def coded_tags(tags: pa.Table) -> pa.Table:
    """Return a table of tags with the columns and types that `read_tags` gives."""
    columns = {}
    for name in _TAG_TEXTS:
        # Decoded, a column of nothing but nulls has no type to code.
        column = tags[name].cast(pa.string()) if pa.types.is_null(tags[name].type) else tags[name]
        columns[name] = column.dictionary_encode().cast(_CODED_TEXT)
    for name in _SHARES:
        columns[name] = tags[name].cast(pa.float64())
    return pa.table(columns)


def with_tags(root: Path, segment: Segment, tags: pa.Table) -> Segment:
    """Write a row of coded `tags` for each of the segment's usages, and return it with them."""
    tagged = pc.sum(tags["tag"].is_valid()).as_py()
    if not tagged:
        return without_tags(segment)
    columns = {name: tags[name] for name in _TAG_TEXTS}
    for name in _SHARES:
        columns[name] = pc.round(pc.multiply(tags[name], _STEPS)).cast(pa.uint16())
    return replace(segment, tags=_write_tags(root, pa.table(columns)), tagged=tagged)


def without_tags(segment: Segment) -> Segment:
    """Return the segment with all its usages untagged."""
    return replace(segment, tags=None, tagged=0)


def _write_tags(root: Path, tags: pa.Table) -> Part:
    """Write tags whose texts are dictionary-encoded, and decode those a row group at a time.

    Left encoded, each row group would get a copy of the whole dictionary.
    """
    path = new_part_path(root, "tables", "tags.parquet")
    schema = pa.schema(dict.fromkeys(_TAG_TEXTS, pa.string()) | dict.fromkeys(_SHARES, pa.uint16()))
    group_size = _ROWS_PER_GROUP["tags"]
    with pq.ParquetWriter(path, schema, use_dictionary=_TAG_TEXTS, **_PARQUET_OPTIONS) as file:
        for start in range(0, len(tags), group_size):
            file.write_table(tags.slice(start, group_size).cast(schema).combine_chunks())
    return seal(path)


def _read_parquet(
    root: Path, part: Part, columns: Sequence[str] | None, rows: Rows | None, coded: Sequence[str]
) -> pa.Table:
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


def unpack_table(root: Path, part: Part) -> pa.Table:
    """Unpack a table a column at a time. The types that it has on disk go along."""
    with reading(root, part) as path:
        schema = pq.read_schema(path)

    def unpacked(name: str) -> pa.Array | pa.ChunkedArray:
        coded = [name] if name in _REPEATING else []
        return _narrowed(_read_parquet(root, part, [name], None, coded)[name])

    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        columns = list(pool.map(unpacked, schema.names))
    return pa.table(columns, schema.names, metadata={"schema": schema.serialize().to_pybytes()})


def _narrowed(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return a column in the smallest type that holds its values."""
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if pa.types.is_dictionary(column.type):
        coded = coded_column(column)
        return pa.DictionaryArray.from_arrays(_narrowed(coded.indices), coded.dictionary)
    if not pa.types.is_signed_integer(column.type):
        return column
    reach = max(abs(bound) for bound in pc.min_max(column).as_py().values())
    return column.cast(pa.from_numpy_dtype(np.min_scalar_type(-reach - 1)))


@lru_cache(256)
def _stored_types(schema: bytes) -> dict[str, pa.DataType]:
    return {field.name: field.type for field in pa.ipc.read_schema(pa.py_buffer(schema))}


def _read_copy(
    batch: pa.RecordBatch, columns: Sequence[str] | None, rows: Rows | None, coded: Sequence[str]
) -> pa.Table:
    """Return what `_read_parquet` would."""
    types = _stored_types(batch.schema.metadata[b"schema"])
    names = [name for name in dict.fromkeys(types if columns is None else columns) if name in types]
    batch = batch.select(names) if rows is None else batch.select(names).take(rows)
    found = []
    for name, column in zip(names, batch.columns, strict=True):
        is_coded = name in coded and types[name] == pa.string()
        if not (is_coded and len(getattr(column, "dictionary", column)) < len(column)):
            column = column.cast(types[name])  # which drops the values that these rows lack
        found.append(column.dictionary_encode().cast(_CODED_TEXT) if is_coded else column)
    return pa.table(found, names) if names or rows is not None else pa.Table.from_batches([batch])


def _read_groups(
    file: pq.ParquetFile, groups: Sequence[int], sizes: Sequence[int], columns: Sequence[str] | None
) -> pa.Table:
    table = file.read_row_groups(groups, columns, use_threads=False)
    # No checksum covers a page's header, and a wrong bit there makes the page's rows vanish.
    expected = sum(sizes[group] for group in groups)
    if any(len(column) != expected for column in table.columns):
        raise ValueError("some of its rows are gone")
    return table
