"""The senses that a dictionary's rows give, by the same rules whatever its format."""

import logging
import pickle
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from polyseme.errors import InputError, listing
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.dictionaries import Entry, SenseRow
from polyseme.readers.dictionaries.headwords import HeadwordReader
from polyseme.readers.examples import read_examples
from polyseme.readers.records import BadRowError, Skip, SkipTally
from polyseme.results.store import Skipped
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word, loose_key
from polyseme.types import NONE_OF_THESE, Target

log = logging.getLogger(__name__)

MOST_ROWS_OF_A_SMALL_ONE = 20_000
_MOST_CELL_CHARACTERS = 10_000
_MOST_NAME_CHARACTERS = 1000


class UsersDictionary:
    """Rows that wait in a temporary file, and become a word's senses when it is looked up."""

    def __init__(
        self,
        rows: Iterable[SenseRow | Skip],
        name: str,
        language: str,
        headwords: HeadwordReader | None,
    ) -> None:
        """Take the rows, and warn of any skips. Without `headwords`, words stay as they are."""
        self._name = name
        self._language = language
        self._faults: list[Skip] = []
        self._joined: list[str] = []
        self._articles: dict[str, tuple[list[Entry], list[SenseRow]]] = {}  # those so far
        self._file = sqlite3.connect("", check_same_thread=False, cached_statements=0)
        weakref.finalize(self, self._file.close)
        self._file.execute("CREATE TABLE rows (key, spelling, row)")
        keyed = self._keyed(rows, headwords)
        added = self._file.executemany("INSERT INTO rows VALUES (?, ?, ?)", keyed)
        self.is_small = added.rowcount <= MOST_ROWS_OF_A_SMALL_ONE
        self._file.execute("CREATE INDEX keys ON rows (key)")

        if self.is_small and not self.words():  # which looks up each
            skips = f" Skipped {self._tally()}." if self._faults else ""
            raise InputError(f"Found no sense that can be used in {name}.{skips}")
        if self._faults:
            log.warning("Skipped in the dictionary: %s.", self._tally())
        self._warn_of_joined_definitions()

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return self._tally().reasons()

    def words(self) -> list[str]:
        query = "SELECT spelling, min(rowid) FROM rows WHERE spelling != '' GROUP BY key ORDER BY 2"
        words = (word for word, _ in self._file.execute(query))
        return list(filter(self.entries, words) if self.is_small else words)

    def entries(self, word: str) -> list[Entry]:
        own, pointers = self._article(loose_key(word))
        entries = list(own)
        for row in pointers:
            if not (row.is_rare and any(entry.word == row.word for entry in own)):
                others, _ = self._article(loose_key(row.see or ""))
                entries += (entry for entry in others if entry.word_class == row.pos)
        return list(dict.fromkeys(entries))

    def _keyed(
        self, rows: Iterable[SenseRow | Skip], headwords: HeadwordReader | None
    ) -> Iterator[tuple[str, str, bytes]]:
        """Yield each sound row under each of its spellings, and under its headword as printed."""
        for given in rows:
            row = given if isinstance(given, Skip) else _checked(given)
            if isinstance(row, Skip):
                self._faults.append(row)
                continue
            row = headwords.read(row) if headwords else row
            spellings = {loose_key(word): word for word in _spellings(row)}
            if row.printed:
                spellings.setdefault(loose_key(row.printed), "")
            packed = pickle.dumps(tuple(row))
            yield from ((key, word, packed) for key, word in spellings.items())

    def _article(self, key: str) -> tuple[list[Entry], list[SenseRow]]:
        """Return a word's own senses, and its rows that point to other words."""
        if key not in self._articles and not has_undecoded(key):
            found = self._file.execute("SELECT row FROM rows WHERE key = ? ORDER BY rowid", [key])
            if rows := [SenseRow(*pickle.loads(packed)) for (packed,) in found]:
                own = self._read(key, [row for row in rows if not row.see])
                self._articles[key] = (own, [row for row in rows if row.see])
            if not self.is_small:
                self._warn_of_joined_definitions()
        return self._articles.get(key, ([], []))

    def _read(self, key: str, rows: Sequence[SenseRow]) -> list[Entry]:
        senses = _gather_senses(rows, self._language)
        for sense in senses:
            if loose_key(sense.word) == key:  # so that variants count nothing twice
                self._faults += sense.faults()
                if len(sense.definitions) > 1:
                    self._joined.append(f"{sense.label} of {sense.printed} (line {sense.row.line})")
        senses = [sense for sense in senses if sense.definitions or sense.examples]
        if own := [sense for sense in senses if key in map(loose_key, _spellings(sense.row))]:
            labelled = zip(own, _distinct_labels(own), strict=True)
            return [sense.entry(sense.word, label) for sense, label in labelled]
        # For a corpus whose own lemmas are the likes of `dico#2` or `etc.`
        return [sense.entry(sense.printed, sense.label) for sense in senses]

    def _warn_of_joined_definitions(self) -> None:
        if self._joined:
            log.warning(
                "There are several definitions of %s in %s, and they are joined: %s. If they are "
                "different senses, label them differently or add the column pos or homograph.",
                counted(len(self._joined), "sense"),
                self._name,
                listing(self._joined, 3),
            )
            self._joined = []

    def _tally(self) -> SkipTally:
        skips = SkipTally()
        for fault in sorted(self._faults, key=lambda fault: fault.line):
            skips.add(fault.reason, self._name, fault.line, fault.detail)
        return skips


