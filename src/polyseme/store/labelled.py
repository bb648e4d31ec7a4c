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
    """The rows of one word that have a sense, each with that sense and its word class."""

    word: str
    rows: Rows
    senses: list[str]
    classes: list[str | None]

    def by_sense(self) -> dict[SenseKey, Rows]:
        """Return the rows of each sense."""
        places_by_sense: dict[SenseKey, list[int]] = {}
        for place, sense in enumerate(self.senses):
            places_by_sense.setdefault((self.word, sense), []).append(place)
        return {sense: self.rows[places] for sense, places in places_by_sense.items()}


def labelled_usages(
    snapshot: Snapshot, words: Iterable[str], excluded: Rows | None = None
) -> Iterator[Labelled]:
    """Yield each word's labelled usages, less the `excluded` rows. Many words are read at once."""
    rows_by_word = ((word, snapshot.vocabulary.rows(word)) for word in words)
    for batch in batches(rows_by_word, _BATCH_ROWS):
        all_rows = np.concatenate([rows for _, rows in batch])
        table = snapshot.table(all_rows, ["sense", "pos"])
        is_usable = pc.is_valid(table["sense"]).to_numpy()
        if excluded is not None:
            is_usable = is_usable & ~np.isin(all_rows, excluded)
        senses = table["sense"].to_pylist()
        tags = table["pos"].to_pylist()
        start = 0
        for word, rows in batch:
            places = start + np.flatnonzero(is_usable[start : start + len(rows)])
            yield Labelled(
                word=word,
                rows=all_rows[places],
                senses=[senses[place] for place in places],
                classes=[word_class(tags[place]) for place in places],
            )
            start += len(rows)
