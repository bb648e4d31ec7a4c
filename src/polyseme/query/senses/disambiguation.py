"""Disambiguation: each query is decided by the labelled usages of its own word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyseme.encoder.base import Encoded
from polyseme.query.backend import nearest
from polyseme.query.footprint import claim_usages
from polyseme.query.search.neighbors import as_neighbors
from polyseme.query.senses.classifiers import Decision, Knn
from polyseme.query.senses.lemmas import Lemmatiser, Reading
from polyseme.query.senses.wordnet import WordNet
from polyseme.results.queries import Neighbor, Sense
from polyseme.runtime.supervision import checkpoint
from polyseme.store.labelled import Labelled, labelled_usages
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.words import word_class
from polyseme.types import Rows, SenseKey, Usage


class Query(NamedTuple):
    usage: Usage
    readings: list[Reading]  # its lemma, or the words that its form may stand for
    is_lemma: bool = True
    vector: NDArray[np.float16] | None = None

    @classmethod
    def of_lemma(cls, usage: Usage) -> "Query":
        return cls(usage, [Reading(usage.word, word_class(usage.pos))])


@dataclass(frozen=True)
class QueryGroup:
    """Queries that have the same voters."""

    numbers: list[int]
    rows: Rows
    senses: list[SenseKey]


def find_voters(
    snapshot: Snapshot,
    queries: Sequence[Query],
    excluded: Rows | None = None,
    lemmatiser: Lemmatiser | None = None,
) -> list[QueryGroup]:
    vocabulary, asking = snapshot.vocabulary, dict[tuple[tuple[Reading, ...], bool], list[int]]()
    for number, query in enumerate(queries):
        asking.setdefault((tuple(query.readings), query.is_lemma), []).append(number)
    words = {reading.word for readings, _ in asking for reading in readings}
    spellings = {word: vocabulary.spellings(word) for word in words}
    forms: dict[str, list[str]] = {word: [] for word in words}
    if lemmatiser and not all(query.is_lemma for query in queries):
        by_lemma = _forms_by_lemma(snapshot, lemmatiser)
        forms = {word: by_lemma.get(word, []) for word in words}
    stored = sorted({word for found in (*spellings.values(), *forms.values()) for word in found})
    labelled = {found.word: found for found in labelled_usages(snapshot, stored, excluded)}

    groups = []
    for (readings, is_lemma), numbers in sorted(
        asking.items(), key=lambda item: item[0][0][0].word
    ):
        voters: dict[int, SenseKey] = {}
        for reading in readings:
            # Raw text adds `apple` without labels, which must not hide the labelled `Apple`.
            fitting = (_voters(labelled[word], reading.admits) for word in spellings[reading.word])
            voters |= next(filter(None, fitting), {})
            # A user's own examples are stored under their forms. Lemmatised corpora have tags.
            for form in () if is_lemma else forms[reading.word]:
                untagged = _voters(labelled[form], lambda its_class: its_class is None)
                voters = {
                    row: (reading.word, sense) for row, (_, sense) in untagged.items()
                } | voters
        if voters:
            groups.append(QueryGroup(numbers, np.array(list(voters)), list(voters.values())))
    return groups


def disambiguate(
    space: VectorSpace,
    queries: Sequence[Query],
    encoded: Encoded,
    knn: Knn,
    wordnet: WordNet | None,
    fallback: bool,
    evidence: int,
) -> list[Sense]:
    vectors = space.project(encoded.vectors)
    lemmatiser = Lemmatiser(space.snapshot.manifest.language, wordnet)
    groups = find_voters(space.snapshot, queries, lemmatiser=lemmatiser)
    claim_usages(space, sum(len(group.rows) for group in groups))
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
                names, rows = [queries[number].usage.id] * len(places), group.rows[own][places]
                shown[number] = tuple(as_neighbors(space.snapshot, rows, distances, names))
    return [
        _answer(query, decisions.get(number), shown.get(number, ()), wordnet, fallback)
        for number, query in enumerate(queries)
    ]


def _forms_by_lemma(snapshot: Snapshot, lemmatiser: Lemmatiser) -> dict[str, list[str]]:
    def gather() -> dict[str, list[str]]:
        forms: dict[str, list[str]] = {}
        for form in snapshot.vocabulary.words():
            checkpoint()
            for lemma in {reading.word for reading in lemmatiser.readings(form, None)}:
                forms.setdefault(lemma, []).append(form)
        return forms

    return snapshot.memoised(lemmatiser, gather)


def _voters(usages: Labelled, admits: Callable[[str | None], bool]) -> dict[int, SenseKey]:
    labels = zip(usages.rows.tolist(), usages.senses, usages.classes, strict=True)
    return {row: (usages.word, sense) for row, sense, its_class in labels if admits(its_class)}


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
    elif wordnet and fallback and (sense := wordnet.first_sense(query.readings)):
        source, word = "fallback", word if query.is_lemma else sense.partition("%")[0]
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
