"""A segment's table of tags. It has a row for each usage, which is null where there is no tag.

In memory its texts are coded, since thousands of usages may share one long definition.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.manifest import Segment
from polyseme.store.tables import read_table, write_coded_table
from polyseme.types import Rows

TAG_TEXTS = ("tag", "headword", "definition")
_SHARES = ("fit", "confidence")
TAG_FIELDS = (*TAG_TEXTS, *_SHARES)
TAGS = pa.schema(
    [*((name, pa.string()) for name in TAG_TEXTS), *((name, pa.float64()) for name in _SHARES)]
)

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_STEPS = 10_000  # a share is stored as a whole number of these


def read_tags(
    root: Path,
    segment: Segment,
    rows: Rows | None = None,
    names: Sequence[str] = TAG_FIELDS,
    coded: Sequence[str] = TAG_TEXTS,
) -> pa.Table:
    """Read these fields of the segment's `rows`, or of all its rows."""
    coded = [name for name in names if name in coded and name in TAG_TEXTS]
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
    for name in TAG_TEXTS:
        # Decoded, a column of nothing but nulls has no type to code.
        column = tags[name].cast(pa.string()) if pa.types.is_null(tags[name].type) else tags[name]
        columns[name] = column.dictionary_encode().cast(_CODED_TEXT)
    for name in _SHARES:
        columns[name] = tags[name].cast(pa.float64())
    return pa.table(columns)


def with_tags(root: Path, segment: Segment, tags: pa.Table) -> Segment:
    """Write a row of coded `tags` for each of the segment's usages, and return it with them."""
    has_tag = tags["tag"].is_valid()
    tagged = pc.sum(has_tag).as_py()
    if not tagged:
        return without_tags(segment)
    columns = {name: tags[name] for name in TAG_TEXTS}
    for name in _SHARES:
        columns[name] = pc.round(pc.multiply(tags[name], _STEPS)).cast(pa.uint16())
    return replace(segment, tags=write_coded_table(root, "tags", pa.table(columns)), tagged=tagged)


def without_tags(segment: Segment) -> Segment:
    """Return the segment with all its usages untagged."""
    return replace(segment, tags=None, tagged=0)
