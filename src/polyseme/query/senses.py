"""Disambiguation: each query is decided by the labelled usages of its own word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyseme.encoder import Encoded
from polyseme.query.backend import nearest
from polyseme.query.classifiers import Decision, Knn
from polyseme.query.neighbors import as_neighbors
from polyseme.query.wordnet import WordNet
from polyseme.results import Neighbor, Sense
from polyseme.store.labelled import Labelled, labelled_usages
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space
from polyseme.types import Rows, SenseKey, Usage
from polyseme.words import word_class


class Query(NamedTuple):
    usage: Usage
    words: list[str]  # its lemma, or the words that its form may stand for
    vector: NDArray[np.float16] | None = None


@dataclass(frozen=True)
class Group:
    """Queries that have the same voters."""

    numbers: list[int]
    rows: Rows
    senses: list[SenseKey]


def find_voters(
    snapshot: Snapshot, queries: Sequence[Query], excluded: Rows | None = None
) -> list[Group]:
    asking: dict[tuple[tuple[str, ...], str | None], list[int]] = {}
    for number, query in enumerate(queries):
        asking.setdefault((tuple(query.words), word_class(query.usage.pos)), []).append(number)
    spellings = {word: snapshot.vocabulary.spellings(word) for words, _ in asking for word in words}
    stored = sorted({spelling for found in spellings.values() for spelling in found})
    labelled = {found.word: found for found in labelled_usages(snapshot, stored, excluded)}
    groups = []
    for (words, wanted), numbers in sorted(asking.items(), key=lambda item: item[0][0]):
        voters: dict[int, SenseKey] = {}
        for word in words:
            # Raw text adds `apple` without labels, which must not hide the labelled `Apple`.
            fitting = (_of_class(labelled[spelling], wanted) for spelling in spellings[word])
            voters |= next(filter(None, fitting), {})
        if voters:
            groups.append(Group(numbers, np.array(list(voters)), list(voters.values())))
    return groups


def disambiguate(
    space: Space,
    queries: Sequence[Query],
    encoded: Encoded,
    knn: Knn,
    wordnet: WordNet | None,
    fallback: bool,
    evidence: int,
) -> list[Sense]:
    vectors, groups = space.project(encoded.vectors), find_voters(space.snapshot, queries)
    decisions: dict[int, Decision] = {}
    shown: dict[int, tuple[Neighbor, ...]] = {}
    for group, base in space.grouped((group, group.rows) for group in groups):
        decided = zip(
            group.numbers, knn.decide(vectors[group.numbers], base, group.senses), strict=True
        )
        for number, decision in (pair for pair in decided if encoded.found[pair[0]]):
            decisions[number] = decision
            if evidence:
                own = [sense == decision.sense for sense in group.senses]
                (distances,), (places,) = nearest(
                    vectors[[number]], base[own], evidence, knn.metric
                )
                shown[number] = as_neighbors(space.snapshot, group.rows[own][places], distances)
    return [
        _answer(query, decisions.get(number), shown.get(number, ()), wordnet, fallback)
        for number, query in enumerate(queries)
    ]


def _of_class(usages: Labelled, wanted: str | None) -> dict[int, SenseKey]:
    labels = zip(usages.rows.tolist(), usages.senses, usages.classes, strict=True)
    return {
        row: (usages.word, sense)
        for row, sense, has in labels
        if not wanted or has in (None, wanted)
    }


def _answer(
    query: Query,
    decision: Decision | None,
    evidence: tuple[Neighbor, ...],
    wordnet: WordNet | None,
    fallback: bool,
) -> Sense:
    usage = query.usage
    source: Literal["knn", "fallback", "none"] = "none"
    word, sense = usage.word, None
    if decision:
        source, (word, sense) = "knn", decision.sense
    elif wordnet and fallback and (sense := wordnet.first_sense(query.words, usage.pos)):
        source, word = "fallback", sense.partition("%")[0] if query.words[1:] else word
    return Sense(
        id=usage.id,
        word=word,
        sense=sense,
        source=source,
        gloss=wordnet.gloss(sense) if wordnet and sense else None,
        confidence=decision.confidence if decision else None,
        evidence=evidence,
        pos=usage.pos,
        text=usage.text,
        start=usage.start,
        end=usage.end,
        spans=usage.spans,
        date=usage.date,
        document=usage.document,
    )
