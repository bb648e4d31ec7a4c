"""Guards against storing a table's usages twice.

A changed file is known by its path. A changed DataFrame has none, so it counts as a new table.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, option
from polyseme.readers.records import Record
from polyseme.readers.selection import Selection
from polyseme.readers.sources import NAME_PREFIX, MemorySource, Source
from polyseme.store.parts import DEFAULT_CORPUS, read_sources
from polyseme.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_USAGES_COMPARED = 10_000
_CHARACTERS_QUOTED = 60


def compare_with_earlier_tables(
    snapshot: Snapshot, inputs: Sequence[Path | Source], selection: Selection, *, replace: bool
) -> None:
    """Warn of a new table that shares sentences with an earlier one of its corpus.

    Raises:
        InputError: If it is meant to `replace` one, since nothing says which.
    """
    tables = [source for source in inputs if isinstance(source, MemorySource)]
    if not tables:
        return
    corpus = selection.corpus or DEFAULT_CORPUS
    earlier = {
        record.name
        for record in read_sources(snapshot.root, snapshot.manifest.sources)
        if record.corpus == corpus and record.name.startswith(NAME_PREFIX) and not record.barren
    }
    new_tables = [table for table in tables if table.name not in earlier]
    if not earlier or not new_tables:
        return
    remedy = "To keep only this version, call `remove_corpus` and then index it."
    if replace:
        raise InputError(
            f"{option('replace', True)} can't tell which earlier table this one replaces, as only "
            f"a file has a name. {remedy}"
        )
    stored = _sampled_sentences(snapshot, earlier)
    for table in new_tables:
        for item in table.read(selection.dialect):
            # A usage with an id is never stored twice.
            if isinstance(item, Record) and item.id is None and item.text in stored:
                log.warning(
                    "This table differs from those indexed before, but repeats text of theirs, "
                    "such as %r. Its usages are added beside the earlier ones. %s",
                    item.text[:_CHARACTERS_QUOTED],
                    remedy,
                )
                return


def _sampled_sentences(snapshot: Snapshot, names: set[str]) -> set[str]:
    """Return the sentences of usages from the tables with these names, spread over the store."""
    step = len(snapshot) // _USAGES_COMPARED + 1
    usages = snapshot.table(np.arange(0, len(snapshot), step), ["file", "text"])
    is_from_a_table = pc.is_in(usages["file"].cast(pa.string()), pa.array(names, pa.string()))
    return set(usages["text"].filter(is_from_a_table).to_pylist())
