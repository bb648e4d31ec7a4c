"""The sense of a word in a sentence: by its saved senses, its labelled usages or a definition."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.errors import listing
from polyseme.query.distances import nearest, unit
from polyseme.query.inputs import Query
from polyseme.query.neighbors import as_neighbors
from polyseme.query.senses.definitions import Lookup, Meanings, SenseVectors
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.learning import softmax
from polyseme.query.subsets import Subset, select
from polyseme.query.words import Lemmatiser, Lexeme, forms_of, lemmas_of, name_of
from polyseme.readers.dictionaries import Dictionary, Entry
from polyseme.readers.dictionaries.wordnet import WordNet, lemma_in_key
from polyseme.results.queries import ChosenBy, Neighbor, Sense
from polyseme.store.axes import COSINE_SCALE
from polyseme.store.inventories import DIVIDED, Inventory, SavedSense, saved_inventory
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Labelled, VectorSpace, labelled_usages
from polyseme.store.vectors import Masks
from polyseme.text.words import OPEN_CLASSES, fold_word, word_class
from polyseme.types import Classifier, Doubles, Metric, Rows, SenseKey, Vectors

log = logging.getLogger(__name__)

# Yields the senses of those queries that it can decide, each after its place in the list.
Chooser = Callable[[Sequence[Query], Encoded], Iterator[tuple[int, Sense]]]


def choose_senses(
    queries: Sequence[Query], encoded: Encoded, choosers: Sequence[Chooser]
) -> list[Sense]:
    """Return the sense of each query, from the first of `choosers` that has one for it."""
    senses: dict[int, Sense] = {}
    for choose in choosers:
        if left := [number for number in range(len(queries)) if number not in senses]:
            theirs = Encoded(encoded.vectors[left], encoded.found[left])
            for place, sense in choose([queries[number] for number in left], theirs):
                senses[left[place]] = sense
    return [senses.get(number) or _as_sense(query) for number, query in enumerate(queries)]


def by_labels(
    space: VectorSpace,
    knn: "Knn",
    within: Subset | None,
    evidence: int,
    wordnet: WordNet | None,
    table: Dictionary | None,
    queries: Sequence[Query],
    encoded: Encoded,
) -> Iterator[tuple[int, Sense]]:
    """Choose by the labelled usages in `within`, and show the `evidence` nearest of each sense.

    `wordnet` gives lemmas. A gloss is that of the `table`, or else WordNet's.
    """
    snapshot = space.snapshot
    lemmatiser = Lemmatiser(snapshot.manifest.language, wordnet)
    groups = find_voters(snapshot, queries, lemmatiser, within=within)
    votes = _votes(space, knn, evidence, groups, queries, encoded)
    for number, (word, label), share, shown in votes:
        gloss = _gloss(word, label, table, wordnet)
        yield number, _as_sense(queries[number], "knn", word, label, gloss, share, shown)


def by_saved_senses(
    grouping: Grouping, knn: "Knn", evidence: int, queries: Sequence[Query], encoded: Encoded
) -> Iterator[tuple[int, Sense]]:
    """Choose among a word's saved senses, by a vote of its lines in the senses that they have.

    While only definitions have shaped those, they decide, so a sense needs no line to be chosen.
    """
    snapshot = grouping.space.snapshot
    alike = defaultdict(list)
    for number in np.flatnonzero(encoded.found).tolist():
        alike[forms_of(snapshot, queries[number].usage.word, lemmatise=True)].append(number)
    for forms, numbers in alike.items():
        if not (saved := saved_inventory(snapshot, forms)):
            continue
        word = name_of(snapshot, forms)
        labelled = labelled_usages(snapshot, forms) if snapshot.labelled else ()
        defined = [branch.sense for branch in saved.branches if branch.vector]
        if defined and DIVIDED not in defined and not any(own.senses for own in labelled):
            usages = unit(grouping.sense_axes().project(encoded.vectors[numbers]))
            for number, usage in zip(numbers, usages, strict=True):
                if chosen := _by_saved_definition(saved, queries[number], usage):
                    yield number, chosen
        elif any(form in snapshot.vocabulary for form in forms):
            found = grouping.of_word(word, forms)
            keys = [(sense.headword or word, sense.tag) for sense in found.senses]
            glosses = {key: sense.definition for key, sense in zip(keys, found.senses, strict=True)}
            group = VoterGroup(numbers, found.usages.rows, [keys[index] for index in found.indices])
            votes = _votes(grouping.space, knn, evidence, [group], queries, encoded)
            for number, key, share, shown in votes:
                yield number, _as_sense(queries[number], "saved", *key, glosses[key], share, shown)


def _by_saved_definition(saved: Inventory, query: Query, usage: Vectors) -> Sense | None:
    lexeme = Lexeme(query.usage.word, word_class(query.usage.pos))
    senses = {sense.number: sense for sense in saved.senses}
    scores: dict[SavedSense, float] = {}
    for branch in saved.branches:
        if branch.vector and f"{lexeme.word}\t{query.usage.pos or ''}" not in branch.barred:
            sense = senses[branch.sense]
            if sense.word_class not in OPEN_CLASSES or lexeme.admits(sense.word_class):
                width = min(len(usage), len(branch.vector))
                score = float(usage[:width] @ branch.vector[:width]) + branch.offset
                scores[sense] = max(score, scores.get(sense, score))  # a merged one has several
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    confidence = float(softmax(COSINE_SCALE * np.array(list(scores.values()))).max())
    return _as_sense(query, "saved", best.headword, best.name, best.definition, confidence)


def _votes(
    space: VectorSpace,
    knn: "Knn",
    evidence: int,
    groups: Sequence["VoterGroup"],
    queries: Sequence[Query],
    encoded: Encoded,
) -> Iterator[tuple[int, SenseKey, float, tuple[Neighbor, ...]]]:
    """Yield each query's place, its sense, the confidence and the evidence."""
    vectors = space.project(encoded.vectors)
    for group, base in space.grouped((group, group.rows) for group in groups):
        decisions = knn.decide(vectors[group.numbers], base, group.senses)
        for number, (winner, confidence) in zip(group.numbers, decisions, strict=True):
            if not encoded.found[number]:
                continue
            shown: tuple[Neighbor, ...] = ()
            if evidence:
                agrees = [sense == winner for sense in group.senses]
                distances, places = nearest(vectors[[number]], base[agrees], evidence, knn.metric)
                rows = group.rows[agrees][places[0]]
                names = [queries[number].usage.id] * len(rows)
                shown = tuple(as_neighbors(space.snapshot, rows, distances[0], names))
            yield number, winner, confidence, shown


