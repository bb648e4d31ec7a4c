"""A segment's vectors in one view: a Zarr array with a checksum on every chunk."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from polyseme.store.files import Part, new_part_path, reading, seal
from polyseme.types import Rows

_CHUNK_BYTES = 256 * 1024
_CHUNKS_PER_SHARD = 256
# With one row in so many wanted, or more, a slice is far quicker than Zarr's own picking.
_MOST_ROWS_PER_WANTED_ROW = 4
# Zarr reads a lost chunk as its fill value without an error, so that is one that no vector has.
_LOST_INT8 = -128
_OUR_ZARR_COMPONENTS = ("regular", "default", "sharding_indexed", "bytes", "crc32c")


def write_vectors(root: Path, vectors: NDArray[Any]) -> Part:
    """Write vectors that are all in memory as a new part."""
    return write_blocks(root, len(vectors), [vectors])


def write_blocks(root: Path, count: int, blocks: Iterable[NDArray[Any]]) -> Part:
    """Write `count` rows as a new part, holding about one shard of them at a time."""
    path = new_part_path(root, "vectors", "zarr")
    array = None
    written = 0
    pending: list[NDArray[Any]] = []
    for block in blocks:
        if array is None:
            array = _create_array(path, count, like=block)
        pending.append(block)
        ready = sum(map(len, pending))
        if written + ready < count:  # whole shards only, or Zarr would read and write one again
            ready -= ready % array.shards[0]
        if ready:
            rows = np.concatenate(pending)
            array[written : written + ready] = rows[:ready]
            written += ready
            pending = [rows[ready:].copy()]
    return seal(path)


def read_vectors(root: Path, part: Part, rows: Rows) -> NDArray[Any]:
    """Read `rows`, which are ascending, as they are stored."""
    with reading(root, part) as path:
        json.loads((path / "zarr.json").read_bytes(), object_hook=_refuse_plugins)
        array = zarr.open_array(path, mode="r", zarr_format=3)
        first = int(rows[0])
        last = int(rows[-1])
        if last - first < _MOST_ROWS_PER_WANTED_ROW * len(rows):
            vectors = np.asarray(array[first : last + 1]).take(rows - first, axis=0)
        else:
            vectors = np.asarray(array.oindex[rows])
        first_axis = vectors[:, 0]
        is_lost = first_axis == _LOST_INT8 if vectors.dtype == np.int8 else np.isnan(first_axis)
        if is_lost.any():
            raise ValueError("some of its vectors are gone")
    return vectors


def _create_array(path: Path, count: int, like: NDArray[Any]) -> Any:
    axes = like.shape[1]
    # Chunks of equal size, because the last one is padded on disk.
    chunks = min(count, math.ceil(count * like[0].nbytes / _CHUNK_BYTES))
    chunk_rows = math.ceil(count / chunks)
    shards = math.ceil(chunks / _CHUNKS_PER_SHARD)
    return zarr.create_array(
        path,
        shape=(count, axes),
        dtype=like.dtype,
        chunks=(chunk_rows, axes),
        shards=(chunk_rows * math.ceil(chunks / shards), axes),
        compressors=[Crc32cCodec()],
        fill_value=_LOST_INT8 if like.dtype == np.int8 else np.nan,
        config={"write_empty_chunks": True},
    )


def _refuse_plugins(setting: dict[str, Any]) -> None:
    """Refuse a component that we don't write: Zarr would import and run any installed codec."""
    if "name" in setting and setting["name"] not in _OUR_ZARR_COMPONENTS:
        raise ValueError(f"it asks for {setting['name']!r}")
