"""Word-based KNN disambiguation: a vote among the labelled usages of the same word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from polyseme.encoder import Encoded
from polyseme.query.backend import nearest
from polyseme.query.wordnet import WordNet
from polyseme.results import Sense
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space, batches
from polyseme.types import Metric, Rows, Usage, Vectors
from polyseme.words import word_class

Group = tuple[list[int], list[str]]  # the numbers of some queries, and their voters' senses

_BATCH_ROWS = 1 << 18


class Voters:
    """The labelled usages that may decide each query. They are the same in every view."""

    def __init__(
        self, snapshot: Snapshot, queries: Sequence[Usage], excluded: Rows | None = None
    ) -> None:
        self.queries = queries
        self.groups: list[tuple[Group, Rows]] = []
        asking: dict[tuple[str, str | None], list[int]] = {}
        for number, query in enumerate(queries):
            asking.setdefault((query.word, word_class(query.pos)), []).append(number)
        spellings = {word: snapshot.vocabulary.spellings(word) for word, _ in asking}
        stored = sorted({spelling for found in spellings.values() for spelling in found})
        labelled = {
            word: (rows, senses, classes)
            for word, rows, senses, classes in _labelled(snapshot, stored, excluded)
        }
        for word, wanted in sorted(asking, key=lambda key: spellings[key[0]]):
            # Raw text adds `apple` without labels, which must not hide the labelled `Apple`.
            for rows, senses, classes in (labelled[spelling] for spelling in spellings[word]):
                fit = [i for i, has in enumerate(classes) if not wanted or has in (None, wanted)]
                if fit:
                    self.groups.append(
                        ((asking[word, wanted], [senses[i] for i in fit]), rows[fit])
                    )
                    break


def disambiguate(
    space: Space, voters: Voters, encoded: Encoded, k: int, metric: Metric, wordnet: WordNet | None
) -> list[Sense]:
    queries = Encoded(space.project(encoded.vectors), encoded.found)
    voted: dict[int, str] = {}
    for group, base in space.grouped(voters.groups):
        voted.update(vote(queries, group, base, k, metric))
    return [answer(query, voted.get(n), wordnet) for n, query in enumerate(voters.queries)]


def vote(queries: Encoded, group: Group, base: Vectors, k: int, metric: Metric) -> dict[int, str]:
    numbers, senses = group
    _, neighbors = nearest(queries.vectors[numbers], base, k, metric)
    # Of equal counts, Counter puts first the one that it met first: the nearest.
    return {
        number: Counter(senses[row] for row in rows).most_common(1)[0][0]
        for number, rows in zip(numbers, neighbors, strict=True)
        if queries.found[number]
    }


def _labelled(
    snapshot: Snapshot, words: list[str], excluded: Rows | None
) -> Iterator[tuple[str, Rows, list[str], list[str | None]]]:
    for batch in batches(((word, snapshot.vocabulary.rows(word)) for word in words), _BATCH_ROWS):
        all_rows = np.concatenate([rows for _, rows in batch])
        table = snapshot.table(all_rows, ["sense", "pos"])
        usable = pc.is_valid(table["sense"]).to_numpy()
        if excluded is not None:
            usable = usable & ~np.isin(all_rows, excluded)
        senses, tags, start = table["sense"].to_pylist(), table["pos"].to_pylist(), 0
        for word, rows in batch:
            kept = start + np.flatnonzero(usable[start : start + len(rows)])
            yield (
                word,
                all_rows[kept],
                [senses[i] for i in kept],
                [word_class(tags[i]) for i in kept],
            )
            start += len(rows)


def answer(query: Usage, sense: str | None, wordnet: WordNet | None) -> Sense:
    source: Literal["knn", "fallback", "none"] = "knn"
    if sense is None:
        sense = wordnet.first_sense(query.word, query.pos) if wordnet else None
        source = "fallback" if sense else "none"
    return Sense(
        id=query.id,
        word=query.word,
        sense=sense,
        source=source,
        pos=query.pos,
        text=query.text,
        start=query.start,
        end=query.end,
        spans=query.spans,
        date=query.date,
        document=query.document,
    )