def by_definition(
    meanings: Meanings, lookup: Lookup, queries: Sequence[Query], encoded: Encoded, examples: bool
) -> Iterator[tuple[int, Sense]]:
    """Choose by the dictionary's definitions, and with `examples` by those too."""
    groups = find_definitions(lookup, queries)
    senses = SenseVectors(meanings, contested(groups), examples)
    for number, entry, confidence in nearest_entries(groups, senses, meanings.space, encoded):
        query = queries[number]
        word = query.usage.word if query.is_lemma else entry.word
        gloss = entry.definition or None
        yield number, _as_sense(query, "definition", word, entry.sense, gloss, confidence)


def by_first_sense(
    wordnet: WordNet, language: str, queries: Sequence[Query], _encoded: Encoded
) -> Iterator[tuple[int, Sense]]:
    """Take WordNet's first sense, whatever the sentence."""
    lemmatiser = Lemmatiser(language, wordnet)
    for number, query in enumerate(queries):
        if key := wordnet.first_sense(query.lexemes(lemmatiser)):
            word = query.usage.word if query.is_lemma else lemma_in_key(key)
            yield number, _as_sense(query, "fallback", word, key, wordnet.gloss(key))


def _as_sense(
    query: Query,
    source: ChosenBy = "none",
    word: str | None = None,
    sense: str | None = None,
    gloss: str | None = None,
    confidence: float | None = None,
    evidence: tuple[Neighbor, ...] = (),
) -> Sense:
    usage = query.usage
    return Sense(
        id=usage.id,
        word=word or usage.word,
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
        text_index=query.text_index,
    )


def _gloss(word: str, label: str, table: Dictionary | None, wordnet: WordNet | None) -> str | None:
    namesakes = [entry for entry in table.entries(word) if entry.sense == label] if table else []
    if len(namesakes) == 1:
        return namesakes[0].definition or None
    return wordnet.gloss(label) if wordnet else None


