"""The sense of a word in a sentence, by its nearest labelled usages or its nearest definition."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyseme.encoder.base import Encoded
from polyseme.errors import listing
from polyseme.query.distances import nearest, unit
from polyseme.query.neighbors import as_neighbors
from polyseme.query.senses.definitions import Encode
from polyseme.query.subsets import Subset, select
from polyseme.query.words import Lemmatiser, Reading
from polyseme.readers.dictionaries.table import Dictionary, Entry
from polyseme.readers.dictionaries.wordnet import WordNet, lemma_in_key
from polyseme.results.queries import Neighbor, Sense, SenseSource
from polyseme.runtime.supervision import checkpoint
from polyseme.store.axes import COSINE_SCALE, Axes, Tower
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Labelled, VectorSpace, labelled_usages
from polyseme.store.vectors import Masks, as_stored
from polyseme.text.words import OPEN_CLASSES, word_class
from polyseme.types import Classifier, Doubles, Metric, Rows, SenseKey, Target, Usage, Vectors

log = logging.getLogger(__name__)


class Decision(NamedTuple):
    """A query's sense, and a confidence in it of at most 1."""

    sense: SenseKey
    confidence: float


@dataclass(frozen=True)
class Knn:
    """A nearest-neighbour classifier of senses.

    Attributes:
        classifier: With "word" the `k` nearest usages vote. With "sense" the sense whose mean
            vector is nearest wins.
        k: How many usages vote.
        metric: The distance between two vectors.
        masks: The axes that each sense keeps, in a view of masks.
    """

    classifier: Classifier
    k: int
    metric: Metric
    masks: Masks | None

    def decide(self, queries: Vectors, base: Vectors, senses: list[SenseKey]) -> list[Decision]:
        """Choose a sense for each query. `senses` labels the rows of `base`."""
        if self.classifier == "sense":
            return self._by_nearest_mean(queries, base, senses)
        return self._by_vote(queries, base, senses)

    def _by_vote(self, queries: Vectors, base: Vectors, senses: list[SenseKey]) -> list[Decision]:
        """Decide by majority. The confidence is the winner's share of the votes."""
        _, rows = self._search(queries, base, senses, self.k)
        decisions = []
        for voters in rows:
            votes = Counter(senses[row] for row in voters)
            # Of equal counts, Counter puts first the one that it met first: the nearest.
            sense, count = votes.most_common(1)[0]
            decisions.append(Decision(sense, count / len(voters)))
        return decisions

    def _by_nearest_mean(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey]
    ) -> list[Decision]:
        means, distinct_senses = _sense_means(base, senses)
        distances, rows = self._search(queries, means, distinct_senses, k=2)
        winners = [distinct_senses[row] for row in rows[:, 0]]
        return [
            Decision(sense, _margin(to_nearest))
            for sense, to_nearest in zip(winners, distances, strict=True)
        ]

    def _search(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey], k: int
    ) -> tuple[Doubles, Rows]:
        """Return the distances to each query's `k` nearest rows of `base`, and those rows."""
        if self.masks is None:
            return nearest(queries, base, k, self.metric)

        # Each row has its sense's mask applied. A query's sense is unknown, so it is searched once
        # with every mask, and the search that finds the nearest rows counts.
        masks = self.masks.of(list(dict.fromkeys(senses)))
        masked_queries = (queries[:, None] * masks).reshape(-1, queries.shape[1])
        masked_base = base * self.masks.of(senses)
        distances, rows = nearest(masked_queries, masked_base, k, self.metric)
        distances = distances.reshape(len(queries), len(masks), -1)
        rows = rows.reshape(len(queries), len(masks), -1)

        # The second nearest mean serves only for the confidence.
        deciding = distances[:, :, :1] if self.classifier == "sense" else distances
        best_masks = deciding.sum(axis=2).argmin(axis=1)
        numbers = np.arange(len(queries))
        return distances[numbers, best_masks], rows[numbers, best_masks]


def _sense_means(base: Vectors, senses: list[SenseKey]) -> tuple[Vectors, list[SenseKey]]:
    """Return the mean vector of each sense, and the senses in the same order."""
    rows_of: dict[SenseKey, list[int]] = {}
    for row, sense in enumerate(senses):
        rows_of.setdefault(sense, []).append(row)
    means = np.stack([base[rows].mean(axis=0) for rows in rows_of.values()])
    return means, list(rows_of)


