"""Guessing the senses of stored usages from a dictionary, without encoding them again.

Those are mostly in its sense, so their mean has less of one sentence's accidents. The weights fall
so steeply that a usage which is like no other keeps its own vector.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.errors import listing
from polyseme.query.change.control import places_by_value
from polyseme.query.distances import unit
from polyseme.query.senses.definitions import Evidence, Meanings, calibration_of
from polyseme.query.senses.grouping import NamedSense, WordSenses
from polyseme.query.subsets import read_columns
from polyseme.query.words import FUNCTION_WORD, Lemmatiser, Reading
from polyseme.readers.dictionaries.table import Dictionary, Entry
from polyseme.results.store import TagCount
from polyseme.runtime.progress import Advance
from polyseme.runtime.supervision import checkpoint
from polyseme.store.axes import COSINE_SCALE
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace, batches
from polyseme.text.formatting import counted
from polyseme.text.words import OPEN_CLASSES, word_class
from polyseme.types import LEAST_FIT, NONE_OF_THESE, Doubles, Mask, Rows, Vectors

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1 << 18


class StoredWord(NamedTuple):
    """The usages of one stored word that have one part of speech, or none.

    Attributes:
        word: The word, as the store spells it.
        pos: The part of speech.
        rows: The usages.
        labelled: Those that have each label.
    """

    word: str
    pos: str | None
    rows: Rows
    labelled: dict[str, Rows]


def read_stored_words(snapshot: Snapshot, words: Sequence[str]) -> Iterator[StoredWord]:
    """Yield the usages of `words`, one part of speech at a time."""
    rows_by_word = ((word, snapshot.vocabulary.rows(word)) for word in words)
    for batch in batches(rows_by_word, _ROWS_AT_ONCE):
        rows = np.concatenate([its_rows for _, its_rows in batch])
        owners = np.repeat(np.arange(len(batch)), [len(its_rows) for _, its_rows in batch])
        columns = read_columns(snapshot, rows, ["pos", "sense"])
        parts_of_speech = columns["pos"].values.to_pylist()
        labels = columns["sense"]
        label_names = labels.values.to_pylist()
        for places in places_by_value(owners * len(parts_of_speech) + columns["pos"].codes):
            codes = labels.codes[places]
            labelled = {
                label_names[code]: rows[places[codes == code]]
                for code in np.unique(codes[codes != labels.null])
            }
            word, _ = batch[owners[places[0]]]
            pos = parts_of_speech[columns["pos"].codes[places[0]]]
            yield StoredWord(word, pos, rows[places], labelled)


@dataclass(frozen=True)
class Lookup:
    """Finds a stored word in a dictionary, under itself and under its lemmas."""

    dictionary: Dictionary
    lemmatiser: Lemmatiser

    def entries(self, word: str, pos: str | None = None) -> list[Entry]:
        """Return the senses that a usage of `word` may have."""
        found = []
        for reading in self._readings(word, pos):
            of_the_word = _with_distinct_names(self.dictionary.entries(reading.word))
            found += [entry for entry in of_the_word if reading.admits(entry.open_class)]
        return list(dict.fromkeys(found))

    def _readings(self, word: str, pos: str | None) -> list[Reading]:
        lemma, _, suffix = word.rpartition("_")
        if lemma and word_class(suffix) in OPEN_CLASSES and len(suffix) <= len("noun"):
            # Data sets write plane_nn, where a dictionary has plane.
            return [Reading(word, None), Reading(lemma, word_class(suffix))]
        readings = self.lemmatiser.readings(word, pos)
        if self.lemmatiser.wordnet is None and readings[0].word_class == FUNCTION_WORD:
            return [Reading(word, None)]  # whoever defines `may` in a table wants it tagged
        return readings


def _with_distinct_names(entries: Sequence[Entry]) -> list[Entry]:
    """Add the word class to a name that recurs, as where a noun and a verb each have a sense 1."""
    names = Counter(entry.sense for entry in entries)
    return [
        entry._replace(sense=f"{entry.sense} ({entry.word_class.lower()})")
        if names[entry.sense] > 1 and entry.word_class
        else entry
        for entry in entries
    ]


class Choice(NamedTuple):
    """Some usages of a word, and the senses that they choose among."""

    word: StoredWord
    entries: list[Entry]


@dataclass
class Candidates:
    """What each word may mean, and which labelled usages are evidence for each sense.

    Attributes:
        choices: One for each stored word and part of speech that the dictionary has.
        labelled: The rows that have each sense as their label, in any of its word's forms.
    """

    choices: list[Choice] = field(default_factory=list)
    labelled: dict[Entry, list[Rows]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def find(cls, lookup: Lookup, words: Iterable[StoredWord]) -> "Candidates":
        """Look up `words`. A label that the dictionary lacks becomes one more sense of its word."""
        found = cls()
        unclear = []
        by_labels_alone = defaultdict[str, dict[Entry, None]](dict)  # by headword
        for word in words:
            entries = lookup.entries(word.word, word.pos)
            if not entries:
                continue
            found.choices.append(Choice(word, entries))
            for label, rows in word.labelled.items():
                meant = _entries_meant(label, entries)
                if len(meant) > 1:
                    unclear.append(f"{label} of {word.word}")
                elif meant:
                    found.labelled[meant[0]].append(rows)
                elif label != NONE_OF_THESE:
                    headword = entries[0].word  # the form's own, if it is a headword
                    entry = Entry(headword, None, label, "", (headword,))
                    by_labels_alone[headword][entry] = None
                    found.labelled[entry].append(rows)
        for _, entries in found.choices:
            for headword in dict.fromkeys([entry.word for entry in entries]):
                entries += by_labels_alone.get(headword, {})
        if unclear:
            log.warning(
                "Several senses of a word have the same name, so %s gave no evidence: %s.",
                counted(len(unclear), "label"),
                listing(unclear, 3),
            )
        added = [
            f"{entry.sense} of {entry.word}"
            for entry in found.labelled
            if not entry.definition and not entry.examples
        ]
        if added:
            log.warning(
                "The dictionary lacks %s, and each counts as one more sense: %s.",
                counted(len(added), "label"),
                listing(added, 3),
            )
        return found


def _entries_meant(label: str, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that a label may name: in full, or else in any case or without a class."""
    exact = [entry for entry in entries if label in (entry.sense, f"{entry.sense} ({entry.word})")]
    folded = label.casefold()
    return exact or [
        entry for entry in entries if folded in (entry.sense.casefold(), _without_class(entry))
    ]


