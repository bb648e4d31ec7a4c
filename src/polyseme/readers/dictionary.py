"""Dictionaries: the senses that words have, each with its definition."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.files.spreadsheets import unguarded
from polyseme.readers.decoding import NOT_UNICODE
from polyseme.readers.fields import cell_text
from polyseme.readers.lines import has_undecoded
from polyseme.readers.skips import SkipTally
from polyseme.readers.tables import read_all_rows
from polyseme.readers.tables.header import Header
from polyseme.results.store import Skipped
from polyseme.text.formatting import counted
from polyseme.text.words import OPEN_CLASSES, loose_key, normalise_word, word_class
from polyseme.types import Target

log = logging.getLogger(__name__)

MOST_DEFINITION_CHARACTERS = 10_000
_COLUMNS = ("word", "sense", "definition")
# What dictionaries print and taggers don't. To WordNet `s` is an adjective, and to others a noun.
_ABBREVIATIONS = {
    **dict.fromkeys(["nm", "nf", "sb", "subst", "substantiv"], "NOUN"),
    **dict.fromkeys(["vt", "vi", "vtr", "vintr"], "VERB"),
    "s": None,
}


def tower_text(words: Sequence[str], definition: str) -> str:
    """Return a definition of `words` in the very layout that the towers were trained on."""
    return f"{', '.join(words)}: {definition}"


class Entry(NamedTuple):
    """One sense of one word.

    Attributes:
        word: The word, as the dictionary spells it.
        word_class: NOUN, VERB and so on, or None if the dictionary does not say.
        sense: The sense's label.
        definition: What it means. It is empty if the sense has only examples.
        synonyms: The words that share the definition, this one among them.
        examples: Sentences in this sense, each with the spans of the word.
    """

    word: str
    word_class: str | None
    sense: str
    definition: str
    synonyms: tuple[str, ...]
    examples: tuple[Target, ...] = ()

    @property
    def text(self) -> str:
        """What a definition tower reads."""
        return tower_text(self.synonyms, self.definition)

    @property
    def open_class(self) -> str | None:
        """The class that its usages must have. A label that we can't place rules out none."""
        return self.word_class if self.word_class in OPEN_CLASSES else None


class Dictionary(Protocol):
    """A user's table, or WordNet.

    Attributes:
        skipped: The rows and examples that could not be used, counted by reason.
    """

    skipped: tuple[Skipped, ...]

    def words(self) -> list[str]:
        """Return each word that has entries, once."""

    def entries(self, word: str) -> list[Entry]:
        """Return a word's senses in the dictionary's order, whatever the word's capitals."""


class TableDictionary:
    """A table with the columns `word`, `sense`, `definition` and perhaps `pos`."""

    def __init__(self, path: Path, language: str = "en") -> None:
        self.skipped = SkipTally().reasons()
        self._entries: dict[str, list[Entry]] = {}
        joined = []
        for (word, its_class, sense), rows in _read_senses(path).items():
            definitions = dict.fromkeys(definition for _, definition in rows if definition)
            line, _ = rows[0]
            if len(definitions) > 1:
                joined.append(f"{sense} of {word} (line {line})")
            if not definitions:
                raise InputError(
                    f"{path}, line {line}: the sense {sense!r} of {word!r} has no definition."
                )
            entry = Entry(word, its_class, sense, "; ".join(definitions), synonyms=(word,))
            self._entries.setdefault(loose_key(word), []).append(entry)
        if not self._entries:
            raise InputError(f"{path} has no rows under its header.")
        if joined:
            log.warning(
                "%s has several definitions of %s, and they are joined: %s. If they are different "
                "senses, label them differently or add the column pos.",
                path,
                counted(len(joined), "sense"),
                listing(joined, 3),
            )

    def words(self) -> list[str]:
        return [entries[0].word for entries in self._entries.values()]

    def entries(self, word: str) -> list[Entry]:
        return self._entries.get(loose_key(word), [])


_Sense = tuple[str, str | None, str]  # a word, its class and a label


def _read_senses(path: Path) -> dict[_Sense, list[tuple[int, str | None]]]:
    """Return the line and the definition of each of a sense's rows."""
    senses: dict[_Sense, list[tuple[int, str | None]]] = {}
    for line, fields in read_all_rows(path, Header(_COLUMNS)):
        where = f"{path}, line {line}"
        word, sense, definition, pos = (_cell(fields, name, where) for name in (*_COLUMNS, "pos"))
        if word is None or sense is None:
            raise InputError(f"{where}: the row needs both a word and a sense.")
        if definition and len(definition) > MOST_DEFINITION_CHARACTERS:
            raise InputError(
                f"{where}: the definition has over {MOST_DEFINITION_CHARACTERS:,} characters."
            )
        key = (normalise_word(word), _printed_class(pos), sense)
        senses.setdefault(key, []).append((line, definition and normalise_word(definition)))
    return senses


def _printed_class(pos: str | None) -> str | None:
    """Return the word class of a tag, or of a label such as `n.`, `v. t.` or `transitive verb`."""
    if pos is None:
        return None
    parts = re.findall(r"\w+", unicodedata.normalize("NFKC", pos))
    named = {_ABBREVIATIONS.get(part.lower(), word_class(part)) for part in parts}
    open_classes = named & OPEN_CLASSES.keys()
    return open_classes.pop() if len(open_classes) == 1 else pos.rstrip(".").upper()


def _cell(fields: dict[str, Any], column: str, where: str) -> str | None:
    text = cell_text(fields.get(column))
    if text is None:
        return None
    if has_undecoded(text):
        raise InputError(f"{where}: {NOT_UNICODE}.")
    return unguarded(text)
