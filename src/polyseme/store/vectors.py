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
_DENSE = 4  # with one row in so many wanted, a slice is far quicker than Zarr's own picking
# Zarr reads a lost chunk as its fill value without an error, so that is one that no vector has.
_LOST_INT8 = -128
_PARTS_OF_AN_ARRAY = ("regular", "default", "sharding_indexed", "bytes", "crc32c")


def write_vectors(root: Path, vectors: NDArray[Any]) -> Part:
    return write_blocks(root, len(vectors), [vectors])


def write_blocks(root: Path, count: int, blocks: Iterable[NDArray[Any]]) -> Part:
    """Write `count` rows, holding about one shard of them at a time."""
    path, array = new_part_path(root, "vectors", "zarr"), None
    written, pending = 0, list[NDArray[Any]]()
    for block in blocks:
        array = _create(path, count, block) if array is None else array
        pending.append(block)
        ready = sum(map(len, pending))
        if written + ready < count:
            ready -= ready % array.shards[0]
        if ready:
            rows = np.concatenate(pending)
            array[written : written + ready] = rows[:ready]
            written, pending = written + ready, [rows[ready:].copy()]
    return seal(path)


def _create(path: Path, count: int, like: NDArray[Any]) -> Any:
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


def read_vectors(root: Path, part: Part, rows: Rows) -> NDArray[Any]:
    """Read `rows`, which are ascending."""
    with reading(root, part) as path:
        json.loads((path / "zarr.json").read_bytes(), object_hook=_refuse_plugins)
        array = zarr.open_array(path, mode="r", zarr_format=3)
        first, last = int(rows[0]), int(rows[-1])
        if last - first < _DENSE * len(rows):
            vectors = np.asarray(array[first : last + 1]).take(rows - first, axis=0)
        else:
            vectors = np.asarray(array.oindex[rows])
        probe = vectors[:, 0]
        if (probe == _LOST_INT8 if probe.dtype == np.int8 else np.isnan(probe)).any():
            raise ValueError("some of its vectors are gone")
    return vectors


def _refuse_plugins(setting: dict[str, Any]) -> None:
    """Zarr would import and run whichever installed codec a foreign store names."""
    if setting.get("name", "bytes") not in _PARTS_OF_AN_ARRAY:
        raise ValueError(f"it asks for {setting['name']!r}")