def _margin(distances: Doubles) -> float:
    """Return d2 / (d1 + d2) for the two nearest senses: 0.5 if they are equally near, up to 1.

    A word's only sense gets 1.
    """
    total = distances.sum()
    if not total:
        return 1 / len(distances)
    return float(distances[-1] / total)


_Voters = dict[int, SenseKey]  # senses by row


class Query(NamedTuple):
    """A usage whose sense is wanted.

    Attributes:
        usage: The usage.
        readings: Its lemma, or the words that its form may stand for.
        is_lemma: Whether its word was given as a lemma.
        vector: Its vector, if the input had one.
    """

    usage: Usage
    readings: list[Reading]
    is_lemma: bool = True
    vector: NDArray[np.float16] | None = None

    @classmethod
    def of_lemma(cls, usage: Usage) -> "Query":
        """Return the query for a usage whose word is already a lemma."""
        return cls(usage, [Reading(usage.word, word_class(usage.pos))])


@dataclass(frozen=True)
class QueryGroup:
    """Queries that have the same voters.

    Attributes:
        numbers: The queries' places in their list.
        rows: The voters' rows in the store.
        senses: The voters' senses.
    """

    numbers: list[int]
    rows: Rows
    senses: list[SenseKey]


def find_voters(
    snapshot: Snapshot,
    queries: Sequence[Query],
    excluded: Rows | None = None,
    lemmatiser: Lemmatiser | None = None,
    within: Subset | None = None,
) -> list[QueryGroup]:
    """Group the queries by their voters, in order of word. Those without any are left out.

    The rows in `excluded` do not vote, nor do those outside `within`. With a `lemmatiser`, a query
    that is not a lemma also gets the voters that are stored under other forms of its readings.
    """
    alike: dict[tuple[tuple[Reading, ...], bool], list[int]] = {}
    for number, query in enumerate(queries):
        alike.setdefault((tuple(query.readings), query.is_lemma), []).append(number)

    forms: dict[str, list[str]] = {}
    if lemmatiser and not all(query.is_lemma for query in queries):
        forms = snapshot.memoised(lemmatiser, partial(_forms_by_lemma, snapshot, lemmatiser))
    words = {reading.word for query in queries for reading in query.readings}
    candidates = _Candidates(snapshot, words, forms, excluded, within)

    groups = []
    for numbers in sorted(alike.values(), key=lambda numbers: queries[numbers[0]].readings[0].word):
        voters = candidates.voters_for(queries[numbers[0]])
        if voters:
            groups.append(QueryGroup(numbers, np.array(list(voters)), list(voters.values())))
    return groups


class _Candidates:
    """The labelled usages of some words, under all their stored spellings and `forms`."""

    def __init__(
        self,
        snapshot: Snapshot,
        words: set[str],
        forms: dict[str, list[str]],
        excluded: Rows | None,
        within: Subset | None,
    ) -> None:
        self._spellings = {word: snapshot.vocabulary.spellings(word) for word in words}
        self._forms = {word: forms.get(word, []) for word in words}
        stored_words: set[str] = set()
        for word in words:
            stored_words.update(self._spellings[word], self._forms[word])
        labelled = labelled_usages(snapshot, sorted(stored_words), excluded)
        if within:
            labelled = _narrowed(snapshot, list(labelled), within)
        self._labelled = {usages.word: usages for usages in labelled}

    def voters_for(self, query: Query) -> _Voters:
        """Return the labelled usages of any of the query's readings."""
        voters: _Voters = {}
        for reading in query.readings:
            voters |= self._of_best_spelling(reading)
            if not query.is_lemma:
                for form in self._forms[reading.word]:
                    voters = self._of_form(form, reading.word) | voters
        return voters

    def _of_best_spelling(self, reading: Reading) -> _Voters:
        # Raw text adds `apple` without labels, which must not hide the labelled `Apple`.
        for spelling in self._spellings[reading.word]:
            voters = _with_class(self._labelled[spelling], reading.admits)
            if voters:
                return voters
        return {}

    def _of_form(self, form: str, lemma: str) -> _Voters:
        # A user's own examples are stored under their forms. Lemmatised corpora have tags.
        untagged = _with_class(self._labelled[form], lambda its_class: its_class is None)
        return {row: (lemma, sense) for row, (_, sense) in untagged.items()}


