"""Setting senses by id. Only the usage tables are written again, never the vectors."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from polyseme.errors import InputError, NotFoundError, listing
from polyseme.store.tables import read_table, usage_ids, write_table
from polyseme.store.writer import Writer


def set_labels(writer: Writer, senses: Mapping[str, str | None], corpus: str | None) -> int:
    snapshot = writer.snapshot()
    rows = snapshot.rows_with_ids(list(senses), corpus)
    found = Counter(snapshot.table(rows, ["id"])["id"].to_pylist())
    if missing := [name for name in senses if name not in found]:
        raise NotFoundError(
            f"{len(missing):,} of {len(senses):,} ids are not in the store: {listing(missing)}. "
            "No label was set. `polyseme export` lists the ids."
        )
    if shared := [name for name, count in found.items() if count > 1]:
        raise InputError(f"Several corpora have the id {listing(shared)}. Name one with --corpus.")

    rewritten = {}
    for segment, within in snapshot.split(rows):
        table = read_table(writer.root, segment.usages)
        column = table["sense"].to_pylist()
        for row, name in zip(within, usage_ids(table.take(within)).to_pylist(), strict=True):
            column[row] = senses[name]
        labels = pa.array(column, pa.string())
        table = table.set_column(table.column_names.index("sense"), "sense", labels)
        rewritten[segment.usages] = replace(
            segment,
            usages=write_table(writer.root, "usages", table),
            labelled=len(labels) - labels.null_count,
        )
    writer.commit(segments=tuple(rewritten.get(s.usages, s) for s in writer.manifest.segments))
    return len(rows)