def _without_class(entry: Entry) -> str:
    return entry.sense.removesuffix(f" ({str(entry.word_class).lower()})").casefold()


MOST_PEERS = 1000  # of a word's usages, that neighbours are looked for among

_NEIGHBOURS = 20
_REACH = 0.1  # the cosine distance at which a neighbour's weight has fallen to 1/e
_SAME = 0.9999  # the cosine of a usage with itself or a copy


def smoothed(usages: Vectors, peers: Vectors) -> Vectors:
    """Return unit vectors for `usages`. `peers` are usages of the same word, and may hold them."""
    usages = unit(usages)
    peers = unit(peers)
    cosines = usages @ peers.T
    weights = np.where(cosines < _SAME, np.exp((cosines - 1) / _REACH), 0)
    if len(peers) > _NEIGHBOURS:
        least = np.partition(weights, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS]
        weights[weights < least[:, None]] = 0
    return unit(usages + weights.astype(np.float32) @ peers)


_USAGES_AT_ONCE = 4096


class Guesses(NamedTuple):
    """For some rows of the store, the number of the best entry, its fit and its confidence."""

    rows: Rows
    best: Rows
    fits: Doubles
    confidences: Doubles

    def fits_none(self, least_fit: float) -> Mask:
        """Mark the usages that no known sense fits, by their fit as it will be stored."""
        return np.asarray(self.fits.round(4) < least_fit)

    def as_tags(self, entries: Sequence[Entry], least_fit: float) -> pa.Table:
        """Return the table that `set_tags` takes."""
        # Each entry comes again as "none of these", under its own headword.
        numbers = self.best + len(entries) * self.fits_none(least_fit)
        texts = {
            "tag": [entry.sense for entry in entries] + [NONE_OF_THESE] * len(entries),
            "headword": [entry.word for entry in entries] * 2,
            "definition": [entry.definition or None for entry in entries] + [None] * len(entries),
        }
        coded = {
            name: pa.array(values, pa.string()).dictionary_encode().take(numbers)
            for name, values in texts.items()
        }
        return pa.table(coded | {"fit": self.fits, "confidence": self.confidences})


class _Block(NamedTuple):
    """Rows of one word and the numbers of its senses. Without `peers`, the rows are all it has."""

    rows: Rows
    senses: Rows
    peers: Vectors | None


