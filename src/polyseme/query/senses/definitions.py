"""Disambiguation by definition: a usage gets the sense of its word whose definition is nearest."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyseme.encoder.base import Encoded
from polyseme.errors.wording import listing
from polyseme.query.backend import unit
from polyseme.query.senses.disambiguation import Query, as_sense
from polyseme.query.senses.lemmas import Reading
from polyseme.query.senses.meanings import Encode
from polyseme.readers.dictionary import Dictionary, Entry
from polyseme.results.queries import Sense
from polyseme.runtime.supervision import checkpoint
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL
from polyseme.store.space import VectorSpace
from polyseme.store.tower import COSINE_SCALE, Tower
from polyseme.store.transform import as_stored
from polyseme.text.words import OPEN_CLASSES
from polyseme.types import Target, Vectors

log = logging.getLogger(__name__)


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
        return list(map(_answer, queries, self.choose(space, encoded, candidates)))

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


def _answer(query: Query, choice: Choice | None) -> Sense:
    if choice is None:
        return as_sense(query.usage, query.usage.word, None, "none")
    entry = choice.entry
    word = query.usage.word if query.is_lemma else entry.word
    return as_sense(
        query.usage, word, entry.sense, "definition", entry.definition, choice.confidence
    )
