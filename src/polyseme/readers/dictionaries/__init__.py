"""What a dictionary is to the rest of Polyseme, and the rows that a user's is read into."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from polyseme.results.store import Skipped
from polyseme.text.words import OPEN_CLASSES
from polyseme.types import Target

_LONGEST_NAME = 40  # characters of a definition that names its sense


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
    """A user's dictionary, or WordNet.

    Attributes:
        is_small: Whether it is short enough for each of its words to be checked, and sought.
    """

    is_small: bool

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        """The rows and examples that could not be used, counted by reason."""

    def words(self) -> list[str]:
        """Return each spelling that has entries, once."""

    def entries(self, word: str) -> list[Entry]:
        """Return a word's senses in the dictionary's order, whatever the word's capitals."""


class SenseRow(NamedTuple):
    """What a file of any format says of a sense in one place, with None for an empty cell."""

    line: int
    word: str | None
    pos: str | None = None
    sense: str | None = None
    definition: str | None = None
    examples: tuple[str, ...] = ()
    homograph: str | None = None  # its number
    variants: tuple[str, ...] = ()  # other spellings of the word
    synonyms: tuple[str, ...] = ()  # all the words that share its definition and examples
    printed: str | None = None  # the headword, with whatever stood beside the word
    see: str | None = None  # in place of a sense: the word that this one is a spelling of
    is_rare: bool = False  # whether that gives way to any senses of its own


def name_by_definition(definition: str) -> str:
    """Name a sense by its definition alone, so that no other row can change what a label means."""
    if len(definition) <= _LONGEST_NAME:
        return definition
    start = definition[:_LONGEST_NAME].rsplit(" ", 1)[0]
    return f"{start} ({zlib.crc32(definition.encode()) & 0xFFFF:04x})"


def tower_text(words: Sequence[str], definition: str) -> str:
    """Return a definition of `words` in the very layout that the towers were trained on."""
    return f"{', '.join(words)}: {definition}"