class DefinedGroup(NamedTuple):
    """Queries that may have the same senses: their places in their list, and those senses."""

    numbers: list[int]
    entries: list[Entry]


def find_definitions(lookup: Lookup, queries: Sequence[Query]) -> list[DefinedGroup]:
    """Group the queries by the senses that they may have. Those without any are left out."""
    alike = defaultdict(list)
    for number, query in enumerate(queries):
        word = query.usage.word if query.is_lemma else query.form
        alike[word, query.usage.pos, query.is_lemma].append(number)

    groups = []
    undefined = []
    for sought, numbers in alike.items():
        if entries := lookup.entries(*sought):
            groups.append(DefinedGroup(numbers, entries))
        else:
            undefined += lookup.lexemes(*sought)
    _warn_of_other_classes(lookup.dictionary, undefined)
    return groups


def contested(groups: Sequence[DefinedGroup]) -> Iterator[Entry]:
    """Yield the senses that a choice depends on. A word's only one need not be encoded."""
    return (entry for _, entries in groups if len(entries) > 1 for entry in entries)


def nearest_entries(
    groups: Sequence[DefinedGroup], senses: SenseVectors, space: VectorSpace, encoded: Encoded
) -> Iterator[tuple[int, Entry, float]]:
    """Yield each query's place, its sense and the confidence. `senses` has the `contested`."""
    usages = space.project(encoded.vectors)
    for all_numbers, entries in groups:
        numbers = [number for number in all_numbers if encoded.found[number]]
        if len(entries) == 1:
            yield from ((number, entries[0], 1.0) for number in numbers)
        elif len(known := senses.known(entries)):
            best, confidences = senses.choose(usages[numbers], known)
            chosen = [senses.entries[sense] for sense in best]
            yield from zip(numbers, chosen, confidences.tolist(), strict=True)


def _warn_of_other_classes(dictionary: Dictionary, undefined: Sequence[Lexeme]) -> None:
    """Point out the first word that goes undefined only because of its class."""
    for word, its_class in undefined:
        classes = {str(entry.word_class) for entry in dictionary.entries(word)}
        if classes and its_class in OPEN_CLASSES:
            log.warning(
                "The dictionary has %r as %s, but not as %s. Such usages get no sense.",
                word,
                listing(sorted(classes)),
                its_class,
            )
            return


class VoterGroup(NamedTuple):
    """Queries that have the same voters: their places, and the voters' rows and senses."""

    numbers: list[int]
    rows: Rows
    senses: list[SenseKey]


def find_voters(
    snapshot: Snapshot,
    queries: Sequence[Query],
    lemmatiser: Lemmatiser,
    excluded: Rows | None = None,
    within: Subset | None = None,
) -> list[VoterGroup]:
    """Group the queries by their voters, in order of word. Those without any are left out.

    The rows in `excluded` do not vote, nor do those outside `within`. A query that is not a lemma
    also gets the voters that are stored under other forms of its lexemes.
    """
    alike = defaultdict(list)
    for number, query in enumerate(queries):
        alike[tuple(query.lexemes(lemmatiser)), query.is_lemma].append(number)

    words = {word for lexemes, _ in alike for word, _ in lexemes}
    spellings = {word: snapshot.vocabulary.spellings(word) for word in words}
    guessed = {word for lexemes, is_lemma in alike if not is_lemma for word, _ in lexemes}
    forms = {word: _inflections(snapshot, word) for word in guessed}
    stored = {each for word in words for each in (*spellings[word], *forms.get(word, ()))}
    found = list(labelled_usages(snapshot, sorted(stored), excluded))
    labelled = {usages.word: usages for usages in _narrowed(snapshot, found, within)}

    def voters_for(lexeme: Lexeme) -> dict[int, SenseKey]:
        # Raw text adds `apple` without labels, which must not hide the labelled `Apple`.
        for spelling in spellings[lexeme.word]:
            if voters := _voters(labelled[spelling], spelling, lexeme.admits):
                return voters
        return {}

    groups = []
    for lexemes, is_lemma in sorted(alike, key=lambda key: key[0][0].word):
        voters: dict[int, SenseKey] = {}
        for lexeme in lexemes:
            voters |= voters_for(lexeme)
            # A user's own examples are stored under their forms. Lemmatised corpora have tags.
            for form in () if is_lemma else forms[lexeme.word]:
                voters = _voters(labelled[form], lexeme.word, lambda tag: tag is None) | voters
        if voters:
            rows = np.array(list(voters))
            groups.append(VoterGroup(alike[lexemes, is_lemma], rows, list(voters.values())))
    return groups


