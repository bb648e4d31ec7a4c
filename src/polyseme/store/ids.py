"""Finding usages by id.

A usage with no id of its own is named by its place, at a fraction of the cost of a stored name.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.store.files import Part
from polyseme.store.manifest import Segment
from polyseme.store.tables import read_table
from polyseme.types import Rows

DERIVED_ID = ("source", "line", "offset", "start", "end")
_DERIVED = re.compile(r"\w+-(?P<line>[0-9]{1,15})-(?P<start>[0-9]{1,15})-[0-9]+")
_SOURCE_IN_ID = r"^(?P<source>[a-z2-7]{12})-[0-9]+-[0-9]+-[0-9]+$"
_MOST_CACHED_BYTES = 1 << 28


def usage_ids(usages: pa.Table) -> pa.ChunkedArray:
    """Return the id of each row: its given one, or source-line-start-end."""
    start = pc.add(usages["offset"], usages["start"])
    end = pc.add(usages["offset"], usages["end"])
    pieces = [column.cast(pa.string()) for column in (usages["source"], usages["line"], start, end)]
    return pc.coalesce(usages["id"], pc.binary_join_element_wise(*pieces, "-"))


def sources_named_by(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the key of the file that each id is derived from, or null for any other id."""
    return pc.struct_field(pc.extract_regex(ids, _SOURCE_IN_ID), "source")


class WantedIds:
    """Ids in the two forms that segments are searched by."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.names = pa.array(ids, pa.string())
        lines = []
        starts = []
        for match in filter(None, map(_DERIVED.fullmatch, ids)):
            lines.append(int(match["line"]))
            starts.append(int(match["start"]))
        self.places = _hash_places(np.array(lines, np.int64), np.array(starts, np.int64))


class IdFinder:
    """A search for ids that keeps the columns it has read, for a server's next query."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._columns: dict[tuple[Part, Callable[..., Any]], Any] = {}
        self._cached_bytes = 0

    def candidates(self, segment: Segment, wanted: WantedIds) -> Rows:
        """Return the few rows that may have one of the ids, without making every row's name."""
        may_have = np.zeros(segment.rows, np.bool_)
        if segment.given_ids:
            may_have |= pc.is_in(self._column(segment, _given_ids), wanted.names).to_numpy()
        if len(wanted.places) and segment.given_ids < segment.rows:
            may_have |= np.isin(self._column(segment, _places), wanted.places)
        return np.flatnonzero(may_have)

    def _column(self, segment: Segment, read: Callable[[Path, Part], Any]) -> Any:
        key = segment.usages, read
        if key in self._columns:
            return self._columns[key]
        column = read(self._root, segment.usages)
        # Nothing is evicted: each search reads all segments in turn, so an LRU would never hit.
        if self._cached_bytes + column.nbytes <= _MOST_CACHED_BYTES:
            self._cached_bytes += column.nbytes
            self._columns[key] = column
        return column


def _given_ids(root: Path, usages: Part) -> pa.ChunkedArray:
    return read_table(root, usages, ["id"])["id"]


def _places(root: Path, usages: Part) -> NDArray[np.uint32]:
    table = read_table(root, usages, ["line", "offset", "start"])
    line, offset, start = (column.to_numpy() for column in table.columns)
    return _hash_places(line, offset + start)


def _hash_places(lines: Rows, starts: Rows) -> NDArray[np.uint32]:
    """Mix a line and a start into four bytes. A collision only makes one more candidate."""
    return (lines * 1009 + starts).astype(np.uint32)
