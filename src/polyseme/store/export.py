"""A view as one Parquet usage file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.errors import InputError
from polyseme.store.files import user_file
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.store.space import Space
from polyseme.store.tables import SPANS
from polyseme.types import EncoderSpec

ORIGIN_KEY = b"polyseme"


@dataclass(frozen=True)
class Origin:
    encoder: EncoderSpec
    view: str


def export_view(space: Space, path: Path) -> int:
    if path.suffix.lower() != ".parquet":
        raise InputError(
            f"The export is a Parquet file: end its name in .parquet, not {path.name}."
        )
    snapshot, axes = space.snapshot, space.spec.axes
    refuse_inside(snapshot.root, path)
    types = {"start": pa.int32(), "end": pa.int32(), "spans": SPANS}
    origin = Origin(snapshot.manifest.encoder, space.spec.name)
    schema = pa.schema(
        [
            *((name, types.get(name, pa.string())) for name in USAGE_FIELDS),
            ("vector", pa.list_(pa.float32(), axes)),
        ],
        metadata={ORIGIN_KEY: msgspec.json.encode(origin)},
    )
    with user_file(path) as draft, pq.ParquetWriter(draft, schema, compression="zstd") as file:
        for rows in snapshot.blocks():
            vectors = pa.FixedSizeListArray.from_arrays(space.vectors(rows).ravel(), axes)
            file.write_table(snapshot.table(rows).append_column("vector", vectors).cast(schema))
    return len(snapshot)


def refuse_inside(root: Path, path: Path) -> None:
    if path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path} is inside the store. Export to another folder.")
