"""Dictionaries: the senses that words have, with their definitions and examples."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Protocol

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.decoding import NOT_UNICODE
from polyseme.readers.dictionary_rows import MOST_CELL_CHARACTERS, SenseRow, read_sense_rows
from polyseme.readers.example_spans import read_examples
from polyseme.readers.headwords import Headword, HeadwordReader
from polyseme.readers.lines import has_undecoded
from polyseme.readers.records import BadRowError, Skip
from polyseme.readers.skips import SkipTally
from polyseme.results.store import Skipped
from polyseme.text.formatting import counted
from polyseme.text.words import OPEN_CLASSES, loose_key
from polyseme.types import Target

log = logging.getLogger(__name__)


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
    """A table with `word`, `sense`, `definition` or `example` or both, and perhaps `pos`.

    Attributes:
        skipped: The rows and examples that could not be used, counted by reason.
    """

    def __init__(self, path: Path, language: str = "en") -> None:
        """Read the table, whose words and examples are in `language`, and warn of any skips."""
        rows = list(read_sense_rows(path))
        faults = [row for row in rows if isinstance(row, Skip)]
        senses = []
        for sense in _gather_senses([row for row in rows if isinstance(row, SenseRow)], language):
            faults += sense.faults()
            if sense.is_usable:
                senses.append(sense)

        skips = SkipTally()
        for fault in sorted(faults, key=attrgetter("line")):
            skips.add(fault.reason, str(path), fault.line, fault.detail)
        if not rows:
            raise InputError(f"{path} has no rows under its header.")
        if not senses:
            raise InputError(f"{path} has no row that can be used. Skipped {skips}.")
        if faults:
            log.warning("Skipped in the dictionary: %s.", skips)
        _warn_of_joined_definitions(path, senses)

        self.skipped = skips.reasons()
        self._entries = _entries_by_word(senses)
        self._entries_as_printed = _entries_by_printed_word(senses)

    def words(self) -> list[str]:
        return [entries[0].word for entries in self._entries.values()]

    def entries(self, word: str) -> list[Entry]:
        key = loose_key(word)
        return self._entries.get(key) or self._entries_as_printed.get(key, [])


@dataclass
class _Sense:
    """What the rows of one sense have given so far."""

    headword: Headword
    printed_word: str
    label: str
    lines: list[int] = field(default_factory=list)
    definitions: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    examples: dict[Target, None] = field(default_factory=dict)
    lost_examples: list[Skip] = field(default_factory=list)

    def add(self, row: SenseRow, language: str) -> None:
        self.lines.append(row.line)
        if row.definition:
            self.definitions[row.definition] = None
        for cell in row.examples:
            for text in filter(str.strip, cell.split("|")):
                try:
                    self.examples |= dict.fromkeys(self._read_examples(text, language))
                except BadRowError as error:
                    self.lost_examples.append(Skip(error.reason, row.line, self.printed_word))

    def _read_examples(self, text: str, language: str) -> list[Target]:
        if has_undecoded(text):
            raise BadRowError(NOT_UNICODE)
        if len(text) > MOST_CELL_CHARACTERS:
            raise BadRowError(f"the example has over {MOST_CELL_CHARACTERS:,} characters")
        return read_examples(text, self.headword.word, language)

    @property
    def is_usable(self) -> bool:
        return bool(self.definitions or self.examples)

    def faults(self) -> list[Skip]:
        """Return a skip for each lost example and, if the sense is lost, for each other row."""
        if self.is_usable:
            return self.lost_examples
        counted_lines = {skip.line for skip in self.lost_examples}
        return self.lost_examples + [
            Skip("the sense has no definition or example", line, self.printed_word)
            for line in self.lines
            if line not in counted_lines
        ]

    def entry(self, word: str, label: str) -> Entry:
        return Entry(
            word=word,
            word_class=self.headword.word_class,
            sense=label,
            definition="; ".join(self.definitions),
            synonyms=(self.headword.word,),
            examples=tuple(self.examples),
        )


def _gather_senses(rows: Sequence[SenseRow], language: str) -> list[_Sense]:
    headwords = HeadwordReader((row.word for row in rows if row.word), language)
    senses: dict[tuple[Headword, str], _Sense] = {}
    latest: dict[tuple[str, str | None, str], _Sense] = {}  # whatever their class and capitals
    for row in rows:
        assert row.word is not None
        assert row.sense is not None
        headword = headwords.read(row.word, row.pos)
        name = (loose_key(headword.word), headword.number, row.sense)
        key = (headword, row.sense)
        # A row that only adds an example need not say the word's class again.
        only_adds = not row.definition and headword.word_class is None and key not in senses
        if not (only_adds and name in latest):
            latest[name] = senses.setdefault(key, _Sense(headword, row.word, row.sense))
        latest[name].add(row, language)
    return list(senses.values())


def _entries_by_word(senses: Sequence[_Sense]) -> dict[str, list[Entry]]:
    entries: dict[str, list[Entry]] = {}
    for sense, label in zip(senses, _distinct_labels(senses), strict=True):
        word = sense.headword.word
        entries.setdefault(loose_key(word), []).append(sense.entry(word, label))
    return entries


def _distinct_labels(senses: Sequence[_Sense]) -> Iterator[str]:
    """Yield the labels. Where numbered homographs share one, each gets its headword before it."""
    names = [(loose_key(sense.headword.word), sense.label) for sense in senses]
    numbered = {(name, sense.headword.number) for name, sense in zip(names, senses, strict=True)}
    homographs = Counter(name for name, _ in numbered)
    for name, sense in zip(names, senses, strict=True):
        yield f"{sense.printed_word} {sense.label}" if homographs[name] > 1 else sense.label


def _entries_by_printed_word(senses: Sequence[_Sense]) -> dict[str, list[Entry]]:
    """Return the entries for a corpus whose own lemmas are the likes of `dico#2` or `etc.`."""
    entries: dict[str, list[Entry]] = {}
    for sense in senses:
        if sense.printed_word != sense.headword.word:
            entry = sense.entry(sense.printed_word, sense.label)
            entries.setdefault(loose_key(entry.word), []).append(entry)
    return entries


def _warn_of_joined_definitions(path: Path, senses: Sequence[_Sense]) -> None:
    joined = [
        f"{sense.label} of {sense.printed_word} (line {sense.lines[0]})"
        for sense in senses
        if len(sense.definitions) > 1
    ]
    if joined:
        log.warning(
            "%s has several definitions of %s, and they are joined: %s. If they are different "
            "senses, label them differently or add the column pos.",
            path,
            counted(len(joined), "sense"),
            listing(joined, 3),
        )