def _narrowed(snapshot: Snapshot, words: Sequence[Labelled], within: Subset) -> Iterator[Labelled]:
    """Yield each word's labelled usages that are in a subset."""
    rows = np.concatenate([np.empty(0, np.int64), *(usages.rows for usages in words)])
    selected, roughly_dated = select(snapshot, rows, within)
    if roughly_dated:
        log.warning(
            "Labelled usages left out because %s does not hold all of their date: %d.",
            within.name,
            roughly_dated,
        )
    kept = set(selected.tolist())
    for usages in words:
        is_kept = [row in kept for row in usages.rows.tolist()]
        yield Labelled(
            word=usages.word,
            rows=usages.rows[np.array(is_kept, np.bool_)],
            senses=list(compress(usages.senses, is_kept)),
            classes=list(compress(usages.classes, is_kept)),
        )


def _with_class(usages: Labelled, admits: Callable[[str | None], bool]) -> _Voters:
    """Return those of `usages` whose word class `admits` accepts."""
    labels = zip(usages.rows.tolist(), usages.senses, usages.classes, strict=True)
    return {row: (usages.word, sense) for row, sense, its_class in labels if admits(its_class)}


def _forms_by_lemma(snapshot: Snapshot, lemmatiser: Lemmatiser) -> dict[str, list[str]]:
    """Return for each word the stored words that may stand for it."""
    forms: dict[str, list[str]] = {}
    for form in snapshot.vocabulary.words():
        checkpoint()
        lemmas = {reading.word for reading in lemmatiser.readings(form, None)}
        for lemma in lemmas:
            forms.setdefault(lemma, []).append(form)
    return forms


def disambiguate(
    space: VectorSpace,
    queries: Sequence[Query],
    encoded: Encoded,
    knn: Knn,
    wordnet: WordNet | None,
    fallback: bool,
    evidence: int,
    within: Subset | None = None,
) -> list[Sense]:
    """Return the sense of each query.

    Args:
        space: The view whose labelled usages vote.
        queries: The usages to disambiguate.
        encoded: Their vectors, as the encoder gives them.
        knn: The classifier.
        wordnet: The source of lemmas and glosses, if any.
        fallback: Whether a query without voters gets WordNet's first sense.
        evidence: How many of the chosen sense's nearest usages each answer shows.
        within: The subset whose labelled usages vote, if not all do.
    """
    snapshot = space.snapshot
    vectors = space.project(encoded.vectors)
    lemmatiser = Lemmatiser(snapshot.manifest.language, wordnet)
    groups = find_voters(snapshot, queries, lemmatiser=lemmatiser, within=within)

    decisions: dict[int, Decision] = {}
    shown: dict[int, tuple[Neighbor, ...]] = {}
    for group, base in space.grouped((group, group.rows) for group in groups):
        decided = knn.decide(vectors[group.numbers], base, group.senses)
        for number, decision in zip(group.numbers, decided, strict=True):
            if not encoded.found[number]:
                continue
            decisions[number] = decision
            if evidence:
                agrees = [sense == decision.sense for sense in group.senses]
                distances, places = nearest(vectors[[number]], base[agrees], evidence, knn.metric)
                rows = group.rows[agrees][places[0]]
                names = [queries[number].usage.id] * len(rows)
                shown[number] = tuple(as_neighbors(snapshot, rows, distances[0], names))
    return [
        _answer(query, decisions.get(number), shown.get(number, ()), wordnet, fallback)
        for number, query in enumerate(queries)
    ]


def _answer(
    query: Query,
    decision: Decision | None,
    evidence: tuple[Neighbor, ...],
    wordnet: WordNet | None,
    fallback: bool,
) -> Sense:
    """Return a query's result: the classifier's sense, or else WordNet's first, or else none."""
    usage = query.usage
    source: SenseSource = "none"
    word = usage.word
    sense = None
    if decision:
        source = "knn"
        word, sense = decision.sense
    elif wordnet and fallback:
        sense = wordnet.first_sense(query.readings)
        if sense:
            source = "fallback"
            if not query.is_lemma:
                word = lemma_in_key(sense)
    gloss = wordnet.gloss(sense) if wordnet and sense else None
    confidence = decision.confidence if decision else None
    return as_sense(usage, word, sense, source, gloss, confidence, evidence)


