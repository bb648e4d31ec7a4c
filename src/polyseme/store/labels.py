"""Setting senses by id. Only the usage tables are written again, never the vectors."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from polyseme.errors import InputError, NotFoundError
from polyseme.errors.wording import listing, option
from polyseme.results.store import LabelCount
from polyseme.store.columns import with_column
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table, write_table
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Labels

log = logging.getLogger(__name__)


def set_labels(writer: Writer, labels: Labels, corpus: str | None) -> LabelCount:
    """Set all of `labels` or none, and warn of the senses that they overwrite."""
    snapshot = writer.snapshot()
    senses, missing = find_labelled_rows(snapshot, labels, corpus)
    if missing:
        raise NotFoundError(
            f"{len(missing):,} of {len(labels):,} ids were not found: {listing(missing)}. "
            "No label was set. `polyseme export` lists the ids."
        )
    before = snapshot.table(np.array(list(senses), np.int64), ["id", "sense"]).to_pydict()
    differing = {}
    overwritten = []
    for (row, sense), name, old in zip(senses.items(), before["id"], before["sense"], strict=True):
        if sense != old:
            differing[row] = sense
            if old is not None:
                overwritten.append(f"{name} from {old} to {sense or 'none'}")
    if differing:
        _commit_senses(writer, differing)
    if overwritten:
        log.warning(
            "Changed the sense of %s that had one: %s.",
            counted(len(overwritten)),
            listing(overwritten, 3),
        )
    count = LabelCount(len(senses))
    count.changed = len(overwritten)
    return count


def find_labelled_rows(
    snapshot: Snapshot, labels: Labels, corpus: str | None
) -> tuple[dict[int, str | None], list[str]]:
    """Return the sense that `labels` gives each row, in order of row, and the ids not found.

    An id that names several usages is refused.
    """
    candidates = snapshot.rows_with_ids([name for _, name in labels], corpus)
    stored = snapshot.table(candidates, ["corpus", "id"]).to_pydict()
    senses = {}
    found = Counter[tuple[str | None, str]]()
    for row, its_corpus, name in zip(
        candidates.tolist(), stored["corpus"], stored["id"], strict=True
    ):
        given = (its_corpus, name) if (its_corpus, name) in labels else (None, name)
        if given in labels:
            senses[row] = labels[given]
            found[given] += 1
    if shared := [name for (_, name), count in found.items() if count > 1]:
        raise InputError(
            f"Several corpora have the id {listing(shared)}. Name one with {option('corpus')}."
        )
    return senses, [":".join(filter(None, key)) for key in labels if key not in found]


def _commit_senses(writer: Writer, senses: dict[int, str | None]) -> None:
    rewritten = {}
    new_senses = iter(senses.values())
    for segment, rows in writer.snapshot().split(np.array(list(senses), np.int64)):
        table = read_table(writer.root, segment.usages)
        column = table["sense"].to_pylist()
        for row in rows:
            column[row] = next(new_senses)
        array = pa.array(column, pa.string())
        table = with_column(table, "sense", array)
        rewritten[segment.usages] = replace(
            segment,
            usages=write_table(writer.root, "usages", table),
            labelled=len(array) - array.null_count,
        )
    segments = writer.manifest.segments
    writer.commit(segments=tuple(rewritten.get(segment.usages, segment) for segment in segments))
