"""The senses that stored words may have: a dictionary's, and those that only labels name."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from polyseme.errors.wording import listing
from polyseme.query.senses.tagging.stored_words import Lookup, StoredWord
from polyseme.readers.dictionary import Entry
from polyseme.text.formatting import counted
from polyseme.types import NONE_OF_THESE, Rows

log = logging.getLogger(__name__)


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
