"""Clusters as a usage file, for `polyseme label` or `polyseme index`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from polyseme.errors import InputError, StoreError
from polyseme.files.outputs import output_file
from polyseme.files.spreadsheets import guarded, write_csv
from polyseme.store.manifest import read_manifest
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot, in_blocks
from polyseme.types import Rows, Usage


@dataclass(frozen=True)
class LabelledUsages:
    snapshot: Snapshot
    senses: list[tuple[str, Rows]]

    def save(self, path: Path) -> int:
        suffix, root = path.suffix.lower(), self.snapshot.root
        if suffix not in (".csv", ".jsonl"):
            raise InputError(f"End the name of the usage file in .csv or .jsonl, not {path.name}.")
        if not self.senses:
            raise InputError("There is not enough data for senses, so there are none to export.")
        try:
            with output_file(path) as draft:
                if suffix == ".csv":
                    write_csv(draft, USAGE_FIELDS, map(_as_cells, self._usages()))
                else:
                    lines = (json.dumps(asdict(u), ensure_ascii=False) for u in self._usages())
                    with draft.open("w", encoding="utf-8") as file:
                        file.writelines(f"{line}\n" for line in lines)
        except StoreError as error:
            if read_manifest(root).generation == self.snapshot.manifest.generation:
                raise
            raise StoreError(f"{root} has changed since. Explain the word again.") from error
        return sum(len(rows) for _, rows in self.senses)

    def commonest_sense(self, usages: Sequence[Usage]) -> str | None:
        rows = self.snapshot.rows_with_ids([usage.id for usage in usages])
        votes = {sense: int(np.isin(own, rows).sum()) for sense, own in self.senses}
        return max(filter(votes.get, votes), key=votes.__getitem__, default=None)

    def _usages(self) -> Iterator[Usage]:
        snapshot = self.snapshot.with_newest_labels()
        for sense, rows in self.senses:
            for block in in_blocks(rows):
                yield from (replace(usage, sense=sense) for usage in snapshot.usages(block))


def _as_cells(usage: Usage) -> list[object]:
    """Offsets count the apostrophe that keeps a text from being taken for a formula."""
    shift = len(guarded(usage.text)) - len(usage.text)
    spans = usage.spans and ",".join(f"{a + shift}-{b + shift}" for a, b in usage.spans)
    fields = asdict(usage) | {"start": usage.start + shift, "end": usage.end + shift}
    return list((fields | {"spans": spans}).values())
