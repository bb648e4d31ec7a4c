"""A usage with no id of its own is named by its place, at a fraction of the cost of a name."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.manifest import Segment
from polyseme.store.tables import read_table
from polyseme.types import Rows

DERIVED_ID = ("source", "line", "offset", "start", "end")
_DERIVED = re.compile(r"\w+-([0-9]{1,15})-([0-9]{1,15})-[0-9]+")


def usage_ids(usages: pa.Table) -> pa.ChunkedArray:
    edges = (pc.add(usages["offset"], usages[edge]) for edge in ("start", "end"))
    pieces = (column.cast(pa.string()) for column in (usages["source"], usages["line"], *edges))
    return pc.coalesce(usages["id"], pc.binary_join_element_wise(*pieces, "-"))


def rows_that_may_have(root: Path, segment: Segment, ids: Sequence[str]) -> Rows:
    """The few rows that are worth naming, found without making every row's name."""
    may_have = np.zeros(segment.rows, np.bool_)
    if segment.given_ids:
        given = read_table(root, segment.usages, ["id"])["id"]
        may_have |= pc.is_in(given, pa.array(ids, pa.string())).to_numpy()
    places = [(int(m[1]), int(m[2])) for m in map(_DERIVED.fullmatch, ids) if m]
    if places and segment.given_ids < segment.rows:
        table = read_table(root, segment.usages, ["line", "offset", "start"])
        line, offset, start = (column.to_numpy() for column in table.columns)
        lines, starts = zip(*places, strict=True)
        may_have |= np.isin(line, lines) & np.isin(offset + start, starts)
    return np.flatnonzero(may_have)
