"""Keeping the dates that a store has taken from files' names.

A file that has been renamed, or is read by another pattern or by newer rules, would otherwise have
usages and counts of two dates. Replacing or annotating it changes its date.
"""

from collections.abc import Set

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.plan import Plan
from polyseme.readers.dates.names import BY_FILE, BY_FOLDER
from polyseme.store.annotations import DOCUMENT_KEY, document_parts
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import concatenated, distinct_rows, joined_keys, read_table, with_column

_DATED_BY = "the store"


def keep_stored_dates(plan: Plan, snapshot: Snapshot, known_keys: Set[str]) -> None:
    """Give the documents of known files their stored dates, unless they have some of their own."""
    keys = {source.key for source in plan.sources if not source.format.lists_usages} & known_keys
    if not keys or not len(snapshot):
        return
    stored = _only_dates(snapshot, pa.array(keys))
    stored_keys = joined_keys(stored, DOCUMENT_KEY)
    for chunk in plan.chunks:
        passages = chunk.read("passages")
        twin = pc.index_in(joined_keys(passages, DOCUMENT_KEY), stored_keys)
        dates = stored["date"].take(twin)
        is_by_name = pc.is_in(
            passages["dated_by"].fill_null(BY_FILE), pa.array([BY_FILE, BY_FOLDER])
        )
        differs = pc.not_equal(dates.fill_null(""), passages["date"].fill_null(""))
        changes = pc.and_(pc.and_(twin.is_valid(), is_by_name), differs)
        if pc.any(changes).as_py():
            for name, value in (("date", dates), ("dated_by", _DATED_BY)):
                passages = with_column(passages, name, pc.if_else(changes, value, passages[name]))
            chunk.write("passages", passages)


def _only_dates(snapshot: Snapshot, keys: pa.Array) -> pa.Table:
    """Return the date, which may be null, of each document of these files that has just one."""
    found = []
    for part in document_parts(snapshot):
        table = read_table(snapshot.root, part, [*DOCUMENT_KEY, "date"])
        found.append(distinct_rows(table.filter(pc.is_in(table["source"], keys)))[0])
    dated, _ = distinct_rows(concatenated(found))
    _, documents = distinct_rows(dated.select(DOCUMENT_KEY))
    return dated.filter(np.bincount(documents)[documents] == 1)
