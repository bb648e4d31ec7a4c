"""Choosing among a dictionary's senses, in the sense axes, where usages meet definitions.

A usage's score for a sense is a weighted mean of two cosines: that with the definition, and the
mean of those with the examples. Both are linear in the usage's unit vector, so
the score is one dot product and an offset.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polyseme.errors import InputError, listing, option
from polyseme.query.distances import unit
from polyseme.query.inputs import Encode
from polyseme.query.senses.learning import softmax
from polyseme.query.words import FUNCTION_WORD, Lemmatiser, Lexeme
from polyseme.readers.dictionaries import Dictionary, Entry
from polyseme.runtime.supervision import checkpoint
from polyseme.store.axes import COSINE_SCALE, Axes, Tower
from polyseme.store.manifest import FULL, SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.text.words import OPEN_CLASSES, word_class
from polyseme.types import Doubles, Rows, Vectors

# Chosen on development words, as docs/methods/senses.md says.
_DEFINITION_WEIGHT = 3  # in examples
_MOST_EXAMPLE_WEIGHT = 10  # so that a definition always counts
_EXAMPLE_HANDICAP = 0.08  # two usages of a sense are this much nearer than a usage and a definition
_NEIGHBOURS = 20  # that a usage is smoothed with
_REACH = 0.1  # the cosine distance at which a neighbour's weight has fallen to 1/e
_SAME = 0.9999  # the cosine of a usage with itself or a copy


@dataclass(frozen=True)
class Meanings:
    """Usages and definitions in the same axes, to be compared by cosine.

    Attributes:
        space: Reads the store's usages in those axes.
        tower: Maps definitions into them.
        encode: Runs the tower's reader, and the store's own model.
        placed: The definitions so far, on all the tower's axes, by text: synonyms share one.
    """

    space: VectorSpace
    tower: Tower
    encode: Encode
    placed: dict[str, Vectors] = field(default_factory=dict)

    def place(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of definitions, each as `tower_text` lays it out."""
        if new := sorted(set(texts) - self.placed.keys()):
            self.placed.update(zip(new, self.tower.place(new, self.encode), strict=True))
        width = self.space.width
        vectors = [self.placed[text][:width] for text in texts]
        return np.array(vectors, np.float32).reshape(len(texts), width)


class SenseVectors:
    """All that is known of some senses, each as a vector and an offset.

    Attributes:
        entries: The senses, each once. A sense's number is its place here.
    """

    def __init__(self, meanings: Meanings, entries: Iterable[Entry], examples: bool) -> None:
        """Without `examples`, only a sense that has no definition goes by its examples."""
        self.entries = list(dict.fromkeys(entries))
        self._numbers = {entry: number for number, entry in enumerate(self.entries)}
        sums, counts = self._sum_examples(meanings, examples)

        is_defined = np.array([bool(entry.definition) for entry in self.entries], np.bool_)
        texts = [entry.text for entry in self.entries if entry.definition]
        definitions = np.zeros_like(sums)
        definitions[is_defined] = unit(meanings.place(texts))

        usage_weights = counts.clip(max=_MOST_EXAMPLE_WEIGHT)
        all_weights = usage_weights + _DEFINITION_WEIGHT * is_defined
        of_usages = usage_weights / all_weights.clip(min=1)  # their share of the score
        vectors = (of_usages / counts.clip(min=1))[:, None] * sums
        self._vectors = (vectors + (1 - of_usages)[:, None] * definitions).astype(np.float32)
        self._offsets = -_EXAMPLE_HANDICAP * of_usages
        self._is_known = all_weights > 0

    def known(self, entries: Sequence[Entry]) -> Rows:
        """Return the numbers of those `entries` that have a definition or a usage to go by."""
        numbers = np.array([self._numbers[entry] for entry in entries], np.int64)
        return numbers.compress(self._is_known[numbers])

    def scores(self, usages: Vectors, senses: Rows) -> Doubles:
        """Return the score of each unit vector for each of these senses: (usages, senses)."""
        return np.asarray(usages @ self._vectors[senses].T + self._offsets[senses])

    def scorer(self, entry: Entry) -> tuple[tuple[float, ...], float] | None:
        """Return a sense's vector and offset, unless it has nothing to go by."""
        number = self._numbers[entry]
        if not self._is_known[number]:
            return None
        return tuple(self._vectors[number].astype(float).round(5).tolist()), float(
            self._offsets[number]
        )

    def choose(self, usages: Vectors, senses: Rows) -> tuple[Rows, Doubles]:
        """Return each usage's best of `senses`, and its share of a softmax over all."""
        checkpoint()
        scores = self.scores(unit(usages), senses)
        return senses[scores.argmax(axis=1)], softmax(COSINE_SCALE * scores).max(axis=1)

    def _sum_examples(self, meanings: Meanings, examples: bool) -> tuple[Vectors, Rows]:
        """Return the sum and the number of each sense's examples."""
        space = meanings.space
        sums = np.zeros((len(self.entries), space.width), np.float32)
        used = [each.examples if examples or not each.definition else () for each in self.entries]
        owners = np.repeat(np.arange(len(used)), list(map(len, used))).astype(np.int64)
        if targets := [target for each in used for target in each]:
            vectors, is_found = meanings.encode(space.snapshot.manifest.encoder, targets)
            owners = owners[is_found]
            np.add.at(sums, owners, unit(space.project(vectors)[is_found]))
        return sums, np.bincount(owners, minlength=len(used))


