"""Which usages each cluster holds, kept as plain data and read from the store on demand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import StoreError
from polyseme.store.manifest import Manifest, read_manifest
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.types import Usage


@dataclass(frozen=True)
class ClusterMembers:
    """The rows of each cluster, in a store as it was when they were clustered.

    Attributes:
        store: The store's folder.
        manifest: What the store then held, which says how its rows are numbered.
        rows: The rows of each cluster, by the cluster's number.
        labels: The label or tag behind each sense's name, where it is that sense's alone.
    """

    store: str
    manifest: Manifest
    rows: dict[int, tuple[int, ...]]
    labels: dict[str, str]

    def labelled(self, senses: Mapping[int, str]) -> Iterator[Usage]:
        """Read the usages of the clusters that `senses` names by number, each with that sense."""
        with self._reading() as snapshot:
            for number, sense in senses.items():
                for block in in_blocks(np.array(self.rows[number])):
                    for usage in snapshot.usages(block):
                        yield replace(usage, sense=self.labels.get(sense, sense))

    def metadata_columns(self) -> list[str]:
        """Return the columns that the usages' metadata may have."""
        with self._reading() as snapshot:
            return snapshot.metadata_columns

    def count_ids(self, ids: Sequence[str]) -> dict[int, int]:
        """Count the usages with one of `ids` in each cluster, by the cluster's number."""
        wanted = pa.array(ids, pa.string())
        counts = {}
        with self._reading() as snapshot:
            for number, rows in self.rows.items():
                member_ids = snapshot.table(np.array(rows), ["id"])["id"]
                counts[number] = int(np.count_nonzero(pc.is_in(member_ids, wanted)))
        return counts

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        """Yield the store with its rows numbered as they were, and explain if they are gone."""
        root = Path(self.store)
        try:
            yield Snapshot(root, self.manifest).with_newest_labels()
        except StoreError as error:
            if read_manifest(root).generation == self.manifest.generation:
                raise
            raise StoreError(f"{root} has changed since. Explain the word again.") from error
