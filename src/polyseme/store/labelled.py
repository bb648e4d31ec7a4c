"""The labelled usages of words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches
from polyseme.text.words import word_class
from polyseme.types import Rows, SenseKey

_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class Labelled:
    word: str
    rows: Rows
    senses: list[str]
    classes: list[str | None]

    def by_sense(self) -> dict[SenseKey, Rows]:
        places: dict[SenseKey, list[int]] = {}
        for place, sense in enumerate(self.senses):
            places.setdefault((self.word, sense), []).append(place)
        return {sense: self.rows[own] for sense, own in places.items()}


def labelled_usages(
    snapshot: Snapshot, words: Iterable[str], excluded: Rows | None = None
) -> Iterator[Labelled]:
    for batch in batches(((word, snapshot.vocabulary.rows(word)) for word in words), _BATCH_ROWS):
        all_rows = np.concatenate([rows for _, rows in batch])
        table = snapshot.table(all_rows, ["sense", "pos"])
        usable = pc.is_valid(table["sense"]).to_numpy()
        if excluded is not None:
            usable = usable & ~np.isin(all_rows, excluded)
        senses, tags, start = table["sense"].to_pylist(), table["pos"].to_pylist(), 0
        for word, rows in batch:
            kept = start + np.flatnonzero(usable[start : start + len(rows)])
            classes = [word_class(tags[i]) for i in kept]
            yield Labelled(word, all_rows[kept], [senses[i] for i in kept], classes)
            start += len(rows)