def _voters(
    usages: Labelled, word: str, admits: Callable[[str | None], bool]
) -> dict[int, SenseKey]:
    """Return by row the senses, as those of `word`, of the usages whose class `admits` accepts."""
    labels = zip(usages.rows.tolist(), usages.senses, usages.classes, strict=True)
    return {row: (word, sense) for row, sense, its_class in labels if admits(its_class)}


def _narrowed(
    snapshot: Snapshot, words: Sequence[Labelled], within: Subset | None
) -> Iterable[Labelled]:
    """Return each word's labelled usages that are in a subset."""
    if not within:
        return words
    rows = np.concatenate([np.empty(0, np.int64), *(usages.rows for usages in words)])
    selected, roughly_dated = select(snapshot, rows, within)
    if roughly_dated:
        log.warning(
            "Labelled usages left out because %s does not hold all of their date: %d.",
            within.name,
            roughly_dated,
        )
    kept = set(selected.tolist())

    def narrow(usages: Labelled) -> Labelled:
        is_kept = np.array([row in kept for row in usages.rows.tolist()], np.bool_)
        senses = list(compress(usages.senses, is_kept))
        classes = list(compress(usages.classes, is_kept))
        return replace(usages, rows=usages.rows[is_kept], senses=senses, classes=classes)

    return map(narrow, words)


def _inflections(snapshot: Snapshot, word: str) -> list[str]:
    """Return the stored forms that have `word` as their lemma."""
    forms = forms_of(snapshot, word, lemmatise=True)
    return [form for form in forms if fold_word(lemmas_of(snapshot)[form]) == fold_word(word)]


@dataclass(frozen=True)
class Knn:
    """A nearest-neighbour classifier of senses.

    Attributes:
        classifier: With "word" the `k` nearest usages vote, and the confidence is the winner's
            share of the votes. With "sense" the sense whose mean vector is nearest wins.
        k: How many usages vote.
        metric: The distance between two vectors.
        masks: The axes that each sense keeps, in a view of masks.
    """

    classifier: Classifier
    k: int
    metric: Metric
    masks: Masks | None

    def decide(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey]
    ) -> list[tuple[SenseKey, float]]:
        """Return each query's sense, and the confidence. `senses` labels the rows of `base`."""
        if self.classifier == "sense":
            return self._by_nearest_mean(queries, base, senses)
        decisions = []
        for voters in self._search(queries, base, senses, self.k)[1]:
            # Of equal counts, Counter puts first the one that it met first: the nearest.
            sense, count = Counter(senses[row] for row in voters).most_common(1)[0]
            decisions.append((sense, count / len(voters)))
        return decisions

    def _by_nearest_mean(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey]
    ) -> list[tuple[SenseKey, float]]:
        """The confidence is d2 / (d1 + d2) for the two nearest senses, and 1 for an only sense."""
        rows_of = defaultdict(list)
        for row, sense in enumerate(senses):
            rows_of[sense].append(row)
        distinct = list(rows_of)
        means = np.stack([base[rows].mean(axis=0) for rows in rows_of.values()])
        distances, places = self._search(queries, means, distinct, k=2)
        return [
            (distinct[place], float(pair[-1] / pair.sum()) if pair.any() else 1 / len(pair))
            for place, pair in zip(places[:, 0], distances, strict=True)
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
        distances, rows = nearest(masked_queries, base * self.masks.of(senses), k, self.metric)
        distances = distances.reshape(len(queries), len(masks), -1)
        rows = rows.reshape(len(queries), len(masks), -1)

        # The second nearest mean serves only for the confidence.
        deciding = distances[:, :, :1] if self.classifier == "sense" else distances
        best_masks = deciding.sum(axis=2).argmin(axis=1)
        numbers = np.arange(len(queries))
        return distances[numbers, best_masks], rows[numbers, best_masks]