def _spellings(row: SenseRow) -> list[str]:
    return [row.word or "", *row.variants]


def _checked(row: SenseRow) -> SenseRow | Skip:
    if not row.word:
        return Skip("the row has no word", row.line)
    if max(map(len, [row.word, row.sense or "", row.pos or ""])) > _MOST_NAME_CHARACTERS:
        reason = f"the word, sense or pos has over {_MOST_NAME_CHARACTERS:,} characters"
        return Skip(reason, row.line)
    if not (row.sense or row.see):
        return Skip("the row has no sense", row.line, row.word)
    if fold_word(row.sense or "") == NONE_OF_THESE:
        return Skip(f"{NONE_OF_THESE!r} is kept for usages that fit no sense", row.line, row.word)
    if len(row.definition or "") > _MOST_CELL_CHARACTERS:
        reason = f"the definition has over {_MOST_CELL_CHARACTERS:,} characters"
        return Skip(reason, row.line, row.word)
    return row


class _Sense:
    """What the rows of one sense have given so far. `row` is the first."""

    def __init__(self, row: SenseRow) -> None:
        self.row = row
        self.word = row.word or ""
        self.printed = row.printed or self.word
        self.label = row.sense or ""
        self.lines: list[int] = []
        self.definitions: dict[str, None] = {}  # a set that keeps its order
        self.examples: dict[Target, None] = {}
        self.lost_examples: list[Skip] = []

    def add(self, row: SenseRow, language: str) -> None:
        self.lines.append(row.line)
        if row.definition:
            self.definitions[row.definition] = None
        for text in filter(str.strip, row.examples):
            try:
                self.examples |= dict.fromkeys(self._read_examples(text, language))
            except BadRowError as error:
                if len(row.synonyms) <= 1:  # or it may be an example of another of them
                    self.lost_examples.append(Skip(error.reason, row.line, self.printed))

    def _read_examples(self, text: str, language: str) -> list[Target]:
        if has_undecoded(text):
            raise BadRowError(NOT_UNICODE)
        if len(text) > _MOST_CELL_CHARACTERS:
            raise BadRowError(f"the example has over {_MOST_CELL_CHARACTERS:,} characters")
        *others, last = _spellings(self.row)
        for spelling in others:
            with suppress(BadRowError):
                return read_examples(text, spelling, language)
        return read_examples(text, last, language)

    def faults(self) -> list[Skip]:
        """Return a skip for each lost example and, if the sense is lost, for each other row."""
        lost = [] if self.definitions or self.examples else self.lines
        told = {skip.line for skip in self.lost_examples}
        reason = "the sense has no definition or example"
        others = [Skip(reason, line, self.printed) for line in lost if line not in told]
        return self.lost_examples + others

    def entry(self, word: str, label: str) -> Entry:
        synonyms = self.row.synonyms or (self.word,)
        definition = "; ".join(self.definitions)
        return Entry(word, self.row.pos, label, definition, synonyms, tuple(self.examples))


def _gather_senses(rows: Sequence[SenseRow], language: str) -> list[_Sense]:
    senses: dict[object, _Sense] = {}
    latest: dict[object, _Sense] = {}  # whatever their class and capitals
    for row in rows:
        name = (loose_key(row.word or ""), row.homograph, row.sense)
        key = (row.word, row.pos, row.homograph, row.sense)
        # A row that only adds an example need not say the word's class again.
        only_adds = not row.definition and row.pos is None and key not in senses
        if not (only_adds and name in latest):
            latest[name] = senses.setdefault(key, _Sense(row))
        latest[name].add(row, language)
    return list(senses.values())


def _distinct_labels(senses: Sequence[_Sense]) -> Iterator[str]:
    """Yield the labels. Where numbered homographs share one, each gets its headword before it."""
    names = [(loose_key(sense.word), sense.label) for sense in senses]
    numbered = {(name, sense.row.homograph) for name, sense in zip(names, senses, strict=True)}
    homographs = Counter(name for name, _ in numbered)
    for name, sense in zip(names, senses, strict=True):
        yield f"{sense.printed} {sense.label}" if homographs[name] > 1 else sense.label
