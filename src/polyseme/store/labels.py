"""Setting senses by id. Only the usage tables are written again, never the vectors."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from polyseme.errors import InputError, NotFoundError, listing
from polyseme.store.tables import read_table, write_table
from polyseme.store.writer import Writer

Labels = dict[tuple[str | None, str], str | None]  # senses by corpus (None for any) and id


def set_labels(writer: Writer, labels: Labels, corpus: str | None) -> int:
    snapshot = writer.snapshot()
    candidates = snapshot.rows_with_ids([name for _, name in labels], corpus)
    keys = zip(*snapshot.table(candidates, ["corpus", "id"]).to_pydict().values(), strict=True)
    senses, found = {}, Counter[tuple[str | None, str]]()
    for row, key in zip(candidates.tolist(), keys, strict=True):
        if (given := key if key in labels else (None, key[1])) in labels:
            senses[row] = labels[given]
            found[given] += 1
    if missing := [":".join(filter(None, key)) for key in labels if key not in found]:
        raise NotFoundError(
            f"{len(missing):,} of {len(labels):,} ids were not found: {listing(missing)}. "
            "No label was set. `polyseme export` lists the ids."
        )
    if shared := [name for (_, name), count in found.items() if count > 1]:
        raise InputError(f"Several corpora have the id {listing(shared)}. Name one with --corpus.")

    rewritten = {}
    new_senses = iter(senses.values())
    for segment, within in snapshot.split(np.array(list(senses), np.int64)):
        table = read_table(writer.root, segment.usages)
        column = table["sense"].to_pylist()
        for row in within:
            column[row] = next(new_senses)
        array = pa.array(column, pa.string())
        table = table.set_column(table.column_names.index("sense"), "sense", array)
        rewritten[segment.usages] = replace(
            segment,
            usages=write_table(writer.root, "usages", table),
            labelled=len(array) - array.null_count,
        )
    writer.commit(segments=tuple(rewritten.get(s.usages, s) for s in writer.manifest.segments))
    return len(senses)
