"""The usages to tag, in groups that have the same senses to choose from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyseme.query.change.strata import places_by_value
from polyseme.query.columns import read_columns
from polyseme.query.senses.lemmas import FUNCTION_WORD, Lemmatiser, Reading
from polyseme.readers.dictionary import Dictionary, Entry
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches
from polyseme.text.words import OPEN_CLASSES, word_class
from polyseme.types import Rows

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
