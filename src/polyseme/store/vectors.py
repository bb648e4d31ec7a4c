"""What a view keeps: its Zarr arrays, its map from the full vectors, or its sense masks."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from polyseme.errors import InputError
from polyseme.store.copies import copy_of
from polyseme.store.parts import Part, new_part_path, reading, seal
from polyseme.types import Mask, Rows, SenseKey, Vectors

_CHUNK_BYTES = 256 * 1024
_CHUNKS_PER_SHARD = 256
# With one row in so many wanted, or more, a slice is far quicker than Zarr's own picking.
_MOST_ROWS_PER_WANTED_ROW = 4
_ROWS_PER_STRETCH = 1 << 15
# Zarr reads a lost chunk as its fill value without an error, so that is one that no vector has.
_LOST_INT8 = -128
_OUR_ZARR_COMPONENTS = ("regular", "default", "sharding_indexed", "bytes", "crc32c")
_MOST_COPIED_BYTES = 512  # of a vector. A copy of wider ones would double the store.

INT8_DEVIATIONS = 4  # an int8 axis reaches at least this many standard deviations


@dataclass(frozen=True)
class Transform:
    """The map from full vectors to a view's: `(full - mean) @ matrix`.

    The result is stored as float16 or, with a `step`, as int8 steps from `centre`. Without a matrix
    it is the view `full` itself.
    """

    mean: Vectors | None = None
    matrix: Vectors | None = None
    centre: Vectors | None = None
    step: Vectors | None = None
    deviations: Vectors | None = None  # of sense axes, which hand them on to int8 views elsewhere

    def project(self, full: Vectors) -> Vectors:
        """Return the view's vectors before they are rounded for storage."""
        if self.matrix is None or self.mean is None:
            return full
        return (full - self.mean) @ self.matrix

    def encode(self, full: Vectors) -> NDArray[Any]:
        """Return the stored form of vectors that are already rounded as `full` stores them."""
        projected = self.project(full)
        if self.step is None or self.centre is None:
            return to_float16(projected)
        steps = np.rint((projected - self.centre) / self.step)
        return np.asarray(steps.clip(-127, 127), np.int8)

    def decode(self, stored: NDArray[Any]) -> Vectors:
        """Return stored vectors as float32."""
        vectors = stored.astype(np.float32)
        if self.step is not None and self.centre is not None:
            vectors *= self.step
            vectors += self.centre
        return vectors

    def apply(self, full: Vectors) -> Vectors:
        """Return the very vectors that storing and reading would give."""
        return self.decode(self.encode(full))

    def equals(self, other: "Transform") -> bool:
        """Say whether both have the same arrays."""
        theirs = vars(other)
        return all(np.array_equal(array, theirs[name]) for name, array in vars(self).items())

    def save(self, root: Path) -> Part:
        """Write the arrays as a new part."""
        path = new_part_path(root, "transforms", "npz")
        np.savez(path, **{name: array for name, array in vars(self).items() if array is not None})
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part | None) -> "Transform":
        """Read a view's transform. `full` has no part, and gets the identity."""
        if part is None:
            return cls()
        with reading(root, part) as path, np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)


class Masks:
    """For each sense, which of the full axes it keeps."""

    def __init__(self, senses: Sequence[SenseKey], kept: Mask) -> None:
        self.senses = senses
        self.kept = kept  # (senses, axes)
        self._numbers = {sense: number for number, sense in enumerate(senses)}

    def of(self, senses: Sequence[SenseKey]) -> Mask:
        """Return a row for each of `senses`. One that has no mask keeps every axis."""
        numbers = np.array([self._numbers.get(sense, -1) for sense in senses], np.int64)
        masks = np.ones((len(senses), self.kept.shape[1]), np.bool_)
        has_mask = numbers >= 0
        masks[has_mask] = self.kept[numbers[has_mask]]
        return masks

    def save(self, root: Path) -> Part:
        """Write the masks as a new part, at one bit an axis."""
        path = new_part_path(root, "transforms", "npz")
        senses = np.frombuffer(json.dumps(list(self.senses)).encode(), np.uint8)
        np.savez_compressed(path, senses=senses, bits=np.packbits(self.kept, axis=1))
        return seal(path)

    @classmethod
    def load(cls, root: Path, part: Part, axes: int) -> "Masks":
        """Read the masks of a view whose full vectors have so many axes."""
        with reading(root, part) as path, np.load(path, allow_pickle=False) as arrays:
            senses = [(word, sense) for word, sense in json.loads(arrays["senses"].tobytes())]
            return cls(senses, np.unpackbits(arrays["bits"], axis=1, count=axes).astype(np.bool_))


def read_vectors(root: Path, part: Part, rows: Rows) -> NDArray[Any]:
    """Read `rows`, which are ascending, as they are stored."""
    copy = copy_of(root, part, unpack_vectors)
    if copy.batch is not None:
        column = copy.batch[0]
        return np.asarray(column.values.to_numpy().reshape(len(column), -1).take(rows, axis=0))
    with copy.passed_over():
        return _read_zarr(root, part, rows)


def unpack_vectors(root: Path, part: Part) -> pa.Table:
    """Return an array as one column, or nothing if its vectors are wide."""
    with reading(root, part) as path:
        count, axes = json.loads((path / "zarr.json").read_bytes())["shape"]
    if part.bytes // count > _MOST_COPIED_BYTES:
        return pa.table({})
    values = _read_zarr(root, part, np.arange(count)).ravel()
    return pa.table([pa.FixedSizeListArray.from_arrays(values, axes)], ["vector"])


def _read_zarr(root: Path, part: Part, rows: Rows) -> NDArray[Any]:
    with reading(root, part) as path:
        json.loads((path / "zarr.json").read_bytes(), object_hook=_refuse_plugins)
        array = zarr.open_array(path, mode="r", zarr_format=3)
        # A lemma's forms may lie far apart, and each stretch of them is read in its own way.
        stretches = np.array_split(rows, math.ceil(len(rows) / _ROWS_PER_STRETCH))
        pieces = [_read_stretch(array, stretch) for stretch in stretches]
        vectors = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        first_axis = vectors[:, 0]
        is_lost = first_axis == _LOST_INT8 if vectors.dtype == np.int8 else np.isnan(first_axis)
        if is_lost.any():
            raise ValueError("some of its vectors are gone")
    return vectors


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


def as_stored(encoded: Vectors) -> Vectors:
    """Round an encoder's output as `full` holds it. Views and queries both start from this."""
    return to_float16(encoded).astype(np.float32)


def to_float16(vectors: Vectors) -> NDArray[np.float16]:
    """Round to float16, and refuse what would overflow it."""
    if vectors.size and not np.abs(vectors).max() <= np.finfo(np.float16).max:
        raise InputError(
            "Some vectors are not finite, or too large for float16. Choose other layers or "
            "another model."
        )
    return vectors.astype(np.float16)


def _read_stretch(array: Any, rows: Rows) -> NDArray[Any]:
    first = int(rows[0])
    last = int(rows[-1])
    if last - first < _MOST_ROWS_PER_WANTED_ROW * len(rows):
        return np.asarray(array[first : last + 1]).take(rows - first, axis=0)
    return np.asarray(array.oindex[rows])  # which takes about 40 bytes for each value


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