def smoothed(usages: Vectors, peers: Vectors) -> Vectors:
    """Return unit vectors for `usages`, each drawn towards the nearest of its word's `peers`.

    Those are mostly in its sense, so their mean has less of one sentence's accidents. The weights
    fall so steeply that a usage like no other keeps its own vector. `peers` may hold the usages.
    """
    usages = unit(usages)
    peers = unit(peers)
    cosines = usages @ peers.T
    cosines[cosines >= _SAME] = -np.inf
    if len(peers) > _NEIGHBOURS:
        least = np.partition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS]
        cosines[cosines < least[:, None]] = -np.inf
    weights: Vectors = np.exp((cosines - 1) / _REACH)
    return unit(usages + weights @ peers)


@dataclass(frozen=True)
class Lookup:
    """Finds a word in a dictionary, under itself and under its lemmas.

    With `distinct_names`, a sense gets its word class if its name recurs, as where a noun and a
    verb each have a sense 1.
    """

    dictionary: Dictionary
    lemmatiser: Lemmatiser
    distinct_names: bool = True

    def entries(self, word: str, pos: str | None = None, is_lemma: bool = False) -> list[Entry]:
        """Return the senses that a usage of `word` may have."""
        found = []
        for lexeme in self.lexemes(word, pos, is_lemma):
            found += [entry for entry in self.under(lexeme.word) if lexeme.admits(entry.open_class)]
        return list(dict.fromkeys(found))

    def under(self, headword: str) -> list[Entry]:
        """Return the senses of one headword."""
        entries = self.dictionary.entries(headword)
        return _with_distinct_names(entries) if self.distinct_names else entries

    def lexemes(self, word: str, pos: str | None, is_lemma: bool) -> list[Lexeme]:
        """Return the headwords to look under."""
        lemma, _, suffix = word.rpartition("_")
        if lemma and word_class(suffix) in OPEN_CLASSES and len(suffix) <= len("noun"):
            # Data sets write plane_nn, where a dictionary has plane.
            return [Lexeme(word, None), Lexeme(lemma, word_class(suffix))]
        if is_lemma:
            return [Lexeme(word, word_class(pos))]
        lexemes = self.lemmatiser.lexemes(word, pos)
        if self.lemmatiser.wordnet is None and lexemes[0].word_class == FUNCTION_WORD:
            return [Lexeme(word, None)]  # whoever defines `may` in a table wants its senses
        start, _, last = word.rpartition(" ")
        for head in self.lemmatiser.lexemes(last, pos) if start else ():
            if head.word != last and head.admits("NOUN"):  # the plural `hot dogs`
                lexemes.append(Lexeme(f"{start} {head.word}", "NOUN"))
        return lexemes


def _with_distinct_names(entries: Sequence[Entry]) -> list[Entry]:
    names = Counter(entry.sense for entry in entries)
    return [
        entry._replace(sense=f"{entry.sense} ({entry.word_class.lower()})")
        if names[entry.sense] > 1 and entry.word_class
        else entry
        for entry in entries
    ]


def views_in(axes: Axes, snapshot: Snapshot) -> list[ViewSpec]:
    """Return the saved views whose vectors are the leading `axes`, or can be projected to them."""

    def has_the_axes(view: ViewSpec) -> bool:
        return np.array_equal(Axes.of_view(snapshot, view).matrix, axes.matrix[:, : view.axes])

    views = snapshot.manifest.views
    return [
        view for view in views if view.name == FULL or (view.method == SENSE and has_the_axes(view))
    ]


def space_in(axes: Axes, snapshot: Snapshot, view: str | None = None) -> VectorSpace:
    """Return the store's usages in `axes`: as `view` has them if it lies there, or else at best."""
    suitable = views_in(axes, snapshot)
    if not suitable:
        raise InputError(
            "Definitions lie in the sense axes that come with the model, and the store keeps "
            f"other axes ({listing(spec.name for spec in snapshot.manifest.views)}). Index the "
            f"text into a new store, without {option('axes_from')}."
        )
    best = max(suitable, key=lambda spec: (spec.name == view, spec.name == FULL, spec.axes))
    return projected_if_full(VectorSpace(snapshot, best.name), axes)


def projected_if_full(space: VectorSpace, axes: Axes) -> VectorSpace:
    """Return full vectors on all the `axes`, and any other space as it is."""
    if space.spec.name != FULL:
        return space
    return UnsavedVectorSpace(space, replace(space.spec, axes=len(axes)), axes.project)
