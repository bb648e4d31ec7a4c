"""Setting tags. Only the tables of tags are written again, never the usages or the vectors."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.manifest import Segment
from polyseme.store.tag_table import coded_tags, read_tags, with_tags
from polyseme.store.writer import Writer
from polyseme.types import Rows


def set_tags(writer: Writer, rows: Rows, tags: pa.Table) -> None:
    """Replace the tags of `rows` in one commit, or make none if they are as they were.

    Args:
        writer: The store's writer, whose snapshot numbers the rows.
        rows: Distinct rows, in any order.
        tags: A row for each, with the columns of `tag_table.TAGS`. A null `tag` clears all five.
            For many rows the texts should be dictionary-encoded. `fit` and `confidence` lie
            between 0 and 1, and keep four decimals.
    """
    snapshot = writer.snapshot()
    order = np.argsort(rows, kind="stable")
    ascending = rows[order]
    _require_valid(ascending, tags, len(snapshot))
    tags = coded_tags(tags).unify_dictionaries().combine_chunks()

    retagged = {}
    start = 0
    for segment, within in snapshot.split(ascending):
        own = tags.take(order[start : start + len(within)])
        retagged[segment.words] = _retagged(writer.root, segment, within, own)
        start += len(within)
    segments = tuple(retagged.get(old.words, old) for old in writer.manifest.segments)
    if segments != writer.manifest.segments:
        writer.commit(segments=segments)


def _require_valid(ascending: Rows, tags: pa.Table, usages: int) -> None:
    """Refuse what would put a tag on the wrong usage, or be read back as another number."""
    is_in_store = not len(ascending) or (ascending[0] >= 0 and ascending[-1] < usages)
    if len(tags) != len(ascending) or not is_in_store or not np.diff(ascending).all():
        raise ValueError("Each tag needs a row of the store to itself.")
    for name in ("fit", "confidence"):
        shares = tags[name].cast(pa.float64()).fill_null(0).to_numpy().round(4)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"A tag's {name} must lie between 0 and 1.")


def _retagged(root: Path, segment: Segment, rows: Rows, tags: pa.Table) -> Segment:
    """Return the segment with these tags for its `rows`, or as it is if it has them already."""
    places = np.arange(segment.rows)
    places[rows] = segment.rows + np.arange(len(rows))
    is_cleared = np.zeros(segment.rows, np.bool_)
    is_cleared[rows] = pc.is_null(tags["tag"]).to_numpy()
    both = pa.concat_tables([read_tags(root, segment), tags])
    new = with_tags(root, segment, both.take(pa.array(places, mask=is_cleared)))
    is_same = new.tags and segment.tags and new.tags.sha256 == segment.tags.sha256
    return segment if is_same else new
