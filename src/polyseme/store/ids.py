"""A usage with no id of its own is named by its place, at a fraction of the cost of a name."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.store.files import Part
from polyseme.store.manifest import Segment
from polyseme.store.tables import read_table
from polyseme.types import Rows

DERIVED_ID = ("source", "line", "offset", "start", "end")
_SEGMENTS_KEPT = 16  # so that a server does not read them for every query
_DERIVED = re.compile(r"\w+-([0-9]{1,15})-([0-9]{1,15})-[0-9]+")


def usage_ids(usages: pa.Table) -> pa.ChunkedArray:
    edges = (pc.add(usages["offset"], usages[edge]) for edge in ("start", "end"))
    pieces = (column.cast(pa.string()) for column in (usages["source"], usages["line"], *edges))
    return pc.coalesce(usages["id"], pc.binary_join_element_wise(*pieces, "-"))


def rows_that_may_have(root: Path, segment: Segment, ids: Sequence[str]) -> Rows:
    """The few rows that are worth naming, found without making every row's name."""
    may_have = np.zeros(segment.rows, np.bool_)
    if segment.given_ids:
        may_have |= pc.is_in(_given(root, segment.usages), pa.array(ids, pa.string())).to_numpy()
    places = [(int(m[1]), int(m[2])) for m in map(_DERIVED.fullmatch, ids) if m]
    if places and segment.given_ids < segment.rows:
        may_have |= np.isin(_places(root, segment.usages), _hashed(*np.array(places).T))
    return np.flatnonzero(may_have)


@lru_cache(_SEGMENTS_KEPT)
def _given(root: Path, usages: Part) -> pa.ChunkedArray:
    return read_table(root, usages, ["id"])["id"]


@lru_cache(_SEGMENTS_KEPT)
def _places(root: Path, usages: Part) -> NDArray[np.uint32]:
    table = read_table(root, usages, ["line", "offset", "start"])
    line, offset, start = (column.to_numpy() for column in table.columns)
    return _hashed(line, offset + start)


def _hashed(lines: Rows, starts: Rows) -> NDArray[np.uint32]:
    return (lines * 1009 + starts).astype(np.uint32)