def as_sense(
    usage: Usage,
    word: str,
    sense: str | None,
    source: SenseSource,
    gloss: str | None = None,
    confidence: float | None = None,
    evidence: tuple[Neighbor, ...] = (),
) -> Sense:
    """Join a usage and what was decided about it into a result."""
    return Sense(
        id=usage.id,
        word=word,
        sense=sense,
        source=source,
        gloss=gloss,
        confidence=confidence,
        evidence=evidence,
        pos=usage.pos,
        text=usage.text,
        start=usage.start,
        end=usage.end,
        spans=usage.spans,
        date=usage.date,
        document=usage.document,
    )


class Choice(NamedTuple):
    """A query's sense, and its share of a softmax over the cosines of all candidates."""

    entry: Entry
    confidence: float


class DefinitionClassifier:
    """Compares usages with a dictionary's definitions, by cosine in the sense axes."""

    def __init__(self, dictionary: Dictionary, axes: Axes, tower: Tower, encode: Encode) -> None:
        """`tower` maps into `axes`, and `encode` runs its sentence model."""
        self._dictionary = dictionary
        self._axes = axes
        self._tower = tower
        self._encode = encode
        self._vectors: dict[str, Vectors] = {}  # by text, since synonyms share a definition
        self._has_warned = False

    def candidates(self, query: Query) -> list[Entry]:
        """Return the senses of all the query's readings."""
        entries = []
        for reading in query.readings:
            of_the_word = self._dictionary.entries(reading.word)
            entries += [entry for entry in of_the_word if reading.admits(entry.open_class)]
        if not entries:
            for reading in query.readings:
                self._warn_of_other_classes(reading)
        return list(dict.fromkeys(entries))

    def prepare(self, candidates: Sequence[Sequence[Entry]]) -> None:
        """Encode the definitions that are new, and that a choice depends on."""
        texts = {entry.text for entries in candidates if len(entries) > 1 for entry in entries}
        new_texts = sorted(texts - self._vectors.keys())
        if new_texts:
            encoded = self._encode(self._tower.encoder, list(map(Target.whole, new_texts)))
            self._vectors.update(zip(new_texts, self._tower.project(encoded.vectors), strict=True))

    def choose(
        self, space: VectorSpace, encoded: Encoded, candidates: Sequence[Sequence[Entry]]
    ) -> list[Choice | None]:
        """Choose among each usage's prepared candidates. `space` must lie in the sense axes."""
        if space.spec.name == FULL:
            usages = self._axes.project(as_stored(encoded.vectors))
        else:
            usages = space.project(encoded.vectors)
        return [
            self._nearest(usage, entries) if entries and is_found else None
            for usage, is_found, entries in zip(usages, encoded.found, candidates, strict=True)
        ]

    def disambiguate(
        self, space: VectorSpace, queries: Sequence[Query], encoded: Encoded
    ) -> list[Sense]:
        """Return the sense of each query."""
        candidates = list(map(self.candidates, queries))
        self.prepare(candidates)
        return list(map(_answer_by_definition, queries, self.choose(space, encoded, candidates)))

    def _warn_of_other_classes(self, reading: Reading) -> None:
        """Point out the first word that goes undefined only because of its class."""
        classes = {str(entry.word_class) for entry in self._dictionary.entries(reading.word)}
        if classes and reading.word_class in OPEN_CLASSES and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The dictionary has %r as %s, but not as %s. Such usages get no sense.",
                reading.word,
                listing(sorted(classes)),
                reading.word_class,
            )

    def _nearest(self, usage: Vectors, entries: Sequence[Entry]) -> Choice:
        checkpoint()
        if len(entries) == 1:
            return Choice(entries[0], 1.0)
        definitions = np.stack([self._vectors[entry.text][: len(usage)] for entry in entries])
        odds = np.exp(COSINE_SCALE * (unit(definitions) @ unit(usage)))
        best = int(odds.argmax())
        return Choice(entries[best], float(odds[best] / odds.sum()))


def _answer_by_definition(query: Query, choice: Choice | None) -> Sense:
    if choice is None:
        return as_sense(query.usage, query.usage.word, None, "none")
    entry = choice.entry
    word = query.usage.word if query.is_lemma else entry.word
    return as_sense(
        query.usage, word, entry.sense, "definition", entry.definition, choice.confidence
    )
