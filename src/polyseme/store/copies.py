"""Unpacked copies of the parts that a process reads often, mapped from the store's cache.

A process reads a part itself until that has cost as much as a copy would. So a short command never
makes or checks a copy, and a long one soon has those that it needs.
"""

import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import pyarrow as pa

from polyseme.errors import StoreError
from polyseme.runtime.supervision import holding, memory_limit
from polyseme.store.cache import cached_files, copy_prefix, keep
from polyseme.store.parts import Part

Unpack = Callable[[Path, Part], pa.Table]  # its name is the kind of copy that it makes
Cells = dict[str, Callable[[int], Any]]

_FEWEST_READS = 4
_SECONDS_TO_CHECK_A_BYTE = 2e-9  # of the part
_SECONDS_TO_COPY_A_BYTE = 3e-8
_MEMORY_TO_COPY_A_BYTE = 8
_FEWEST_BYTES_FOR_A_FILE = 1 << 18
_MOST_UNSHARED_BYTES = 1 << 28  # of copies that are small, or that a read-only store can't keep
_VALUES_KEPT = 256
_ORIGIN = b"copy of"


class Copy:
    """One kind of copy of one part.

    Attributes:
        batch: Its columns, once it has been made or checked.
        cells: For each column, what gives its value in a row many times as fast as Arrow would.
        unshared_bytes: The columns' size, unless they are mapped.
    """

    def __init__(self, root: Path, part: Part, unpack: Unpack) -> None:
        self._root = root
        self._part = part
        self._unpack = unpack
        self._name = f"{copy_prefix(part)}-{unpack.__name__}"
        self._lock = threading.Lock()
        self._reads = 0
        self._was_tried = False
        self._seconds = 0.0
        self._price = _SECONDS_TO_CHECK_A_BYTE  # until the file has been looked for
        self.batch: pa.RecordBatch | None = None
        self.unshared_bytes = 0
        self.cells: Cells = {}

    @contextmanager
    def passed_over(self) -> Iterator[None]:
        """Time a read of the part itself, and load the copy once that would have paid."""
        start = time.perf_counter()
        yield
        self._reads += 1
        self._seconds += time.perf_counter() - start
        spent = self._seconds / self._part.bytes
        if self._reads >= _FEWEST_READS and spent > self._price:
            self._price = _SECONDS_TO_COPY_A_BYTE
            has_room = self._part.bytes * _MEMORY_TO_COPY_A_BYTE < memory_limit()
            self.load(may_make=spent > self._price and has_room)

    def load(self, *, may_make: bool = True) -> bool:
        """Map the saved copy, or else make one. Say whether there is one now."""
        if self.batch is None:
            # Damage to a part is for those queries to report that need the damaged rows.
            with holding(self._lock), suppress(StoreError):
                is_due = self.batch is None and not self._was_tried
                if is_due and (batch := self._saved() or (may_make and self._made())):
                    self.cells = dict(zip(batch.column_names, map(_cell, batch), strict=True))
                    self.batch = batch
        return self.batch is not None

    def _saved(self) -> pa.RecordBatch | None:
        """Map the copy's file. Delete one that is damaged or foreign, or whose part was removed."""
        for path in cached_files(self._root, f"{self._name}-*.arrow"):
            with suppress(OSError, ValueError, pa.ArrowException):
                if batch := self._mapped(path):
                    return batch
            with suppress(OSError):
                path.unlink()
        return None

    def _mapped(self, path: Path) -> pa.RecordBatch | None:
        if path.is_symlink() or not path.is_file() or not (self._root / self._part.path).exists():
            return None
        with pa.memory_map(str(path)) as file:
            content = file.read_buffer()
        if not path.stem.endswith(f"-{zlib.crc32(content):08x}"):
            return None
        batch = pa.ipc.open_file(content).get_batch(0)
        batch.validate(full=True)
        return batch if (batch.schema.metadata or {}).get(_ORIGIN) == self._name.encode() else None

    def _made(self) -> pa.RecordBatch | None:
        self._was_tried = True
        table = self._unpack(self._root, self._part).unify_dictionaries().combine_chunks()
        about = {**(table.schema.metadata or {}), _ORIGIN: self._name}
        batches = table.replace_schema_metadata(about).to_batches()
        if len(batches) == 1:  # not so with gigabytes of text, or if `unpack` has declined
            if table.nbytes >= _FEWEST_BYTES_FOR_A_FILE and (saved := self._save(batches[0])):
                return saved
            if _unshared_bytes() + table.nbytes <= _MOST_UNSHARED_BYTES:
                self.unshared_bytes = table.nbytes
                return batches[0]
        return None

    def _save(self, batch: pa.RecordBatch) -> pa.RecordBatch | None:
        content = pa.BufferOutputStream()
        with pa.ipc.new_file(content, batch.schema) as file:
            file.write_batch(batch)
        keep(self._root, self._name, ".arrow", memoryview(content.getvalue()))
        return self._saved()


class Copies(dict[Unpack, Copy]):
    """The copies of one part. They last while something holds this."""


_held = WeakValueDictionary[tuple[Path, Part], Copies]()


def hold_copies(root: Path, parts: Iterable[Part]) -> list[Copies]:
    """Let these parts have copies, for as long as the result is kept."""
    return [_held.setdefault((root, part), Copies()) for part in parts]


def copy_of(root: Path, part: Part, unpack: Unpack) -> Copy:
    """Return the copy that `unpack` makes of a part. Unless that is held, it is always new."""
    copies = _held.get((root, part), Copies())
    return copies.get(unpack) or copies.setdefault(unpack, Copy(root, part, unpack))


def release_copies() -> None:
    """Unmap this process's copies, since Windows can't delete a file that is mapped."""
    for copies in _all_held():
        copies.clear()


def _all_held() -> list[Copies]:
    return [copies for held in _held.valuerefs() if (copies := held())]


def _unshared_bytes() -> int:
    return sum(copy.unshared_bytes for copies in _all_held() for copy in list(copies.values()))


def _cell(column: pa.Array) -> Callable[[int], Any]:
    """Return the quickest way to the value of a column in one row."""
    if column.null_count == len(column):
        return lambda _: None
    if not column.null_count and pa.types.is_integer(column.type):
        return memoryview(column.to_numpy()).__getitem__
    if not column.null_count and pa.types.is_dictionary(column.type):
        code = _cell(column.indices)
        value = lru_cache(_VALUES_KEPT)(_cell(column.dictionary))
        return lambda row: value(code(row))
    return lambda row: column[row].as_py()
