"""A view as one Parquet usage file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from polyseme.errors import InputError
from polyseme.files.outputs import output_file
from polyseme.store.columns import with_column
from polyseme.store.metadata import metadata_field
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.store.space import VectorSpace
from polyseme.store.tables import SPANS
from polyseme.store.tag_table import TAG_FIELDS, TAGS
from polyseme.types import ORIGIN_KEY, TAG_PREFIX, EncoderSpec

_TEXT_BYTES_PER_GROUP = 1 << 25


@dataclass(frozen=True)
class ExportOrigin:
    """The encoder and view whose vectors an export holds."""

    encoder: EncoderSpec
    view: str


def export_view(space: VectorSpace, path: Path) -> int:
    """Write every usage and its vector, and return their number."""
    if path.suffix.lower() != ".parquet":
        raise InputError(
            f"The export is a Parquet file: end its name in .parquet, not {path.name}."
        )
    snapshot = space.snapshot
    axes = space.spec.axes
    fields = [*USAGE_FIELDS, *map(metadata_field, snapshot.metadata_columns)]
    if snapshot.tagged:
        fields += TAG_FIELDS
    schema = _schema(fields, axes, ExportOrigin(snapshot.manifest.encoder, space.spec.name))
    # A dictionary page that can hold a whole row group's texts keeps each of them once.
    options = {"compression": "zstd", "dictionary_pagesize_limit": 4 * _TEXT_BYTES_PER_GROUP}
    with output_file(path) as draft, pq.ParquetWriter(draft, schema, **options) as file:
        for rows in snapshot.blocks():
            vectors = pa.FixedSizeListArray.from_arrays(space.vectors(rows).ravel(), axes)
            usages = snapshot.table(rows, fields).append_column("vector", vectors)
            for group in _row_groups(usages):
                file.write_table(group.rename_columns(schema.names).cast(schema))
    return len(snapshot)


def _schema(fields: list[str], axes: int, origin: ExportOrigin) -> pa.Schema:
    not_text = {"start": pa.int32(), "end": pa.int32(), "spans": SPANS}
    tags = {field.name: field.with_name(TAG_PREFIX + field.name) for field in TAGS}
    columns = [tags.get(name, (name, not_text.get(name, pa.string()))) for name in fields]
    columns.append(("vector", pa.list_(pa.float32(), axes)))
    return pa.schema(columns, metadata={ORIGIN_KEY: msgspec.json.encode(origin)})


def _row_groups(usages: pa.Table) -> Iterator[pa.Table]:
    """Yield slices that are still small once each row has its own copy of its text."""
    texts = usages["text"].combine_chunks()
    lengths = pc.binary_length(texts.dictionary).take(texts.indices).to_numpy()
    groups = np.cumsum(lengths) // _TEXT_BYTES_PER_GROUP
    _, starts = np.unique(groups, return_index=True)
    for start, end in pairwise([*starts, len(usages)]):
        group = usages.slice(start, end - start)
        copies = texts.dictionary.take(texts.indices[start:end])
        yield with_column(group, "text", copies)