def guess_senses(
    space: VectorSpace,
    choices: Sequence[Choice],
    entries: Sequence[Entry],
    evidence: Evidence,
    advance: Advance,
) -> Guesses:
    """Choose among each usage's senses. `evidence` is about `entries`, in their order."""
    calibration = calibration_of(space.snapshot.manifest.encoder)
    pieces = [Guesses(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))]
    for (rows, senses, peers), vectors in space.grouped(_blocks(space, choices, entries, evidence)):
        checkpoint()
        scores = evidence.scores(smoothed(vectors, vectors if peers is None else peers), senses)
        best_scores = scores.max(axis=1)
        confidences = 1 / np.exp(COSINE_SCALE * (scores - best_scores[:, None])).sum(axis=1)
        best = senses[scores.argmax(axis=1)]
        pieces.append(Guesses(rows, best, calibration.fit(best_scores), confidences))
        advance(len(rows))
    return Guesses(*map(np.concatenate, zip(*pieces, strict=True)))


def _blocks(
    space: VectorSpace, choices: Sequence[Choice], entries: Sequence[Entry], evidence: Evidence
) -> Iterator[tuple[_Block, Rows]]:
    """Yield a few rows at a time, as `VectorSpace.grouped` takes them."""
    numbers = {entry: number for number, entry in enumerate(entries)}
    for word, its_entries in choices:
        senses = np.array([numbers[entry] for entry in its_entries])
        senses = senses[evidence.is_known[senses]]
        if not len(senses):
            continue
        peers = None
        if len(word.rows) > MOST_PEERS:
            peers = space.vectors(word.rows[:: len(word.rows) // MOST_PEERS + 1])
        for rows in in_blocks(word.rows, _USAGES_AT_ONCE):
            yield _Block(rows, senses, peers), rows


def count_tags(
    entries: Sequence[Entry],
    labelled: Mapping[Entry, Sequence[Rows]],
    guesses: Guesses,
    least_fit: float,
) -> list[TagCount]:
    """Return a row for each of `entries`, and after each word's one for "none of these"."""

    def by_entry(chosen: Mask) -> tuple[Rows, Doubles]:
        best = guesses.best[chosen]
        fit_sums = np.bincount(best, guesses.fits[chosen], minlength=len(entries))
        return np.bincount(best, minlength=len(entries)), fit_sums.astype(np.float64)

    fits_none = guesses.fits_none(least_fit)
    counts, fit_sums = by_entry(~fits_none)
    unfit_counts, unfit_sums = by_entry(fits_none)

    numbers_by_word = defaultdict(list)
    for number, entry in enumerate(entries):
        numbers_by_word[entry.word].append(number)

    rows = []
    for word, numbers in sorted(numbers_by_word.items()):
        for number in numbers:
            entry = entries[number]
            row = TagCount(
                word=word,
                tag=entry.sense,
                definition=entry.definition or None,
                n=int(counts[number]),
                fit=_mean(fit_sums[number], counts[number]),
                examples=len(entry.examples),
                labelled=sum(map(len, labelled.get(entry, ()))),
            )
            rows.append(row)
        if unfit := int(unfit_counts[numbers].sum()):
            fit = _mean(unfit_sums[numbers].sum(), unfit)
            rows.append(TagCount(word=word, tag=NONE_OF_THESE, definition=None, n=unfit, fit=fit))
    return rows


def _mean(total: float, count: int) -> float | None:
    return float(total / count) if count else None


@dataclass(frozen=True)
class ClusterNamer:
    """A dictionary, and what compares its definitions with stored usages."""

    lookup: Lookup
    meanings: Meanings

    def name(self, grouped: WordSenses) -> WordSenses:
        """Call each cluster after the definition that is nearest to its usages, if that fits."""
        entries = [entry for entry in self.lookup.entries(grouped.usages.word) if entry.definition]
        if not entries:
            return grouped
        definitions = unit(self.meanings.place([entry.text for entry in entries]))
        nearest = [
            self._nearest(grouped, index, entries, definitions)
            if sense.source == "cluster"
            else None
            for index, sense in enumerate(grouped.senses)
        ]
        senses = [
            _named(sense, entry) if entry else sense
            for sense, entry in zip(grouped.senses, nearest, strict=True)
        ]
        return replace(grouped, senses=tuple(senses))

    def _nearest(
        self, grouped: WordSenses, index: int, entries: list[Entry], definitions: Vectors
    ) -> Entry | None:
        space = self.meanings.space
        places = grouped.typical_first(grouped.members(index))
        scores = definitions @ unit(space.vectors(grouped.usages.rows[places])).mean(axis=0)
        fits = calibration_of(space.snapshot.manifest.encoder).fit(scores.astype(np.float64))
        return entries[fits.argmax()] if fits.max() >= LEAST_FIT else None


def _named(sense: NamedSense, entry: Entry) -> NamedSense:
    name = f"{entry.sense} ({sense.name})"  # the number tells apart clusters of one definition
    return replace(sense, name=name, headword=entry.word, definition=entry.definition)
