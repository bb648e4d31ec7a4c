"""What a dictionary is to the rest of Polyseme, be it a user's `table` or `wordnet`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from polyseme.results.store import Skipped
from polyseme.text.words import OPEN_CLASSES
from polyseme.types import Target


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


def tower_text(words: Sequence[str], definition: str) -> str:
    """Return a definition of `words` in the very layout that the towers were trained on."""
    return f"{', '.join(words)}: {definition}"
